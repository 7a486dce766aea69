package serveon_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("ServeOn's limits of time", func() {
	DescribeTable("close a connection", func(sent string, answer string, limit time.Duration) {
		Sim(func(ctx context.Context) {
			elapsed := Stopwatch(ctx)
			c := serve(ctx, http.NotFound).send(ctx, sent)
			Expect(io.ReadAll(c)).To(HaveSuffix(answer))
			Expect(elapsed()).To(BeAbout(limit))
		})
	},
		Entry("that never sends anything, after 10 s", "", "", 10*time.Second),
		Entry("that stops in a head, after 10 s", "GET / HTTP/1.1\r\nHo", "", 10*time.Second),
		Entry("that stops in its second head, after 10 s", get("/ping")+"GET /", "pong", 10*time.Second),
		Entry("that is idle, after 2 minutes", get("/ping"), "pong", 2*time.Minute),
		Entry("that stops in a body which nobody wants, after a minute", post(10)+"x", "not found\n", time.Minute),
	)

	asyncspec.It("do not let a head take longer by trickling in", func(ctx context.Context) {
		c := serve(ctx, nil).send(ctx, "GET /")
		async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, 3*time.Second) == nil && ErrOf(io.WriteString(c, "x")) == nil {
			}
			return nil
		})
		elapsed := Stopwatch(ctx)
		c.expectEnd()
		Expect(elapsed()).To(BeAbout(10 * time.Second))
	})

	asyncspec.It("keep a connection that is in use, and a handler that takes long", func(ctx context.Context) {
		c := serve(ctx, func(_ http.ResponseWriter, r *http.Request) { Pause(r.Context(), time.Hour) }).send(ctx, "")
		for range 3 {
			WriteText(c, get("/"))
			Expect(c.answer()).To(Equal("200"))
			Pause(ctx, 119*time.Second)
		}
	})

	read := func(_ http.ResponseWriter, r *http.Request) error { return ErrOf(io.ReadAll(r.Body)) }
	writeBy := func(size int) func(http.ResponseWriter, *http.Request) error {
		return func(w http.ResponseWriter, _ *http.Request) error { return flood(w, size) }
	}
	// failsAfter returns how long call takes to fail, for a client that does what client does and then nothing.
	failsAfter := func(ctx context.Context, call func(http.ResponseWriter, *http.Request) error, act func(client)) time.Duration {
		failure := async.NewFuture[error](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) { _ = failure.SetResult(call(w, r)) }, web.StallTimeout(time.Minute))
		elapsed := Stopwatch(ctx)
		act(s.send(ctx, post(1<<20)))
		s.expectPong(ctx)
		Expect(failure.Await(ctx)).To(MatchError(os.ErrDeadlineExceeded))
		return elapsed()
	}

	asyncspec.It("fail a read a minute after the last byte of the body", func(ctx context.Context) {
		Expect(failsAfter(ctx, read, func(c client) {
			for range 10 {
				Pause(ctx, 59*time.Second)
				WriteText(c, "x")
			}
		})).To(BeAbout(590*time.Second + time.Minute))
	})

	DescribeTable("fail a write a minute after the client has last taken a byte", func(size int) {
		Sim(func(ctx context.Context) {
			Expect(failsAfter(ctx, writeBy(size), func(c client) {
				for range 10 {
					Pause(ctx, 59*time.Second)
					Must(c.Read(make([]byte, 1)))
				}
			})-590*time.Second).To(And(BeNumerically(">=", time.Minute), BeNumerically("<=", 75*time.Second)), "at most a quarter late")
		})
	}, Entry("of small writes", 100), Entry("of a large one", 4<<20))

	asyncspec.It("give way to a handler's own deadlines", func(ctx context.Context) {
		for _, call := range []func(http.ResponseWriter, *http.Request) error{read, writeBy(100)} {
			Expect(failsAfter(ctx, func(w http.ResponseWriter, r *http.Request) error {
				controller, deadline := http.NewResponseController(w), async.Now(ctx).Add(time.Hour)
				Expect(controller.SetReadDeadline(deadline)).To(Succeed())
				Expect(controller.SetWriteDeadline(deadline)).To(Succeed())
				return call(w, r)
			}, func(client) {})).To(BeAbout(time.Hour))
		}
	})

	asyncspec.It("drop a client that pipelines requests and reads no answer, having run few handlers for it", func(ctx context.Context) {
		handled := 0
		s := serve(ctx, func(w http.ResponseWriter, _ *http.Request) {
			handled++
			Must(w.Write(make([]byte, 10<<10)))
		}, web.MaxConns(1))
		elapsed := Stopwatch(ctx)
		s.send(ctx, strings.Repeat(get("/"), 1000))
		s.expectPong(ctx)
		Expect(elapsed()).To(BeAbout(time.Minute))
		Expect(handled).To(BeNumerically("<", 30), "the simulated network holds 256 KiB")
	})
})

var _ = Describe("ServeOn's memory", func() {
	asyncspec.It("has no task for an idle connection, or for one that is in the middle of a head", func(ctx context.Context) {
		s := serve(ctx, nil)
		s.expectPong(ctx)
		Pause(ctx, time.Second)
		before := inspect.Counters(async.RunningLoop(ctx)).Tasks
		for range 50 {
			Expect(s.send(ctx, get("/ping")).answer()).To(Equal("200 pong"))
			s.send(ctx, "GET / HT")
		}
		Pause(ctx, time.Second)
		Expect(inspect.Counters(async.RunningLoop(ctx)).Tasks).To(Equal(before))
	})

	DescribeTable("stays bounded under large heads that never end, and others are served", func(start string) {
		Sim(func(ctx context.Context) {
			s := serve(ctx, echoPath)
			unfinished := start + strings.Repeat("x", 900<<10)
			var clients []client
			for range 40 {
				clients = append(clients, s.send(ctx, unfinished))
			}
			cookie := func(size int) string {
				return "GET /ok HTTP/1.1\r\nHost: a\r\nCookie: " + strings.Repeat("c", size) + "\r\n\r\n"
			}
			Expect(s.send(ctx, cookie(30<<10)).answer()).To(Equal("200 /ok"))
			Expect(s.send(ctx, cookie(900<<10)).answer()).To(HavePrefix("431"))
			refused := 0
			for _, c := range clients {
				if strings.HasPrefix(string(Must(io.ReadAll(c))), "HTTP/1.1 431") {
					refused++
				}
			}
			Expect(40-refused).To(Equal(18), "that many fit in 16 MiB")
			c := s.send(ctx, "")
			for range 20 {
				WriteText(c, cookie(1<<20))
				Expect(c.answer()).To(Equal("200 /ok"))
			}
		})
	},
		Entry("in the request line", "GET /"),
		Entry("in a field", "GET / HTTP/1.1\r\nHost: a\r\nCookie: "),
		Entry("in a request that net/http would get", "GET / HTTP/1.1\nHost: a\n folded\nCookie: "),
	)
})

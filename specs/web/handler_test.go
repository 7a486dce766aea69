package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/loopimpl"
	. "github.com/aio/aio/specs/internal/harness"
)

// record calls h for a request under ctx, and returns the response.
func record(ctx context.Context, h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "/things/7", nil))
	return w
}

func asTask(ctx context.Context, fn handlerFunc) http.Handler {
	return web.Handler(ctx, http.HandlerFunc(fn))
}

// postCounter is a decorator that counts what other goroutines bring to the loop.
type postCounter struct {
	loopimpl.Loop
	posts atomic.Int32
}

func (c *postCounter) Post(cb loopimpl.Callback) error {
	c.posts.Add(1)
	return c.Loop.Post(cb)
}

// flushPasser is the writer of middleware that passes a flush on, whatever is behind it.
type flushPasser struct{ http.ResponseWriter }

func (w flushPasser) FlushError() error { return http.NewResponseController(w.ResponseWriter).Flush() }

type valueKey string

var _ = Describe("Handler", func() {
	background := context.Background()

	It("makes one trip to the loop for a small response, however many writes it takes", func() {
		counter := &postCounter{Loop: Must(loopimpl.New())}
		_, ctx := NewRunningLoop(async.WithLoop(counter))
		h := asTask(ctx, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusCreated)
			for range 2000 {
				WriteText(w, "0123456789")
			}
		})
		before := counter.posts.Load()
		Expect(record(background, h).Body.Len()).To(Equal(20_000))
		Expect(counter.posts.Load() - before).To(BeEquivalentTo(1))
	})

	It("gives the task the request's values, and behind them those of its own ctx, whose end cancels nothing", func() {
		loop, ctx := NewRunningLoop()
		_, other := NewRunningLoop()
		ctx = context.WithValue(context.WithValue(ctx, valueKey("both"), "handler"), valueKey("behind"), "handler")
		h := asTask(Ended(ctx), func(w http.ResponseWriter, r *http.Request) {
			ctx := r.Context()
			fmt.Fprintln(w, ctx.Value(valueKey("both")), ctx.Value(valueKey("behind")), async.RunningLoop(ctx) == loop, async.Yield(ctx))
		})
		Expect(record(context.WithValue(other, valueKey("both"), "request"), h).Body.String()).To(Equal("request handler true <nil>\n"))
	})

	It("gives the task the request's deadline", func() {
		_, ctx := NewRunningLoop()
		request, cancel := context.WithTimeout(background, moment)
		defer cancel()
		want, _ := request.Deadline()
		h := asTask(ctx, func(w http.ResponseWriter, r *http.Request) {
			got, _ := r.Context().Deadline()
			fmt.Fprint(w, got.Equal(want), " ", Forever(r.Context()))
		})
		Expect(record(request, h).Body.String()).To(Equal("true context deadline exceeded"))
	})

	It("gives the task the cause of the request's end", func() {
		_, ctx := NewRunningLoop()
		request, cancel := context.WithCancelCause(background)
		h := asTask(ctx, func(w http.ResponseWriter, r *http.Request) {
			cancel(ErrBoom)
			fmt.Fprint(w, Forever(r.Context()), ": ", context.Cause(r.Context()))
		})
		Expect(record(request, h).Body.String()).To(Equal("context canceled: boom"))
	})

	It("cancels the tasks that a handler has started on its ctx when it returns, but not detached ones", func() {
		_, ctx := NewRunningLoop()
		var attached, detached *async.Task[struct{}]
		record(background, asTask(ctx, func(_ http.ResponseWriter, r *http.Request) {
			attached = async.Spawn(r.Context(), Forever)
			detached = async.Spawn(context.WithoutCancel(r.Context()), func(ctx context.Context) error { return async.Sleep(ctx, moment) })
		}))
		Expect(AwaitErr(background, detached)).To(Succeed())
		Expect(attached.Cancelled()).To(BeTrue())
	})

	asyncspec.It("just calls the handler in a task of its loop", func(ctx context.Context) {
		w := httptest.NewRecorder()
		r := httptest.NewRequestWithContext(ctx, "GET", "/", nil)
		var same bool
		asTask(ctx, func(gotW http.ResponseWriter, gotR *http.Request) { same = gotW == w && gotR == r }).ServeHTTP(w, r)
		Expect(same).To(BeTrue())
	})

	asyncspec.It("just calls the handler in a plain callback of its loop, which could not wait for a task", func(ctx context.Context) {
		var body string
		h := asTask(ctx, func(w http.ResponseWriter, _ *http.Request) { WriteText(w, "served") })
		async.RunningLoop(ctx).CallSoon(func() { body = record(ctx, h).Body.String() })
		LetOthersRun(ctx)
		Expect(body).To(Equal("served"))
	})

	DescribeTable("goes on with the response after a flush that the writer does not support", func(flush func(context.Context, func() error) error) {
		_, ctx := NewRunningLoop()
		var flushErr error
		h := asTask(ctx, func(w http.ResponseWriter, r *http.Request) {
			flushErr = flush(r.Context(), http.NewResponseController(w).Flush)
			w.WriteHeader(http.StatusAccepted)
			_, _ = io.WriteString(w, "whole")
		})
		got := httptest.NewRecorder()
		h.ServeHTTP(struct{ http.ResponseWriter }{got}, httptest.NewRequest("GET", "/", nil))
		Expect(flushErr).To(MatchError(http.ErrNotSupported))
		Expect(got.Code).To(Equal(http.StatusAccepted))
		Expect(got.Body.String()).To(Equal("whole"))
	},
		Entry("in the task", func(_ context.Context, flush func() error) error { return flush() }),
		Entry("on a goroutine, as ReverseProxy's is", func(ctx context.Context, flush func() error) error {
			flushErr, _, _ := async.Recv(ctx, OnGoroutine(flush))
			return flushErr
		}),
	)

	It("goes on after a goroutine's flush that middleware has passed on to a writer without one", func() {
		_, ctx := NewRunningLoop()
		h := asTask(ctx, func(w http.ResponseWriter, r *http.Request) {
			_, _, _ = async.Recv(r.Context(), OnGoroutine(http.NewResponseController(w).Flush))
			_, _ = io.WriteString(w, "whole")
		})
		got := httptest.NewRecorder()
		h.ServeHTTP(flushPasser{struct{ http.ResponseWriter }{got}}, httptest.NewRequest("GET", "/", nil))
		Expect(got.Body.String()).To(Equal("whole"))
	})

	It("suspends a task of another loop", func() {
		_, far := NewRunningLoop()
		Real(func(near context.Context) {
			h := asTask(far, func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, Must(async.Go(near, func(context.Context) (string, error) { return "near", nil }).Await(r.Context())))
			})
			Expect(record(near, h).Body.String()).To(Equal("near"))
		})
	})

	It("answers 503 once the loop has closed", func() {
		loop, ctx := NewLoop()
		h := asTask(ctx, func(http.ResponseWriter, *http.Request) { Fail("the handler ran") })
		Expect(loop.Close()).To(Succeed())
		Expect(record(background, h).Code).To(Equal(http.StatusServiceUnavailable))
	})

	It("panics at once if its ctx names no loop", func() {
		Expect(func() { web.Handler(background, nil) }).To(PanicWith(Explain("web.Handler", async.ErrNoLoop)))
	})

	It("shows the handler the header of outer middleware, and that the pattern which has matched", func() {
		_, ctx := NewRunningLoop()
		mux := http.NewServeMux()
		mux.HandleFunc("GET /things/{id}", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.PathValue("id"), w.Header().Get("X-Kept"))
			w.Header().Del("X-Kept")
		})
		w := record(background, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Kept", "outer")
			web.Handler(ctx, mux).ServeHTTP(w, r)
			fmt.Fprint(w, " ", r.Pattern)
		}))
		Expect(w.Body.String()).To(Equal("7outer GET /things/{id}"))
		Expect(w.Result().Header.Get("X-Kept")).To(Equal("outer"))
	})

	It("lets the loop close while a handler's job waits on a hijacked connection", func() {
		loop, ctx := NewRunningLoop()
		s := http1.plain(asTask(ctx, func(w http.ResponseWriter, r *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			WriteText(c, "ready")
			_, _ = async.ToGoroutine(r.Context(), func(context.Context) (int64, error) { return io.Copy(c, c) })
		}))
		c, answer := s.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		ExpectText(answer, "ready")
		WriteText(c, "echo")
		ExpectText(answer, "echo")
		Expect(loop.Close()).To(Succeed())
	})
})

func explode(http.ResponseWriter, *http.Request) { panic(ErrBoom) }

var _ = overBothProtocols("Handler", func(p protocol) {
	It("aborts the response of a handler that panics, reports that once with its stack, and carries on", func() {
		s := p.serve(withPing(explode))
		Expect(ErrOf(s.client.Get(s.url))).To(HaveOccurred())
		Expect(s.get("/ping")).To(Equal("pong"))
		Expect(s.rig.Close()).To(Succeed())
		Expect(s.rig.Reports.All()).To(HaveLen(1))
		report, _ := errors.AsType[*async.PanicError](s.rig.Reports.All()[0])
		Expect(report.Value).To(Equal(ErrBoom))
		Expect(string(report.Stack)).To(ContainSubstring("web_test.explode"))
	})

	It("does not report http.ErrAbortHandler", func() {
		s := p.serve(withPing(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		Expect(ErrOf(s.client.Get(s.url))).To(HaveOccurred())
		Expect(s.rig.Close()).To(Succeed())
		Expect(s.rig.Reports.All()).To(BeEmpty())
	})

	It("lets a job use the body and the writer", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			Must(async.ToGoroutine(r.Context(), func(context.Context) (int, error) {
				defer w.(http.Flusher).Flush()
				return w.Write(Must(io.ReadAll(r.Body)))
			}))
			WriteText(w, "!")
		}))
		Expect(bodyOf(Must(s.client.Post(s.url, "text/plain", chunked(large)())))).To(Equal(large + "!"))
	})

	It("refuses the writer and the body after the handler has returned", func() {
		kept := make(chan func() []error, 1)
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			controller := http.NewResponseController(w)
			kept <- func() []error {
				return []error{
					ErrOf(w.Write([]byte("late"))), controller.Flush(), controller.SetWriteDeadline(time.Now()),
					ErrOf(r.Body.Read(make([]byte, 1))),
				}
			}
		}))
		Expect(bodyOf(Must(s.client.Post(s.url, "text/plain", hello())))).To(BeEmpty())
		finished := ExplainCure("web.ResponseWriter", "the handler has returned")
		Expect(MustReceive(kept)()).To(HaveExactElements(finished, finished, finished, MatchError(http.ErrBodyReadAfterClose)))
	})

	It("streams server-sent events as they are flushed", func() {
		next := make(chan int)
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for http.NewResponseController(w).Flush() == nil {
				n, _, _ := async.Recv(r.Context(), next)
				fmt.Fprintf(w, "data: %d\n\n", n)
			}
		}))
		resp := Must(s.client.Get(s.url))
		defer resp.Body.Close()
		for n := range 3 {
			next <- n
			ExpectText(resp.Body, fmt.Sprintf("data: %d\n\n", n))
		}
	})
})

var _ = overHTTP1("A server", func(p protocol) {
	It("runs concurrent requests as tasks, which share a plain map and switch where they await", func() {
		const clients = 50
		arrived := map[string]bool{}
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			arrived[r.URL.Path] = true
			asyncspec.Eventually(r.Context(), func() bool { return len(arrived) == clients }).Should(BeTrue())
			fmt.Fprint(w, len(arrived))
		}))
		var all sync.WaitGroup
		for i := range clients {
			all.Go(func() {
				defer GinkgoRecover()
				Expect(s.get("/" + strconv.Itoa(i))).To(Equal(strconv.Itoa(clients)))
			})
		}
		all.Wait()
	})

	It("removes the temporary files of a multipart form", func() {
		dir := GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", dir)
		GinkgoT().Setenv("TMP", dir)
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.ParseMultipartForm(1), len(Must(os.ReadDir(dir))))
		}))
		Expect(bodyOf(Must(s.client.Post(s.url, formHeader.Get("Content-Type"), form())))).To(Equal("<nil> 1"))
		Expect(os.ReadDir(dir)).To(BeEmpty())
	})

	It("gives a handler the error of a body that is cut short, and sends its answer", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, ErrOf(io.ReadAll(r.Body))) }))
		c, answer := s.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\nExpect: 100-continue\r\n\r\n")
		Expect(Must(http.ReadResponse(answer, nil)).StatusCode).To(Equal(http.StatusContinue))
		Expect(c.CloseWrite()).To(Succeed())
		Expect(bodyOf(Must(http.ReadResponse(answer, nil)))).To(Equal("unexpected EOF"))
	})

	It("sends no 100 Continue once the handler has begun its answer", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusAccepted)
			_, _ = io.Copy(w, r.Body)
		}))
		_, answer := s.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\nhi")
		Expect(Must(http.ReadResponse(answer, nil)).StatusCode).To(Equal(http.StatusAccepted))
	})

	It("gives a handler the trailers that a request did not announce", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, len(Must(io.ReadAll(r.Body))), r.Trailer) }))
		_, answer := s.send("POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Sum: 42\r\n\r\n")
		Expect(bodyOf(Must(http.ReadResponse(answer, nil)))).To(Equal("2 map[X-Sum:[42]]"))
	})

	It("hands over a hijacked connection with what has arrived on it, to outlast the handler", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			c, buffers, err := http.NewResponseController(w).Hijack()
			Expect(err).NotTo(HaveOccurred())
			fmt.Fprint(c, buffers.Reader.Buffered())
			async.Spawn(context.WithoutCancel(r.Context()), func(context.Context) error {
				defer c.Close()
				return ErrOf(io.Copy(c, buffers))
			})
		}))
		c, answer := s.send("GET / HTTP/1.1\r\nHost: a\r\n\r\nearly")
		ExpectText(answer, "5early")
		Expect(s.get("/ping")).To(Equal("pong"))
		WriteText(c, "late")
		Expect(c.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(answer)).To(BeEquivalentTo("late"))
	})

	It("lets a handler hijack the connection of an HTTP/2 preface, as h2c does", func() {
		s := http1.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hijacker, ok := w.(http.Hijacker); ok {
				c, _, _ := hijacker.Hijack()
				defer c.Close()
				WriteText(c, r.Method)
			}
		}))
		_, answer := s.send("PRI * HTTP/2.0\r\n\r\n")
		Expect(io.ReadAll(answer)).To(BeEquivalentTo("PRI"))
	})

	It("closes a hijacked connection if the handler panics", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, _ *http.Request) {
			Expect(ErrOf2(http.NewResponseController(w).Hijack())).To(Succeed())
			panic(http.ErrAbortHandler)
		}))
		_, answer := s.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		Expect(io.ReadAll(answer)).To(BeEmpty())
	})
})

package web_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

// open sends a request whose body has no end, or none if body is nil, and reads nothing of the answer. The client leaves when
// leave is called.
func (s *site) open(body io.Reader) (leave func()) {
	ctx, cancel := context.WithCancel(context.Background())
	req := Must(http.NewRequestWithContext(ctx, "POST", s.url, body))
	go func() {
		resp, err := s.client.Do(req)
		if err == nil {
			<-ctx.Done()
			_ = resp.Body.Close()
		}
	}()
	DeferCleanup(cancel)
	return cancel
}

// meter counts what is written through it.
type meter struct {
	io.Writer
	total *atomic.Int64
}

func (m meter) Write(p []byte) (int, error) {
	n, err := m.Writer.Write(p)
	m.total.Add(int64(n))
	return n, err
}

// awaitStall returns once total is positive and has stopped growing.
func awaitStall(total *atomic.Int64) {
	GinkgoHelper()
	var last int64
	Eventually(func() bool {
		before := last
		last = total.Load()
		return last > 0 && last == before
	}).WithPolling(2 * moment).Should(BeTrue())
}

// place says where a handler makes its calls.
type place func(ctx context.Context, call func() error) error

func inTask(_ context.Context, call func() error) error { return call() }

func inJob(ctx context.Context, call func() error) error {
	return ErrOf(async.ToGoroutine(ctx, func(context.Context) (struct{}, error) { return struct{}{}, call() }))
}

var _ = overBothProtocols("A slow client", func(p protocol) {
	var (
		progress *atomic.Int64
		tasks    chan *async.Task[struct{}]
	)
	BeforeEach(func() { progress, tasks = new(atomic.Int64), make(chan *async.Task[struct{}], 1) })

	// serve makes the call in a task that the spec can cancel. The handler then waits for the end of its ctx if told to.
	serve := func(at place, call func(http.ResponseWriter, *http.Request) error, after Proc) (*site, <-chan error) {
		ended := make(chan error, 1)
		return p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			t := async.Spawn(r.Context(), func(ctx context.Context) error { return at(ctx, func() error { return call(w, r) }) })
			tasks <- t
			Expect(AwaitErr(context.WithoutCancel(r.Context()), t)).To(HaveOccurred())
			ended <- after(r.Context())
		})), ended
	}
	write := func(w http.ResponseWriter, _ *http.Request) error { return ErrOf(flood(meter{w, progress})) }
	read := func(_ http.ResponseWriter, r *http.Request) error {
		return ErrOf(io.Copy(meter{io.Discard, progress}, r.Body))
	}
	trickle := func(s *site) (leave func()) {
		r, w := pipe()
		cancel := s.open(r)
		for sent := range int64(3) {
			WriteText(w, "x")
			Eventually(progress.Load).Should(Equal(sent + 1))
			Expect(s.get("/ping")).To(Equal("pong"))
		}
		return func() {
			cancel()
			_ = w.CloseWithError(ErrBoom) // The client of HTTP/1 waits for its read of the body.
		}
	}

	for name, at := range map[string]place{"task": inTask, "job": inJob} {
		It("that reads nothing holds up one "+name+" in bounded memory, and cancels it by leaving", func() {
			s, ended := serve(at, write, Forever)
			before := LiveHeap()
			leave := s.open(nil)
			awaitStall(progress)
			Expect(LiveHeap()-before).To(BeNumerically("<", 8<<20), "the client's own window of HTTP/2 is 4 MiB")
			Expect(s.get("/ping")).To(Equal("pong"))
			leave()
			Expect(MustReceive(ended)).To(MatchError(context.Canceled))
		})

		It("that sends a byte at a time holds up one "+name+", and cancels it by leaving", func() {
			s, ended := serve(at, read, Forever)
			trickle(s)()
			Expect(MustReceive(ended)).To(MatchError(context.Canceled))
		})

		It("that reads nothing does not keep the loop's Close from a "+name, func() {
			s, ended := serve(at, write, Forever)
			s.open(nil)
			awaitStall(progress)
			Expect(s.rig.Close()).To(Succeed())
			Expect(MustReceive(ended)).To(MatchError(context.Canceled))
		})

		It("that sends nothing more does not keep the loop's Close from a "+name, func() {
			s, ended := serve(at, read, Forever)
			defer trickle(s)()
			Expect(s.rig.Close()).To(Succeed())
			Expect(MustReceive(ended)).To(MatchError(context.Canceled))
		})

		It("that reads nothing does not keep a cancellation from a "+name+"'s write", func() {
			s, ended := serve(at, write, Noop)
			s.open(nil)
			awaitStall(progress)
			MustReceive(tasks).Cancel()
			Expect(MustReceive(ended)).To(Succeed())
		})

		It("that sends nothing more does not keep a cancellation from a "+name+"'s read", func() {
			s, ended := serve(at, read, Noop)
			defer trickle(s)()
			MustReceive(tasks).Cancel()
			Expect(MustReceive(ended)).To(Succeed())
		})
	}

	It("lets a handler have the bytes of an interrupted write back at once", func() {
		returned := make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			defer close(returned)
			w.(http.Flusher).Flush()
			data := bytes.Repeat([]byte("x"), 1<<20)
			var err error
			for err == nil {
				_, err = briefly(r.Context(), func() (int, error) { return w.Write(data) })
			}
			clear(data)
		}))
		resp := Must(s.client.Get(s.url))
		defer resp.Body.Close()
		MustReceive(returned)
		got, err := io.ReadAll(resp.Body)
		Expect(err).To(HaveOccurred())
		Expect(bytes.IndexByte(got, 0)).To(Equal(-1))
	})

	It("gets the answer of a handler whose read of the body has timed out", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			_, err := briefly(r.Context(), func() ([]byte, error) { return io.ReadAll(r.Body) })
			Expect(err).To(MatchError(context.DeadlineExceeded))
			http.Error(w, "too slow", http.StatusRequestTimeout)
		}))
		resp := Must(s.client.Post(s.url, "text/plain", stalled()))
		defer resp.Body.Close()
		Expect(resp.StatusCode).To(Equal(http.StatusRequestTimeout))
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo("too slow\n"))
	})

	It("does not take a response for whole if a write of it has timed out", func() {
		returned := make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			defer close(returned)
			w.(http.Flusher).Flush()
			Expect(ErrOf(briefly(r.Context(), func() (int, error) { return flood(w) }))).To(MatchError(context.DeadlineExceeded))
		}))
		resp := Must(s.client.Get(s.url))
		defer resp.Body.Close()
		MustReceive(returned)
		Expect(ErrOf(io.Copy(io.Discard, resp.Body))).To(HaveOccurred())
	})

	It("does not take a response for whole if its last write has timed out, even once all of that write has arrived", func() {
		counted, arrived := make(chan int64, 1), make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			// A write of this size is passed on in one piece, so the one that times out counts all of its bytes.
			piece := make([]byte, 64<<10)
			var total int64
			var err error
			for err == nil {
				var n int
				n, err = briefly(r.Context(), func() (int, error) { return w.Write(piece) })
				total += int64(n)
			}
			Expect(err).To(MatchError(context.DeadlineExceeded))
			counted <- total
			_, _, err = async.Recv(r.Context(), arrived)
			Expect(err).NotTo(HaveOccurred())
			Expect(http.NewResponseController(w).Flush()).To(Succeed())
		}))
		resp := Must(s.client.Get(s.url))
		defer resp.Body.Close()
		const heldByServer = 8 << 10 // Until a flush, net/http's buffers may hold this much.
		Must(io.CopyN(io.Discard, resp.Body, MustReceive(counted)-heldByServer))
		close(arrived)
		Expect(ErrOf(io.Copy(io.Discard, resp.Body))).To(HaveOccurred())
	})
})

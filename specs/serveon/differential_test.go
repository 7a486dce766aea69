package serveon_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
)

var comparisons = flag.Int("comparisons", 1500, "how many seeded inputs to give both servers")

// FuzzAgainstNetHTTP sends the same bytes to ServeOn and to an http.Server. To go beyond the seeds:
//
//	go test ./specs/serveon -run '^$' -fuzz FuzzAgainstNetHTTP -fuzztime 30m
func FuzzAgainstNetHTTP(f *testing.F) {
	for seed, request := range append(usualRequests[:len(usualRequests):len(usualRequests)], otherRequests...) {
		f.Add([]byte(request+usualRequests[0]), uint64(seed))
	}
	servers := newServerPair(f.Cleanup)
	f.Fuzz(func(t *testing.T, input []byte, seed uint64) {
		if diff := servers.compare(input, seed); diff != "" {
			t.Fatalf("for %q (-net/http +ServeOn):\n%s", input, diff)
		}
	})
}

var _ = Describe("ServeOn beside an http.Server", func() {
	var servers *serverPair
	BeforeEach(func() { servers = newServerPair(func(fn func()) { DeferCleanup(fn) }) })

	It("shows the handler the same requests and gives the same answers, whatever bytes arrive in whatever pieces", func() {
		for seed := range uint64(*comparisons) {
			input := randomInput(rand.New(rand.NewPCG(seed, 0)))
			Expect(servers.compare(input, seed)).To(BeEmpty(), "seed %d: %.1000q", seed, input)
		}
	})

	It("agrees on the largest head, and on how much of an unread body is worth the connection", func() {
		head := func(size int) string {
			const start, end = "GET / HTTP/1.1\r\nHost: a\r\nCookie: ", "\r\n\r\n"
			return start + strings.Repeat("c", size-len(start)-len(end)) + end
		}
		chunked := func(size int) string {
			return fmt.Sprintf("PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", size, make([]byte, size))
		}
		const largestHead, mostDiscarded = 1<<20 + 4096, 256 << 10
		for _, input := range []string{
			head(largestHead), head(largestHead + 1), chunked(mostDiscarded), chunked(mostDiscarded + 1),
			post(mostDiscarded-1) + strings.Repeat("x", mostDiscarded-1), post(mostDiscarded) + strings.Repeat("x", mostDiscarded),
		} {
			for seed := range uint64(8) {
				Expect(servers.compare([]byte(input+get("/")), seed)).To(BeEmpty(), "seed %d: %d bytes, %.60q", seed, len(input), input)
			}
		}
	})
})

// transcript is what one connection has shown the handler and the client.
type transcript struct {
	Requests []seenRequest
	Answers  []seenAnswer
}

type seenRequest struct {
	Fields string
	Notes  []string

	passedOn   bool // ServeOn has left it to net/http.
	bodyBroken bool
}

type seenAnswer struct {
	Status, Body    string
	Header, Trailer http.Header
	Framing         string
	Close           bool
}

// recorder is a handler that behaves as its seed says, and notes what it sees.
type recorder struct {
	mu       sync.Mutex
	seed     uint64
	requests []seenRequest
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec.mu.Lock()
	random := rand.New(rand.NewPCG(rec.seed, uint64(len(rec.requests))))
	rec.mu.Unlock()
	seen := seenRequest{passedOn: !parsedOnLoop(w)}
	seen.Fields = fmt.Sprintf("%q %q %#v %q %d.%d %q %#v %d %q %#v %v %v", r.Method, r.RequestURI, fmt.Sprintf("%+v", *r.URL), r.Proto,
		r.ProtoMajor, r.ProtoMinor, r.Host, r.Header, r.ContentLength, r.TransferEncoding, r.Trailer, r.Close, r.Body == http.NoBody)
	w.Header().Set("X-Is-Head", fmt.Sprint(r.Method == http.MethodHead))
	seen.Notes, seen.bodyBroken = behave(random, w, r)
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.requests = append(rec.requests, seen)
}

// reset returns what has been seen, and begins afresh.
func (rec *recorder) reset(seed uint64) (seen []seenRequest) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	seen, rec.requests, rec.seed = rec.requests, nil, seed
	return seen
}

// serverPair is both servers, on Unix sockets so that no ports run out.
type serverPair struct {
	ctx           context.Context
	dir           string
	plain, ourOwn recorder
}

func newServerPair(cleanUp func(func())) *serverPair {
	p := &serverPair{dir: orPanic(os.MkdirTemp("", "serveon"))}
	log.SetOutput(io.Discard) // net/http complains of what the handlers do.
	cleanUp(func() { log.SetOutput(os.Stderr) })
	srv := &http.Server{Handler: &p.plain}
	plain := orPanic(net.Listen("unix", filepath.Join(p.dir, "plain")))
	go func() { _ = srv.Serve(plain) }()
	loop := orPanic(async.Start(context.Background()))
	p.ctx = loop.Bind(context.Background())
	own := orPanic(stream.Listen(p.ctx, "unix", filepath.Join(p.dir, "own")))
	async.Spawn(p.ctx, func(ctx context.Context) error { return web.ServeOn(ctx, own, &p.ourOwn) })
	cleanUp(func() { orPanic(0, errors.Join(srv.Close(), loop.Close(), os.RemoveAll(p.dir))) })
	return p
}

// orPanic is Must for code that also runs outside a spec.
func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// compare returns how the servers differ for input.
func (p *serverPair) compare(input []byte, seed uint64) string {
	want := p.play("plain", &p.plain, seed, func(c net.Conn) { _, _ = c.Write(input) })
	got := p.play("own", &p.ourOwn, seed, func(c net.Conn) { p.writeInPieces(c, input, seed) })
	allowForClosing(&want, &got)
	return cmp.Diff(want, got, cmp.Transformer("seen", func(r seenRequest) []string { return append([]string{r.Fields}, r.Notes...) }))
}

// writeInPieces lets the server take each piece before it writes the next. The server may close the connection at any point.
func (p *serverPair) writeInPieces(c net.Conn, input []byte, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	for pieces := pick(random, 0, 1, 3, 12); pieces > 0 && len(input) > 0; pieces-- {
		n := 1 + random.IntN(min(len(input), pick(random, 2, 40, len(input))))
		_, _ = c.Write(input[:n])
		input = input[n:]
		_, _ = async.Spawn(p.ctx, func(ctx context.Context) error {
			return errors.Join(async.Yield(ctx), async.Yield(ctx))
		}).Await(p.ctx)
	}
	_, _ = c.Write(input)
}

func (p *serverPair) play(socket string, rec *recorder, seed uint64, write func(net.Conn)) transcript {
	rec.reset(seed)
	c := orPanic(net.Dial("unix", filepath.Join(p.dir, socket))).(*net.UnixConn)
	orPanic(0, c.SetDeadline(time.Now().Add(time.Minute)))
	var writer sync.WaitGroup
	writer.Go(func() {
		write(c)
		_ = c.CloseWrite()
	})
	output, err := io.ReadAll(c)
	if errors.Is(err, os.ErrDeadlineExceeded) { // Any other error is the reset of a server that has left some input unread.
		panic(socket + ": the server has not closed the connection")
	}
	_ = c.Close()
	writer.Wait()
	return transcript{rec.reset(0), parseAnswers(output)}
}

func parseAnswers(output []byte) (answers []seenAnswer) {
	source := bytes.NewReader(output)
	for r := bufio.NewReader(source); ; {
		rest := output[len(output)-source.Len()-r.Buffered():]
		if len(rest) == 0 {
			return answers
		}
		request := &http.Request{Method: http.MethodGet}
		if head, _, _ := bytes.Cut(rest, []byte("\r\n\r\n")); bytes.Contains(head, []byte("X-Is-Head: true")) {
			request.Method = http.MethodHead
		}
		resp, err := http.ReadResponse(r, request)
		if err != nil {
			return append(answers, seenAnswer{Status: err.Error()})
		}
		body, err := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if _, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
			resp.Header.Set("Date", "now")
		}
		answers = append(answers, seenAnswer{
			resp.Proto + " " + resp.Status, string(body), resp.Header, resp.Trailer,
			fmt.Sprint(resp.ContentLength, resp.TransferEncoding, err), resp.Close,
		})
	}
}

// allowForClosing takes out the cases in which ServeOn says that it closes a connection, and net/http does not. It closes after
// a request that it has passed on, and after a body that was broken. And net/http may promise a client of HTTP/1.0 to keep a
// connection that it then closes.
func allowForClosing(want, got *transcript) {
	n, m := len(got.Requests), len(got.Answers)
	if m == 0 || m > len(want.Answers) || n > len(want.Requests) {
		return
	}
	withoutHandler := got.Answers[m-1].Header.Get("X-Is-Head") == "" // as for "OPTIONS *"
	bothClosed := strings.HasPrefix(got.Answers[m-1].Status, "HTTP/1.0") && got.Answers[m-1].Close && m == len(want.Answers)
	if !withoutHandler && !bothClosed && (n == 0 || !got.Requests[n-1].passedOn && !got.Requests[n-1].bodyBroken) {
		return
	}
	want.Requests, want.Answers = want.Requests[:n], want.Answers[:m]
	if n == 0 {
		want.Requests = nil
	}
	for _, last := range []*seenAnswer{&want.Answers[m-1], &got.Answers[m-1]} {
		last.Close = true
		last.Header.Del("Connection")
	}
}

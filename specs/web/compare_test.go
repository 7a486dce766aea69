package web_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
)

// scenario is a request and its handler. The handler passes note what it sees.
type scenario struct {
	method string
	header http.Header
	body   func() io.Reader
	adjust func(*http.Request)
	handle func(w http.ResponseWriter, r *http.Request, note func(...any))
}

// outcome is all that the client and the handler can tell about an exchange.
type outcome struct {
	Failed           bool
	Informational    []string
	Status, Proto    string
	Header, Trailer  http.Header
	ContentLength    int64
	TransferEncoding []string
	Close            bool
	Body             string
	BodyFailed       bool
	Notes            []string
}

// stage serves one scenario after another.
type stage struct {
	*site
	next  chan scenario
	notes chan []string
}

func newStage(serve func(http.Handler) *site) *stage {
	st := &stage{next: make(chan scenario, 1), notes: make(chan []string, 1)}
	st.site = serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notes []string
		defer func() { st.notes <- notes }()
		(<-st.next).handle(w, r, func(seen ...any) { notes = append(notes, fmt.Sprintln(seen...)) })
	}))
	return st
}

func (st *stage) play(sc scenario) (o outcome) {
	st.next <- sc
	// A client repeats a request that fails on a connection which it has used before.
	if strings.HasPrefix(st.url, "http:") {
		defer st.client.CloseIdleConnections()
	}
	defer func() { o.Notes = MustReceive(st.notes) }()
	ctx := httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{
		Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
			o.Informational = append(o.Informational, fmt.Sprint(status, header))
			return nil
		},
	})
	var body io.Reader
	if sc.body != nil {
		body = sc.body()
	}
	req := Must(http.NewRequestWithContext(ctx, sc.method, st.url+"/file.txt", body))
	if sc.header != nil {
		req.Header = sc.header
	}
	if sc.adjust != nil {
		sc.adjust(req)
	}
	resp, err := st.client.Do(req)
	if err != nil {
		o.Failed = true
		return o
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	resp.Header.Del("Date")
	o.Status, o.Proto, o.Header, o.Trailer = resp.Status, resp.Proto, resp.Header, resp.Trailer
	o.ContentLength, o.TransferEncoding, o.Close = resp.ContentLength, resp.TransferEncoding, resp.Close
	o.Body, o.BodyFailed = string(text), err != nil

	// The boundary of a multipart response is random.
	if _, boundary, ok := strings.Cut(o.Header.Get("Content-Type"), "boundary="); ok {
		o.Body = strings.ReplaceAll(o.Body, boundary, "")
		o.Header.Set("Content-Type", "multipart")
	}
	return o
}

// bothWays returns a function that expects a scenario to have the same outcome in a task as under net/http alone.
func (p protocol) bothWays() func(sc scenario, description ...any) outcome {
	plain := newStage(p.plain)
	tasks := newStage(func(h http.Handler) *site { return p.serve(h) })
	return func(sc scenario, description ...any) outcome {
		GinkgoHelper()
		want := plain.play(sc)
		Expect(tasks.play(sc)).To(BeComparableTo(want), description...)
		return want
	}
}

// randomHandler returns a handler that makes a few calls of the writer, and a description of them.
func randomHandler(seed uint64) (sc scenario, steps []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	var calls []func(http.ResponseWriter, func(...any))
	add := func(description string, call func(http.ResponseWriter, func(...any))) {
		steps, calls = append(steps, description), append(calls, call)
	}
	set := func(key, value string) {
		add(key+": "+value, func(w http.ResponseWriter, _ func(...any)) { w.Header().Set(key, value) })
	}
	for step := range 1 + random.IntN(8) {
		switch random.IntN(10) {
		case 0:
			status := pick(103, 200, 201, 204, 304, 404)
			add(fmt.Sprint("status ", status), func(w http.ResponseWriter, _ func(...any)) { w.WriteHeader(status) })
		case 1:
			add("flush", func(w http.ResponseWriter, note func(...any)) { note(http.NewResponseController(w).Flush()) })
		case 2:
			set("X-Note", strconv.Itoa(step))
		case 3:
			set("Trailer", "X-Note")
		case 4:
			set(http.TrailerPrefix+"X-Late", strconv.Itoa(step))
		default:
			text := ("<html>" + strings.Repeat(strconv.Itoa(step), 100_000))[:pick(0, 1, 6, 600, 2048, 4096, 32768, 100_000)]
			add(fmt.Sprint("write ", len(text)), func(w http.ResponseWriter, note func(...any)) { note(io.WriteString(w, text)) })
		}
	}
	sc.handle = func(w http.ResponseWriter, _ *http.Request, note func(...any)) {
		for _, call := range calls {
			call(w, note)
		}
	}
	return sc, steps
}

var _ = overBothProtocols("A handler in a task", func(p protocol) {
	for _, sc := range scenarios {
		It("answers as under net/http alone: "+sc.name, func() {
			want := p.bothWays()(sc.scenario)
			Expect(want.Failed).To(Equal(strings.Contains(sc.name, "no answer")))
		})
	}

	It("answers as under net/http alone, whatever calls it makes in whatever order", func() {
		compare := p.bothWays()
		for seed := range uint64(300) {
			sc, steps := randomHandler(seed)
			compare(sc, "seed %d: %q", seed, steps)
		}
	})
})

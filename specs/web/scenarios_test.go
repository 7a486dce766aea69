package web_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/aio/aio/specs/internal/harness"
)

type (
	writer  = http.ResponseWriter
	request = *http.Request
	notes   = func(...any)
)

func hello() io.Reader { return strings.NewReader("hello") }

// chunked hides the length of a body from the client.
func chunked(s string) func() io.Reader {
	return func() io.Reader { return io.MultiReader(strings.NewReader(s)) }
}

func writes(texts ...string) func(writer, request, notes) {
	return func(w writer, _ request, note notes) {
		for _, text := range texts {
			note(w.Write([]byte(text)))
		}
	}
}

func withHeader(key, value string, next func(writer, request, notes)) func(writer, request, notes) {
	return func(w writer, r request, note notes) {
		w.Header().Set(key, value)
		next(w, r, note)
	}
}

func withStatus(status int, next func(writer, request, notes)) func(writer, request, notes) {
	return func(w writer, r request, note notes) {
		w.WriteHeader(status)
		next(w, r, note)
	}
}

func echo(w writer, r request, note notes) {
	body, err := io.ReadAll(r.Body)
	note(err, r.ContentLength, r.Trailer)
	note(w.Write(body))
}

func serveContent(w writer, r request, _ notes) {
	http.ServeContent(w, r, "file.txt", time.Unix(1e9, 0), strings.NewReader(large))
}

func form() io.Reader {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	_ = parts.SetBoundary("frontier")
	_ = parts.WriteField("name", "ada")
	WriteText(Must(parts.CreateFormFile("upload", "large.txt")), large)
	_ = parts.Close()
	return &body
}

var (
	large      = strings.Repeat("0123456789", 30_000)
	expect100  = http.Header{"Expect": {"100-continue"}}
	formHeader = http.Header{"Content-Type": {"multipart/form-data; boundary=frontier"}}
)

var scenarios = []struct {
	name string
	scenario
}{
	{"nothing written", scenario{handle: withHeader("X-Note", "1", writes())}},
	{"a type sniffed over several writes", scenario{handle: writes("<ht", "ml>", "<body>")}},
	{"sniffing turned off", scenario{handle: func(w writer, r request, note notes) {
		w.Header()["Content-Type"] = nil
		writes("<html>")(w, r, note)
	}}},
	{"a large body", scenario{handle: writes("head", large, "tail")}},
	{"late headers", scenario{handle: func(w writer, _ request, _ notes) {
		header := w.Header()
		header.Set("X-Changed", "early")
		header.Set("X-Deleted", "early")
		WriteText(w, "body")
		header["X-Changed"][0] = "late"
		header.Del("X-Deleted")
		header.Set("X-Added", "late")
	}}},
	{"a second status", scenario{handle: withStatus(201, withStatus(500, writes("body")))}},
	{"a status that is none", scenario{handle: func(w writer, _ request, note notes) {
		defer func() { note(recover()) }()
		w.WriteHeader(42)
	}}},
	{"trailers", scenario{handle: func(w writer, _ request, _ notes) {
		w.Header().Set("Trailer", "x-sum, X-Unused")
		WriteText(w, large)
		w.Header().Set("X-Sum", "42")
		w.Header().Set(http.TrailerPrefix+"X-Unannounced", "43")
	}}},
	{"informational statuses", scenario{handle: withHeader("Link", "</a.css>",
		withStatus(103, withHeader("Link", "</b.css>", withStatus(103, withStatus(202, writes("body"))))))}},
	{"HEAD", scenario{method: "HEAD", handle: writes("<html>")}},
	{"HEAD without a write", scenario{method: "HEAD", handle: writes()}},
	{"204 with a body", scenario{handle: withStatus(204, writes("", "body"))}},
	{"304 with a body", scenario{handle: withStatus(304, writes("body"))}},
	{"a Content-Length that is too small", scenario{handle: withHeader("Content-Length", "5", writes("abc", "def", "g"))}},
	{"a Content-Length that is too large", scenario{handle: withHeader("Content-Length", "50", writes("abc"))}},
	{"a Content-Length that is no number", scenario{handle: withHeader("Content-Length", "many", writes("abc", "def"))}},
	{"Connection: close", scenario{handle: withHeader("Connection", "close", writes("abc"))}},
	{"a small upload", scenario{method: "POST", body: hello, handle: echo}},
	{"a large upload", scenario{method: "POST", body: chunked(large), handle: echo}},
	{"an upload that is not read", scenario{method: "POST", body: hello, handle: writes("no")}},
	{"a read after Close", scenario{method: "POST", body: hello, handle: func(_ writer, r request, note notes) {
		note(r.Body.Close(), ErrOf(r.Body.Read(make([]byte, 1))) != nil)
	}}},
	{"trailers of a request", scenario{method: "POST", body: chunked("hello"), handle: echo,
		adjust: func(r request) { r.Trailer = http.Header{"X-Sum": {"42"}} }}},
	{"100-continue, accepted", scenario{method: "PUT", header: expect100, body: hello, handle: echo}},
	{"100-continue, refused", scenario{method: "PUT", header: expect100, body: hello, handle: withStatus(403, writes())}},
	{"MaxBytesReader within its limit", scenario{method: "POST", body: hello, handle: func(w writer, r request, note notes) {
		r.Body = http.MaxBytesReader(w, r.Body, 5)
		echo(w, r, note)
	}}},
	{"MaxBytesReader over its limit", scenario{method: "POST", body: hello, handle: func(w writer, r request, note notes) {
		r.Body = http.MaxBytesReader(w, r.Body, 4)
		echo(w, r, note)
	}}},
	{"MaxBytesHandler over its limit", scenario{method: "POST", body: hello, handle: func(w writer, r request, note notes) {
		http.MaxBytesHandler(http.HandlerFunc(func(w writer, r request) {
			note(errors.AsType[*http.MaxBytesError](ErrOf(io.ReadAll(r.Body))))
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}), 4).ServeHTTP(w, r)
	}}},
	{"ServeContent", scenario{handle: serveContent}},
	{"ServeContent with a range", scenario{header: http.Header{"Range": {"bytes=5-70000"}}, handle: serveContent}},
	{"ServeContent with two ranges", scenario{header: http.Header{"Range": {"bytes=0-4,-7"}}, handle: serveContent}},
	{"ServeContent with a bad range", scenario{header: http.Header{"Range": {"bytes=900000-"}}, handle: serveContent}},
	{"a multipart form", scenario{method: "POST", header: formHeader, body: form, handle: func(w writer, r request, note notes) {
		note(r.ParseMultipartForm(1024), r.FormValue("name"))
		file, _, err := r.FormFile("upload")
		note(err)
		defer file.Close()
		note(io.Copy(w, file))
	}}},
	{"Flusher", scenario{handle: func(w writer, r request, note notes) {
		w.(http.Flusher).Flush()
		writes("<html>")(w, r, note)
	}}},
	{"the optional interfaces", scenario{handle: func(w writer, _ request, note notes) {
		_, hijacker := w.(http.Hijacker)
		pusher, pushes := w.(http.Pusher)
		_, notifier := w.(interface{ CloseNotify() <-chan bool })
		note(hijacker, pushes, notifier, pushes && errors.Is(pusher.Push("/a.css", nil), http.ErrNotSupported))
	}}},
	{"Hijack", scenario{handle: func(w writer, _ request, note notes) {
		controller := http.NewResponseController(w)
		c, buffers, err := controller.Hijack()
		note(errors.Is(err, http.ErrNotSupported))
		if err != nil {
			return
		}
		defer c.Close()
		_, halfCloses := c.(interface{ CloseWrite() error })
		note(halfCloses, ErrOf2(controller.Hijack()), ErrOf(w.Write([]byte("late"))))
		fmt.Fprint(buffers, "HTTP/1.1 200 Taken\r\nContent-Length: 4\r\n\r\nmine")
		note(buffers.Flush())
	}}},
	{"deadlines that do not pass", scenario{method: "POST", body: hello, handle: func(w writer, r request, note notes) {
		controller := http.NewResponseController(w)
		note(controller.SetReadDeadline(time.Now().Add(time.Hour)), controller.SetWriteDeadline(time.Now().Add(time.Hour)))
		echo(w, r, note)
	}}},
	{"a read deadline that passes", scenario{method: "POST", body: stalled, handle: func(w writer, r request, note notes) {
		note(http.NewResponseController(w).SetReadDeadline(time.Now().Add(moment)))
		note(errors.Is(ErrOf(io.ReadAll(r.Body)), os.ErrDeadlineExceeded))
		http.Error(w, "too slow", http.StatusRequestTimeout)
	}}},
	{"no answer after the write deadline", scenario{handle: func(w writer, _ request, note notes) {
		note(http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)))
		note(ErrOf(flood(w)) != nil)
	}}},
	{"full duplex", scenario{method: "POST", body: chunked(large), handle: func(w writer, r request, note notes) {
		controller := http.NewResponseController(w)
		note(controller.EnableFullDuplex(), controller.Flush())
		note(io.Copy(w, r.Body))
	}}},
	{"no answer after ErrAbortHandler", scenario{handle: func(w writer, _ request, _ notes) {
		WriteText(w, "half")
		panic(http.ErrAbortHandler)
	}}},
	{"ErrAbortHandler after a flush", scenario{handle: func(w writer, _ request, _ notes) {
		WriteText(w, "half")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}}},
}

// stalled is a body that sends nothing until the client closes it, or the spec ends.
func stalled() io.Reader {
	r, w := io.Pipe()
	DeferCleanup(w.Close)
	return r
}

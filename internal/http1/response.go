package http1

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxCounted is the size up to which a body that is complete before any of it is sent gets a Content-Length.
	maxCounted = 2 << 10
	// sniffed is how much of a body http.DetectContentType looks at.
	sniffed = 512
)

// Response encodes the answer to one request.
//
// Begin fixes its status and header. Its body is then held, by Hold, until Send or Finish adds it to the output. The first
// of those also adds the head, whose framing and Content-Type depend on what has been written by then.
type Response struct {
	held     Buffer // the header's lines, until the head is sent, and after them the body's bytes
	declared int64  // the Content-Length, or -1
	written  int64
	late     *lateFields
	lines    int32 // how many bytes of held are the header's
	status   int16

	// Close says that the connection closes after the response. The client is told, if it is set before the head is sent.
	Close bool

	isHead, http11, wantsKeepAlive, wantsClose bool // These describe the request.

	counted   bool // The header has a Content-Length.
	uncounted bool // The header has a field that rules out adding one.
	identity  bool // The handler has asked for no chunks.
	typed     bool // The body's type must not be guessed.
	dated     bool
	switching bool // It switches protocols.
	sent      bool // The head has been added to the output.
	chunked   bool
	inChunk   bool // The last chunk lacks its CRLF.
}

// lateFields are the fields of a header that are needed after Begin. Few responses have any.
type lateFields struct {
	connection    []string
	hasConnection bool
	trailers      []string
}

// Init makes the zero Response the answer to r, before a handler has changed that.
func (w *Response) Init(r *Request) {
	w.isHead, w.http11 = r.Method == http.MethodHead, r.ProtoMinor == 1
	w.wantsKeepAlive, w.wantsClose = r.wantsKeepAlive, r.wantsClose
	w.declared = -1
}

// Status returns what Begin was given, or 0.
func (w *Response) Status() int { return int(w.status) }

// Sent reports whether the head has been added to the output.
func (w *Response) Sent() bool { return w.sent }

// Held returns how many bytes of the body are held.
func (w *Response) Held() int { return w.held.Len() - int(w.lines) }

// EndsWithConnection reports whether the client takes the connection's close for the end of the body.
func (w *Response) EndsWithConnection() bool {
	return w.sent && w.hasBody() && !w.counted && !w.chunked
}

func (w *Response) bodyAllowed() bool {
	return w.status >= 200 && w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

func (w *Response) hasBody() bool { return w.bodyAllowed() && !w.isHead }

// Inform adds a response with an informational status, which comes before the real one.
func (w *Response) Inform(out *Buffer, status int, header http.Header) {
	appendStatusLine(out, w.http11, status)
	for _, f := range sorted(header, nil) {
		if presenceOf(f.name)&(hasLength|hasEncoding) == 0 {
			appendField(out, f.name, f.values...)
		}
	}
	Append(out, crlf)
}

// Begin fixes the status and the header. Encoding the header at once is cheaper than the copy that http.Server makes.
func (w *Response) Begin(status int, header http.Header) {
	w.status = int16(status)
	if len(header) == 0 {
		return
	}
	var scratch [fewFields]field
	var length, encoding []string
	for _, f := range sorted(header, scratch[:0]) {
		switch f.name {
		case "Content-Length":
			length, w.uncounted = f.values, true
		case "Transfer-Encoding":
			encoding = f.values
		case "Connection":
			late := w.lateFields()
			late.connection, late.hasConnection = slices.Clone(f.values), true
		default:
			if w.note(f) {
				appendField(&w.held, f.name, f.values...)
			}
		}
	}
	w.frame(first(length), encoding)
	w.switching = status == http.StatusSwitchingProtocols && header.Get("Upgrade") != "" && hasElement(header["Connection"], "upgrade")
	w.lines = int32(w.held.Len())
}

func (w *Response) lateFields() *lateFields {
	if w.late == nil {
		w.late = new(lateFields)
	}
	return w.late
}

// note records what f means for the rest of the response, and reports whether f is sent.
func (w *Response) note(f field) bool {
	switch f.name {
	case "Content-Type":
		w.typed = true
		return w.status != http.StatusNotModified
	case "Content-Encoding":
		w.typed = w.typed || first(f.values) != ""
	case "Date":
		w.dated = true
	case "Trailer":
		w.uncounted = w.uncounted || len(f.values) > 0
		for name := range elements(f.values) {
			if name = http.CanonicalHeaderKey(name); allowedInTrailer(name) {
				w.lateFields().trailers = append(w.lateFields().trailers, name)
			}
		}
	default:
		if strings.HasPrefix(f.name, http.TrailerPrefix) {
			w.uncounted = true
			return false
		}
	}
	return true
}

// frame acts on the handler's Content-Length and Transfer-Encoding.
func (w *Response) frame(length string, encodings []string) {
	encoding := first(encodings)
	if encoding != "" {
		w.uncounted, w.typed, w.identity = true, true, encoding == "identity"
	}
	if length != "" {
		if n, err := strconv.ParseInt(length, 10, 64); err == nil && n >= 0 {
			w.declared, w.counted = n, encoding == "" || w.identity
		}
	}
	switch {
	case w.counted && w.bodyAllowed():
		appendNumber(&w.held, "Content-Length: ", w.declared, 10)
	case encoding != "" && encoding != "chunked" && !w.identity && w.hasBody() && w.http11:
		appendField(&w.held, "Transfer-Encoding", encodings...)
	}
}

// Admit counts n more bytes of the body, which the caller then passes to Hold or Send. It fails if they may not be sent.
func (w *Response) Admit(n int) error {
	if n == 0 {
		return nil
	}
	if !w.bodyAllowed() {
		return http.ErrBodyNotAllowed
	}
	w.written += int64(n)
	if w.declared >= 0 && w.written > w.declared {
		return http.ErrContentLength
	}
	return nil
}

// Hold keeps p for the next Send or Finish.
func (w *Response) Hold(p []byte) { Append(&w.held, p) }

// Send adds to out the head, if that is due, and what is held. It also frames next, and returns the part of that which the
// caller must send after out: all of it, or none in the answer to a HEAD. date is the value for the Date field.
func (w *Response) Send(out *Buffer, date string, next []byte) []byte {
	if !w.sent {
		start := w.held.Bytes()[w.lines:]
		if len(start) == 0 {
			start = next
		} else if len(start) < sniffed && len(next) > 0 {
			start = slices.Concat(start, next[:min(len(next), sniffed)])
		}
		w.sendHead(out, date, w.guessType(start))
	}
	if w.isHead {
		next = next[:0]
	}
	w.sendHeld(out, len(next))
	return next
}

// Finish adds the rest of the response to out, with the trailers that header has by now.
func (w *Response) Finish(out *Buffer, date string, header http.Header) {
	if !w.sent {
		if n := w.Held(); n <= maxCounted && !w.uncounted && w.bodyAllowed() && (n > 0 || !w.isHead) {
			w.counted, w.declared = true, int64(n)
		}
		w.sendHead(out, date, w.guessType(w.held.Bytes()[w.lines:]))
	}
	w.sendHeld(out, 0)
	if w.chunked {
		Append(out, "0"+crlf)
		w.sendTrailers(out, header)
		Append(out, crlf)
	}
	if w.hasBody() && w.declared >= 0 && w.written != w.declared {
		w.Close = true
	}
}

// Abandon drops what is held. The response is left without an end.
func (w *Response) Abandon() {
	w.held.Reset()
	w.lines, w.Close = 0, true
}

func (w *Response) guessType(body []byte) string {
	if w.typed || len(body) == 0 {
		return ""
	}
	return http.DetectContentType(body)
}

func (w *Response) sendHead(out *Buffer, date, contentType string) {
	w.sent = true
	appendStatusLine(out, w.http11, int(w.status))
	Append(out, w.held.Bytes()[:w.lines])
	w.held.Consume(int(w.lines))
	w.lines = 0
	if !w.dated {
		appendLine(out, "Date: ", date)
	}
	if contentType != "" {
		appendLine(out, "Content-Type: ", contentType)
	}
	switch {
	case w.counted && !w.uncounted:
		appendNumber(out, "Content-Length: ", w.declared, 10)
	case w.counted || !w.hasBody():
	case w.http11 && !w.identity:
		w.chunked = true
		Append(out, "Transfer-Encoding: chunked"+crlf)
	default:
		w.Close = true
	}
	w.sendConnection(out)
	Append(out, crlf)
}

// Closes reports whether the connection is sure to close after the response, which has begun.
func (w *Response) Closes() bool {
	if w.Close || w.late != nil && first(w.late.connection) == "close" {
		return true
	}
	return !w.wantsKeepAlive && (!w.http11 || w.wantsClose)
}

// sendConnection decides whether the connection is kept, and says so.
func (w *Response) sendConnection(out *Buffer) {
	var own lateFields
	if w.late != nil {
		own = *w.late
	}
	keepsAlive := w.wantsKeepAlive && (w.declared >= 0 || !w.hasBody())
	w.Close = w.Closes() || w.wantsKeepAlive && !keepsAlive
	switch {
	case w.Close && !w.switching && !mentions(own.connection, "close"):
		if w.http11 {
			Append(out, "Connection: close"+crlf)
		}
	case own.hasConnection:
		appendField(out, "Connection", own.connection...)
	case keepsAlive:
		Append(out, "Connection: keep-alive"+crlf)
	}
}

// sendHeld adds what is held of the body, in a chunk that has room for more bytes after it.
func (w *Response) sendHeld(out *Buffer, more int) {
	w.endChunk(out)
	if size := w.held.Len() + more; w.chunked && size > 0 {
		appendNumber(out, "", int64(size), 16)
		w.inChunk = true
	}
	if !w.isHead {
		Append(out, w.held.Bytes())
	}
	w.held.Reset()
	if more == 0 {
		w.endChunk(out)
	}
}

func (w *Response) endChunk(out *Buffer) {
	if w.inChunk {
		w.inChunk = false
		Append(out, crlf)
	}
}

func (w *Response) sendTrailers(out *Buffer, header http.Header) {
	for _, f := range sorted(header, make([]field, 0, fewFields)) {
		if name, ok := strings.CutPrefix(f.name, http.TrailerPrefix); ok {
			appendField(out, name, f.values...)
		}
	}
	if w.late != nil {
		for _, name := range w.late.trailers {
			appendField(out, name, header[name]...)
		}
	}
}

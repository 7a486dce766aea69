package http1

import (
	"bytes"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
)

// sharedText is the size up to which the names and values of a header are parts of one string. That saves two allocations
// for each field. The price is that a handler which keeps one value keeps them all, so a larger header is copied in pieces.
const sharedText = 2 << 10

// Request is an http.Request with the memory that it points to, so that all of it is one allocation.
type Request struct {
	http.Request
	url    url.URL
	values [2]string

	// ExpectsContinue says that the client waits for "100 Continue" before it sends the body.
	ExpectsContinue bool
	wantsKeepAlive  bool // The client speaks HTTP/1.0, and has asked to keep the connection.
	wantsClose      bool
}

// ParseHead fills in the fields of r that come from h. It reports false if the request is one for http.Server to decide on.
func ParseHead(h Head, r *Request) bool {
	lineEnd := bytes.IndexByte(h.bytes, '\n') + 1
	if !r.parseLine(string(h.bytes[:lineEnd])) {
		return false
	}
	special, ok := r.parseFields(h.bytes[lineEnd:], h.fields)
	return ok && r.interpret(special)
}

func (r *Request) parseLine(line string) bool {
	n := span(line, inToken)
	if n == 0 || line[n] != ' ' {
		return false
	}
	r.Method, line = line[:n], line[n+1:]
	n = span(line, inTarget)
	r.RequestURI, line = line[:n], line[n:]
	switch line {
	case " HTTP/1.1\r\n":
		r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.1", 1, 1
	case " HTTP/1.0\r\n":
		r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.0", 1, 0
	default:
		return false
	}
	return r.Method != http.MethodConnect && r.RequestURI != "*" && r.parseTarget(r.RequestURI)
}

func (r *Request) parseTarget(target string) bool {
	n := span(target, inPlainPath)
	if n == 0 || target[0] != '/' || n < len(target) && target[n] != '?' {
		var err error
		r.URL, err = url.ParseRequestURI(target)
		return err == nil
	}
	r.URL, r.url.Path = &r.url, target[:n]
	if n < len(target) {
		r.url.RawQuery = target[n+1:]
		r.url.ForceQuery = r.url.RawQuery == ""
	}
	return true
}

// present is a set of the fields that the server itself acts on. It saves looking for each in the header.
type present uint8

const (
	hasHost present = 1 << iota
	hasLength
	hasEncoding
	hasExpect
	hasConnection
	hasPragma

	// A request that repeats one of these is left to http.Server.
	singular = hasHost | hasLength | hasEncoding | hasExpect
)

func presenceOf(name string) present {
	switch name {
	case "Host":
		return hasHost
	case "Content-Length":
		return hasLength
	case "Transfer-Encoding":
		return hasEncoding
	case "Expect":
		return hasExpect
	case "Connection":
		return hasConnection
	case "Pragma":
		return hasPragma
	}
	return 0
}

// parseFields takes count lines and an empty one. The last byte of b is an LF, so no span reaches its end.
func (r *Request) parseFields(b []byte, count int) (special present, ok bool) {
	var shared string
	if len(b) <= sharedText {
		shared = string(b)
	}
	text := func(from, to int) string {
		if shared == "" {
			return string(b[from:to])
		}
		return shared[from:to]
	}
	r.Header = make(http.Header, max(count-1, 0))
	values := r.values[:]
	if count-1 > len(values) {
		values = make([]string, count-1) // Host needs none.
	}
	var names uint64 // a Bloom filter, which saves most look-ups for an earlier field of the same name
	at := 0
	for range count {
		n, canonical := nameSpan(b[at:])
		if n == 0 || b[at+n] != ':' {
			return 0, false
		}
		name := text(at, at+n)
		if !canonical {
			name = textproto.CanonicalMIMEHeaderKey(name)
		}
		from := at + n + 1
		to := from + valueSpan(b[from:])
		if b[to] != '\r' || b[to+1] != '\n' {
			return 0, false
		}
		at = to + 2
		value := text(trimBlanks(b, from, to))

		kind := presenceOf(name)
		if kind&special&singular != 0 {
			return 0, false
		}
		special |= kind
		bit := uint64(1) << ((uint(n) + 7*uint(name[0]) + 3*uint(name[n-1])) % 64)
		switch {
		case kind == hasHost:
			r.Host = value
		case len(values) == 0 || names&bit != 0 && r.Header[name] != nil:
			r.Header[name] = append(r.Header[name], value)
		default:
			values[0] = value
			r.Header[name], values = values[:1:1], values[1:]
		}
		names |= bit
	}
	return special, b[at] == '\r'
}

func trimBlanks(b []byte, from, to int) (int, int) {
	for from < to && isBlank(b[from]) {
		from++
	}
	for from < to && isBlank(b[to-1]) {
		to--
	}
	return from, to
}

// interpret acts on the special fields.
func (r *Request) interpret(special present) bool {
	if special&hasHost == 0 && r.ProtoMinor == 1 || span(r.Host, inHost) < len(r.Host) {
		return false
	}
	if r.URL.Host != "" {
		r.Host = r.URL.Host
	}
	r.Close = r.ProtoMinor == 0
	if special&hasConnection != 0 {
		r.interpretConnection(r.Header["Connection"])
	}
	if special&hasPragma != 0 && r.Header["Pragma"][0] == "no-cache" && r.Header["Cache-Control"] == nil {
		r.Header["Cache-Control"] = []string{"no-cache"}
	}
	if !r.interpretFraming(special) {
		return false
	}
	if special&hasExpect != 0 {
		r.ExpectsContinue = r.ProtoMinor == 1 && r.ContentLength != 0
		return sameWord(r.Header["Expect"][0], "100-continue")
	}
	return true
}

func (r *Request) interpretConnection(values []string) {
	if r.ProtoMinor == 1 && len(values) == 1 && values[0] == "keep-alive" { // Every browser sends this.
		return
	}
	r.Close = hasElement(values, "close") || r.ProtoMinor == 0 && !hasElement(values, "keep-alive")
	r.wantsClose = r.Close || mentions(values, "close")
	r.wantsKeepAlive = r.ProtoMinor == 0 && mentions(values, "keep-alive")
}

// interpretFraming finds out where the body ends. Requests are smuggled past proxies by making that ambiguous, so only the
// plain forms pass.
func (r *Request) interpretFraming(special present) bool {
	switch special & (hasLength | hasEncoding) {
	case 0:
		return true
	case hasLength:
		n, err := strconv.ParseUint(r.Header["Content-Length"][0], 10, 63)
		r.ContentLength = int64(n)
		return err == nil
	case hasEncoding:
		if r.ProtoMinor == 0 || !sameWord(r.Header["Transfer-Encoding"][0], "chunked") {
			return false
		}
		r.ContentLength, r.TransferEncoding = -1, []string{"chunked"}
		delete(r.Header, "Transfer-Encoding")
		return r.declareTrailers()
	}
	return false
}

func (r *Request) declareTrailers() bool {
	for name := range elements(r.Header["Trailer"]) {
		name = http.CanonicalHeaderKey(name)
		if name == "Trailer" || presenceOf(name)&(hasLength|hasEncoding) != 0 {
			return false
		}
		if r.Trailer == nil {
			r.Trailer = http.Header{}
		}
		r.Trailer[name] = nil
	}
	delete(r.Header, "Trailer")
	return true
}

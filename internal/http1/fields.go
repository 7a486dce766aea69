package http1

import (
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
)

const crlf = "\r\n"

type field struct {
	name   string
	values []string
}

// fewFields is how many fields are sorted without an allocation.
const fewFields = 16

// sorted appends the fields of header to scratch, in the order of their names.
func sorted(header http.Header, scratch []field) []field {
	for name, values := range header {
		scratch = append(scratch, field{name, values})
	}
	if len(scratch) > 1 {
		slices.SortFunc(scratch, func(a, b field) int { return strings.Compare(a.name, b.name) })
	}
	return scratch
}

// appendField adds a line for each value. It leaves out a field whose name is malformed, and turns line ends in a value into
// spaces, so that neither can add a field or end the header.
func appendField(out *Buffer, name string, values ...string) {
	if !isToken(name) {
		return
	}
	for _, value := range values {
		value = textproto.TrimString(value)
		line := out.Room(len(name) + len(": ") + len(value) + len(crlf))
		line = append(append(append(line, name...), ": "...), value...)
		rest := line[len(line)-len(value):]
		for i := valueSpan(rest); i < len(rest); i++ {
			if rest[i] == '\r' || rest[i] == '\n' {
				rest[i] = ' '
			}
		}
		out.Extend(len(append(line, crlf...)))
	}
}

// appendNumber adds a line that ends in n.
func appendNumber(out *Buffer, prefix string, n int64, base int) {
	const maxDigits = 19
	line := append(out.Room(len(prefix)+maxDigits+len(crlf)), prefix...)
	out.Extend(len(append(strconv.AppendInt(line, n, base), crlf...)))
}

func appendStatusLine(out *Buffer, http11 bool, status int) {
	switch {
	case http11 && status == http.StatusOK:
		Append(out, "HTTP/1.1 200 OK\r\n")
		return
	case http11:
		Append(out, "HTTP/1.1 ")
	default:
		Append(out, "HTTP/1.0 ")
	}
	code, text := strconv.Itoa(status), http.StatusText(status)
	if text == "" {
		text = "status code " + code
	}
	Append(out, code+" "+text+crlf)
}

// Continue is what a client that has sent "Expect: 100-continue" waits for.
const Continue = "HTTP/1.1 100 Continue\r\n\r\n"

// Refuse adds the answer to a request that has no complete head. The connection closes after it.
func Refuse(out *Buffer, status int) {
	appendStatusLine(out, true, status)
	appendField(out, "Content-Type", "text/plain; charset=utf-8")
	appendField(out, "Connection", "close")
	Append(out, crlf+strconv.Itoa(status)+" "+http.StatusText(status))
}

// allowedInTrailer takes a canonical name. A field that frames, routes, modifies or authenticates a message, or that says how
// to read its body, may not come after the body (RFC 7230, section 4.1.2).
func allowedInTrailer(name string) bool {
	switch name {
	case "Connection", "Content-Length", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Host",
		"Cache-Control", "Expect", "Max-Forwards", "Pragma", "Range",
		"Authorization", "Proxy-Authenticate", "Proxy-Authorization", "Realm", "Www-Authenticate",
		"Content-Encoding", "Content-Range", "Content-Type":
		return false
	}
	return !strings.HasPrefix(name, "If-")
}

// appendLine adds a line whose parts are known to be well-formed.
func appendLine(out *Buffer, prefix, value string) {
	line := out.Room(len(prefix) + len(value) + len(crlf))
	out.Extend(len(append(append(append(line, prefix...), value...), crlf...)))
}

package serveon_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
)

// This file makes up what clients send and what handlers do, for the comparison with http.Server.

// usualRequests are of the kinds that ServeOn parses itself. Each leaves the connection open.
var usualRequests = []string{
	"GET / HTTP/1.1\r\nHost: a\r\n\r\n",
	"HEAD /a/b.txt?x=1&y=%20 HTTP/1.1\r\nhost: a:80\r\nconnection: keep-alive\r\naccept: a\r\nACCEPT: b\r\n\r\n",
	"GET /caf%C3%A9/%2F;(x)*? HTTP/1.1\r\nHost: [::1]:8080\r\nPragma: no-cache\r\nX-Empty:\r\n\r\n",
	"GET //é#x HTTP/1.1\r\nHost:\r\nX-Name: \t Zoë  K \t\r\nPragma: no-cache\r\nCache-Control: max-age=0\r\n\r\n",
	"PROPFIND http://b:81/c?d HTTP/1.1\r\nHost: a\r\nTrailer: X-Sum\r\n\r\n",
	"GET /chat HTTP/1.1\r\nHost: a\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a\r\nCookie: " + strings.Repeat("crumb=0123456789; ", 500) + "\r\n\r\n",
	"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello",
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 005\r\n\r\nhello\r\n",
	"POST / HTTP/1.0\r\nConnection: keep-alive\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi",
	"PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-Continue\r\nContent-Length: 5\r\n\r\nhello",
	"PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: Chunked\r\n\r\n2;a=b\r\nhe\r\n0A \r\n0123456789\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nTrailer: x-sum, X-None\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n0\r\nX-Sum: 4\r\nx-more: 2\r\n\r\n",
}

// otherRequests close the connection, or are left to http.Server.
var otherRequests = []string{
	"GET / HTTP/1.0\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nConnection: a\r\nConnection: b, Close\r\nContent-Length: 2\r\n\r\nhi",
	"GET / HTTP/1.1\nHost: a\n\n",
	"GET / HTTP/1.1\r\nHost: a\r\nX-Folded: a\r\n b\r\n\r\n",
	"GET / HTTP/1.1\r\n\r\n",
	"GET / HTTP/1.2\r\nHost: a\r\n\r\n",
	"GET / HTTP/3.0\r\nHost: a\r\n\r\n",
	"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n",
	"CONNECT a:443 HTTP/1.1\r\nHost: a:443\r\n\r\n",
	"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a\r\nExpect: more\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nhi",
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
	"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2;a\nxx\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n" + strings.Repeat("1;"+strings.Repeat("e", 2000)+"\r\nx\r\n", 9) + "0\r\n\r\n",
	"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\n",
}

var fragments = []string{
	"\r", "\n", "\r\n", " ", "\t", ":", ";", ",", "0", "f", "-", "+", "%", "?", "\x00", "\x7f", "\xff", "K", "close", "keep-alive",
	"Host: b\r\n", "Content-Length: 1\r\n", "Transfer-Encoding: chunked\r\n", "Connection: close\r\n", "Trailer: Content-Length\r\n",
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomInput returns a few requests, with a few mistakes in them.
func randomInput(random *rand.Rand) []byte {
	var input []byte
	for range 1 + random.IntN(4) {
		input = append(input, pick(random, pick(random, usualRequests, usualRequests, usualRequests, otherRequests)...)...)
	}
	for range pick(random, 0, 0, 1, 1, 2) {
		at := random.IntN(len(input) + 1)
		end := min(len(input), at+pick(random, 0, 0, 1, 2, len(input)))
		input = slices.Replace(input, at, end, []byte(pick(random, "", pick(random, fragments...)))...)
	}
	return input
}

var randomFields = [][2]string{
	{"X-Note", " a\r\nX-Injected: b\r\n\r\n "}, {"Bad Name", "a"}, {"X-Note", "é"}, {"Date", "today"},
	{"Content-Type", "text/csv"}, {"Content-Encoding", "br"},
	{"Content-Length", "0"}, {"Content-Length", "6"}, {"Content-Length", "2049"},
	{"Transfer-Encoding", "chunked"}, {"Transfer-Encoding", "identity"},
	{"Connection", "close"}, {"Connection", "keep-alive"}, {"Connection", "Upgrade"}, {"Upgrade", "chat"},
	{"Trailer", "X-Note, Host"}, {http.TrailerPrefix + "X-Late", "1"},
}

// behave treats the body and makes a few calls of the writer at random. It returns what it has seen.
func behave(random *rand.Rand, w http.ResponseWriter, r *http.Request) (notes []string, bodyBroken bool) {
	note := func(seen ...any) { notes = append(notes, fmt.Sprintln(seen...)) }
	switch random.IntN(5) {
	case 0:
	case 1:
		// A chunked body may or may not have been read to its end after this, depending on how it arrived.
		if r.ContentLength > 0 {
			start, err := io.ReadAll(io.LimitReader(r.Body, 3))
			note(start, err != nil)
			bodyBroken = err != nil
		}
	default:
		body, err := io.ReadAll(r.Body)
		note(string(body), err != nil, r.Trailer)
		bodyBroken = err != nil
	}
	for range random.IntN(6) {
		switch random.IntN(8) {
		case 0:
			status := pick(random, 101, 103, 200, 204, 304, 404, 599)
			w.WriteHeader(status)
			note("status", status)
		case 1:
			note("flush", http.NewResponseController(w).Flush())
		case 2, 3, 4:
			field := pick(random, randomFields...)
			w.Header().Set(field[0], field[1])
			note("field", field)
		default:
			size := pick(random, 0, 1, 6, 6, 6, 600, 2048, 2049, 40_000, 70_000)
			n, err := w.Write(page[:size])
			note("write", size, n, err)
		}
	}
	return notes, bodyBroken
}

var page = []byte("<html>" + strings.Repeat("0123456789", 7_000))

package main

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aio/aio/async/asynctest"
)

// FuzzProtocol gives the server arbitrary bytes. Its replies must be well formed, and the same however the bytes are
// split. The same bytes, as an argument in either syntax, must come through unchanged.
func FuzzProtocol(f *testing.F) {
	for _, seed := range []string{
		encode("SET", "k", "a\r\nb", "PX", "5") + encode("GET", "k") + encode("DEL", "k", "k") + encode("no\r\nsuch"),
		"set n 9223372036854775806 ex 9223372037\nincr n\r\nINCR n\nget n\n",
		`ping "a\x41\n\""` + "\n" + `ping x'\''` + "\nping \"open\n",
		"*0\r\n*-1\r\n\r\n*1048576\r\n$536870912\r\nab",
		encode("PING", strings.Repeat("x", 3*firstBuffer)) + "*1\r\n$-1\r\n",
		"-9223372036854775808",
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, data string, chunk uint8) {
		piece := 1 + int(chunk)
		whole := repliesTo(t, data, len(data))
		if split := repliesTo(t, data, piece); split != whole {
			t.Fatalf("replies are %q to the whole, but %q to pieces of %d", whole, split, piece)
		}
		checkFraming(t, whole)

		value := strings.TrimPrefix(encode(data), "*1\r\n")
		if got := repliesTo(t, encode("SET", data, data)+encode("GET", data), piece); got != "+OK\r\n"+value {
			t.Fatalf("SET and GET gave %q", got)
		}
		if inline := "PING " + quote(data) + "\r\n"; len(inline) <= maxLine {
			if got := repliesTo(t, inline, piece); got != value {
				t.Fatalf("%q gave %q", inline, got)
			}
		}

		want, err := strconv.ParseInt(data, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == data
		if got, ok := parseInt([]byte(data)); ok != canonical || ok && got != want {
			t.Fatalf("parseInt gave %d, %v", got, ok)
		}
	})
}

// repliesTo runs a new server on virtual time, where no key expires in the middle of the requests.
func repliesTo(t *testing.T, requests string, piece int) string {
	var replies strings.Builder
	source := strings.NewReader(requests)
	pieces := readFunc(func(p []byte) (int, error) { return io.LimitReader(source, int64(piece)).Read(p) })
	asynctest.Run(t, func(ctx context.Context) error { return serve(newStore(ctx), duplex{pieces, &replies}) })
	return replies.String()
}

var replyLine = regexp.MustCompile(`^(?:\+OK|\+PONG|-ERR [^\r\n]+|:-?\d+|\$-1|\$(\d+))\r\n`)

func checkFraming(t *testing.T, replies string) {
	for rest := replies; rest != ""; {
		match := replyLine.FindStringSubmatch(rest)
		if match == nil {
			t.Fatalf("malformed reply %q in %q", rest, replies)
		}
		rest = rest[len(match[0]):]
		if n, err := strconv.Atoi(match[1]); err == nil {
			if n > len(rest) || !strings.HasPrefix(rest[n:], "\r\n") {
				t.Fatalf("wrong length %d in %q", n, replies)
			}
			rest = rest[n+2:]
		}
	}
}

func quote(s string) string {
	const digits = "0123456789abcdef"
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		if slices.Contains([]byte("\"\\\n"), c) || c >= 0xf0 {
			quoted = append(quoted, '\\', 'x', digits[c>>4], digits[c&15])
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

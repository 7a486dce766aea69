package http1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
)

// MaxHead is the size of the largest head. It is what http.Server takes by default.
const MaxHead = http.DefaultMaxHeaderBytes + 4096

// strayLimit is how many CRs and LFs http.Server skips after a POST. It is also how many bytes it needs before it regards
// a connection that has been used as having begun another request.
const strayLimit = 4

// Verdict is what a Scanner has found.
type Verdict uint8

// The verdicts.
const (
	Incomplete Verdict = iota // The head has not ended yet.
	Complete                  // The head has ended, though it may be malformed.
	Malformed                 // The head has not ended, but http.Server is sure to refuse its first line.
	TooLarge                  // The head is longer than MaxHead.
)

// Scanner finds where the head of a connection's next request ends. It looks at each byte once, in however many pieces
// the head arrives. The zero value is for a new connection.
type Scanner struct {
	scanned   int32
	lines     int32
	stray     uint8 // how many more CRs and LFs may come before the request line
	slack     uint8 // how many bytes may come without a request having begun
	firstLine bool  // The first line has been checked.
}

// Next readies s for the request that follows r.
func (s *Scanner) Next(r *http.Request) {
	*s = Scanner{slack: strayLimit - 1}
	if r.Method == http.MethodPost {
		s.stray = strayLimit
	}
}

// Head is a complete head. Its bytes are still in the buffer.
type Head struct {
	bytes  []byte
	fields int
}

// Len returns the number of bytes in h.
func (h Head) Len() int { return len(h.bytes) }

// Weight estimates the memory of the request that h becomes. A header of tiny fields takes many times its own size.
func (h Head) Weight() int {
	const perField = 64
	return min(len(h.bytes)+perField*h.fields, 8*MaxHead)
}

// Scan looks at the bytes that have been added to in. It consumes only the line ends that some clients send after a POST.
func (s *Scanner) Scan(in *Buffer) (Head, Verdict) {
	for s.stray > 0 && in.Len() > 0 {
		if c := in.Bytes()[0]; c == '\r' || c == '\n' {
			in.Consume(1)
			s.stray--
			s.slack -= min(s.slack, 1)
		} else {
			s.stray = 0
		}
	}
	if !s.Begun(in) {
		return Head{}, Incomplete
	}
	b := in.Bytes()
	b = b[:min(len(b), MaxHead)]
	for end := int(s.scanned); ; {
		i := bytes.IndexByte(b[end:], '\n')
		if i < 0 {
			break
		}
		end += i + 1
		s.lines++
		if endsInEmptyLine(b[:end]) {
			fields := int(s.lines) - 2
			s.scanned, s.lines = 0, 0
			return Head{b[:end], fields}, Complete
		}
	}
	s.scanned = int32(len(b))
	if s.lines > 0 && !s.firstLine {
		if refusesFirstLine(b) {
			return Head{}, Malformed
		}
		s.firstLine = true
	}
	if len(b) == MaxHead {
		return Head{}, TooLarge
	}
	return Head{}, Incomplete
}

// Begun reports whether in holds the start of a request, so that the end of the input would be an error.
func (s *Scanner) Begun(in *Buffer) bool { return in.Len() > int(s.slack) }

// endsInEmptyLine takes bytes that end in an LF. Like http.Server, it does not ask for a CR before that.
func endsInEmptyLine(b []byte) bool {
	n := len(b)
	return n >= 2 && b[n-2] == '\n' || n >= 3 && b[n-2] == '\r' && b[n-3] == '\n'
}

func refusesFirstLine(b []byte) bool {
	line := b[:bytes.IndexByte(b, '\n')+1]
	_, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(line), len(line)))
	return !errors.Is(err, io.ErrUnexpectedEOF)
}

package main

import (
	"bytes"
	"math"
)

const (
	maxValue   = 512 << 20
	maxRequest = maxValue + 1<<20
	maxArgs    = 1 << 20
	maxLine    = 64 << 10 // with its ending

	keptArgs = 256 // longer lists of arguments are not kept for the next request
)

// protocolError is a request after which there is no telling where the next one begins.
type protocolError string

func (e protocolError) Error() string { return "Protocol error: " + string(e) }

// requestReader parses requests: arrays of bulk strings ("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n"), or inline ("GET k\r\n").
type requestReader struct {
	in    input
	args  [][]byte
	spans []span // the arguments after args, which lie in the input's buffer
	moved int    // how many bytes of the request have left that buffer
}

// next returns the words of the next request, which may be none. They are valid until the next call, except that one
// of more than smallValue bytes has memory of its own, which the caller may keep.
func (r *requestReader) next() ([][]byte, error) {
	r.in.discard()
	r.moved = 0
	clear(r.args) // or they would keep a buffer alive that has been replaced
	r.spans, r.args = r.spans[:0], r.args[:0]
	if cap(r.args) > keptArgs {
		r.spans, r.args = nil, nil
	}
	first, err := r.in.line()
	if err != nil {
		return nil, err
	}
	if line := r.in.bytes(first); len(line) > 0 && line[0] == '*' {
		err = r.array(line[1:])
	} else {
		err = r.inline(line)
	}
	return r.args, err
}

func (r *requestReader) inline(line []byte) (err error) {
	r.args, err = appendWords(r.args, line)
	for i, word := range r.args {
		if len(word) > smallValue {
			r.args[i] = bytes.Clone(word)
		}
	}
	return err
}

func (r *requestReader) array(length []byte) error {
	n, ok := parseInt(length)
	if !ok || n > maxArgs {
		return protocolError("invalid multibulk length")
	}
	for range n {
		if err := r.bulk(); err != nil {
			return err
		}
		if r.in.used > batchSize {
			r.moveOut()
		}
	}
	r.resolve(r.in.request())
	return nil
}

// resolve turns the spans into arguments that lie in part.
func (r *requestReader) resolve(part []byte) {
	for _, s := range r.spans {
		r.args = append(r.args, part[s.from:s.to])
	}
	r.spans = r.spans[:0]
}

// moveOut copies the arguments so far out of the input's buffer, which therefore never grows with the request.
func (r *requestReader) moveOut() {
	r.resolve(bytes.Clone(r.in.request()[:r.in.used]))
	r.moved += r.in.used
	r.in.discard()
}

// bulk reads one argument.
func (r *requestReader) bulk() error {
	n, err := r.bulkLength()
	if err != nil {
		return err
	}
	inBuffer := n
	if n > smallValue {
		r.moveOut()
		arg, err := r.in.takeLarge(n)
		if err != nil {
			return err
		}
		r.args = append(r.args, arg)
		r.moved += n
		inBuffer = 0
	}
	s, err := r.in.take(inBuffer + len("\r\n"))
	if err != nil {
		return err
	} else if string(r.in.bytes(s)[inBuffer:]) != "\r\n" {
		return protocolError("expected CRLF after a bulk string")
	}
	if n <= smallValue {
		r.spans = append(r.spans, span{s.from, s.from + n})
	}
	return nil
}

func (r *requestReader) bulkLength() (int, error) {
	s, err := r.in.line()
	if err != nil {
		return 0, err
	}
	header := r.in.bytes(s)
	if len(header) == 0 || header[0] != '$' {
		return 0, protocolError("expected '$'")
	}
	n, ok := parseInt(header[1:])
	if !ok || n < 0 || n > maxValue {
		return 0, protocolError("invalid bulk length")
	} else if r.moved+r.in.used+int(n)+len("\r\n") > maxRequest {
		return 0, protocolError("too big request")
	}
	return int(n), nil
}

// parseInt accepts only what strconv.FormatInt gives, as Redis does: no plus sign, leading zero or space.
func parseInt(digits []byte) (int64, bool) {
	sign, limit := int64(1), uint64(math.MaxInt64)
	if len(digits) > 1 && digits[0] == '-' && digits[1] != '0' {
		sign, limit, digits = -1, limit+1, digits[1:]
	}
	if len(digits) == 0 || len(digits) > 19 || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	var n uint64 // has room for any 19 digits
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + uint64(c-'0')
	}
	return sign * int64(n), n <= limit
}

package main

import "math"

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
	spans []span
	args  [][]byte
}

// next returns the words of the next request, which may be none. They are valid until the next call.
func (r *requestReader) next() ([][]byte, error) {
	r.in.discard()
	clear(r.args) // or they would keep a buffer alive that has been replaced
	if r.spans, r.args = r.spans[:0], r.args[:0]; cap(r.args) > keptArgs {
		r.spans, r.args = nil, nil
	}
	first, err := r.in.line()
	if err != nil {
		return nil, err
	}
	if line := r.in.bytes(first); len(line) > 0 && line[0] == '*' {
		err = r.array(line[1:])
	} else {
		r.args, err = appendWords(r.args, line)
	}
	return r.args, err
}

func (r *requestReader) array(length []byte) error {
	n, ok := parseInt(length)
	if !ok || n > maxArgs {
		return protocolError("invalid multibulk length")
	}
	for range n {
		s, err := r.bulk()
		if err != nil {
			return err
		}
		r.spans = append(r.spans, s)
	}
	for _, s := range r.spans {
		r.args = append(r.args, r.in.bytes(s))
	}
	return nil
}

func (r *requestReader) bulk() (span, error) {
	s, err := r.in.line()
	if err != nil {
		return span{}, err
	}
	header := r.in.bytes(s)
	if len(header) == 0 || header[0] != '$' {
		return span{}, protocolError("expected '$'")
	}
	n, ok := parseInt(header[1:])
	if !ok || n < 0 || n > maxValue {
		return span{}, protocolError("invalid bulk length")
	} else if r.in.used+int(n)+len("\r\n") > maxRequest {
		return span{}, protocolError("too big request")
	}
	if s, err = r.in.take(int(n) + len("\r\n")); err != nil {
		return span{}, err
	} else if string(r.in.bytes(s)[n:]) != "\r\n" {
		return span{}, protocolError("expected CRLF after a bulk string")
	}
	return span{s.from, s.from + int(n)}, nil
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

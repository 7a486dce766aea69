package main

import (
	"bytes"
	"io"
)

const (
	firstBuffer = 1 << 10
	batchSize   = 16 << 10 // how much is read, or written, at once when requests are small
	growth      = 8        // how much more room a large argument gets whenever it has filled what it has
)

// input buffers a connection so that the current request, or the current part of a long one, lies in one piece. It grows
// only when bytes have filled it, never because a peer says that they will.
type input struct {
	from  io.Reader
	buf   []byte // what has been read
	start int    // where the current request begins in buf
	used  int    // how much of the request has been taken
}

// span is a part of the current request. Unlike a slice, it stays valid when the buffer moves.
type span struct{ from, to int }

func (in *input) request() []byte { return in.buf[in.start:] }

func (in *input) bytes(s span) []byte { return in.request()[s.from:s.to] }

// discard drops what has been taken, so that the next request or part begins.
func (in *input) discard() { in.start, in.used = in.start+in.used, 0 }

// take waits for the next n bytes.
func (in *input) take(n int) (span, error) {
	s := span{in.used, in.used + n}
	for len(in.request()) < s.to {
		if err := in.fill(); err != nil {
			return span{}, err
		}
	}
	in.used = s.to
	return s, nil
}

// takeLarge waits for the next n bytes, and returns them in memory of their own. It discards what was taken before.
func (in *input) takeLarge(n int) ([]byte, error) {
	in.discard()
	buffered := in.request()[:min(n, len(in.request()))]
	in.start += len(buffered)
	taken := bytes.Clone(buffered)
	for len(taken) < n {
		// The sizes are counted down from n, so that all the smaller ones add up to a seventh of it.
		size := n
		for size > growth*max(len(taken), batchSize) {
			size = (size + growth - 1) / growth
		}
		larger := make([]byte, size)
		if _, err := io.ReadFull(in.from, larger[copy(larger, taken):]); err != nil {
			return nil, err
		}
		taken = larger
	}
	return taken, nil
}

// line waits for the next line, and returns it without its LF or CRLF.
func (in *input) line() (span, error) {
	for searched := in.used; ; {
		window := in.request()[:min(len(in.request()), in.used+maxLine)]
		if i := bytes.IndexByte(window[searched:], '\n'); i >= 0 {
			s := span{in.used, searched + i}
			in.used = s.to + 1
			if s.to > s.from && window[s.to-1] == '\r' {
				s.to--
			}
			return s, nil
		}
		searched = len(window)
		if searched == in.used+maxLine {
			return span{}, protocolError("too big inline request")
		}
		if err := in.fill(); err != nil {
			return span{}, err
		}
	}
}

// fill makes room, and reads once.
func (in *input) fill() error {
	pending, size := in.request(), cap(in.buf)
	switch {
	case len(pending) == size: // one request has filled it
		size = max(2*size, firstBuffer)
	case len(in.buf) == size && size < batchSize: // a batch has
		size *= 2
	case size > 2*batchSize && len(pending) < batchSize: // a large request is over
		size = batchSize
	}
	if size != cap(in.buf) {
		in.buf = append(make([]byte, 0, size), pending...)
	} else if in.start > 0 {
		in.buf = append(in.buf[:0], pending...)
	}
	in.start = 0
	n, err := in.from.Read(in.buf[len(in.buf):size])
	in.buf = in.buf[:len(in.buf)+n]
	if n > 0 {
		return nil // an error will come again
	}
	return err
}

package http1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/textproto"
	"strconv"
)

// These limits are http.Server's.
const (
	maxLine     = 4 << 10  // for a chunk's size with its extensions, and for all the trailers together
	maxOverhead = 16 << 10 // for the bytes of framing that data has not made up for
	// MaxDiscard is how much of a body that its handler has left is worth reading, to keep the connection.
	MaxDiscard = 256 << 10
)

var (
	errMalformedChunk = errors.New("http: malformed chunked encoding")
	errChunkOverhead  = errors.New("http: chunked encoding has too much besides data")
	errLongTrailer    = errors.New("http: the trailer of a chunked body is too long")
)

// position is what comes next in a body.
type position uint8

const (
	atEnd position = iota
	atData
	atChunkEnd
	atChunkSize
	atTrailer
)

// Body decodes the body of a request. The zero value has ended.
//
// It does not use httputil.NewChunkedReader, which keeps the first error of its source for good. A read that a timeout has
// interrupted must leave the body as it was.
type Body struct {
	request  *http.Request // nil unless the body is chunked
	left     uint64        // of the whole, or of the chunk
	err      error
	overhead int32
	next     position
}

// Init makes b the body of r.
func (b *Body) Init(r *http.Request) {
	switch {
	case r.ContentLength > 0:
		b.left, b.next = uint64(r.ContentLength), atData
	case r.ContentLength < 0:
		b.request, b.next = r, atChunkSize
	}
}

// Ended reports whether all of the body has been consumed.
func (b *Body) Ended() bool { return b.next == atEnd }

// Left returns how many bytes are still to come, or -1 if the body is chunked.
func (b *Body) Left() int64 {
	if b.request != nil {
		return -1
	}
	return int64(b.left)
}

// Read decodes from in to p. It returns io.EOF with the last bytes, and 0 and nil if in needs more. At the end of a chunked
// body it sets the request's Trailer.
func (b *Body) Read(in *Buffer, p []byte) (int, error) { return b.decode(in, p, len(p)) }

// Discard is Read for at most limit bytes that nobody wants.
func (b *Body) Discard(in *Buffer, limit int) (int, error) { return b.decode(in, nil, limit) }

func (b *Body) decode(in *Buffer, p []byte, limit int) (n int, _ error) {
	for moved := true; moved && b.err == nil; {
		switch b.next {
		case atEnd:
			return n, io.EOF
		case atData:
			size := int(min(b.left, uint64(min(in.Len(), limit-n))))
			if p != nil {
				copy(p[n:], in.Bytes()[:size])
			}
			b.consumeData(in, size)
			n += size
			moved = size > 0
		case atChunkEnd:
			moved = b.endChunk(in)
		case atChunkSize:
			moved = b.beginChunk(in)
		case atTrailer:
			moved = b.readTrailer(in)
		}
	}
	return n, b.err
}

func (b *Body) consumeData(in *Buffer, size int) {
	in.Consume(size)
	b.left -= uint64(size)
	switch {
	case b.left > 0:
	case b.request == nil:
		b.next = atEnd
	default:
		b.next = atChunkEnd
	}
}

func (b *Body) endChunk(in *Buffer) (moved bool) {
	if in.Len() < len(crlf) {
		return false
	}
	if !bytes.HasPrefix(in.Bytes(), []byte(crlf)) {
		b.err = errMalformedChunk
		return false
	}
	in.Consume(len(crlf))
	b.next = atChunkSize
	return true
}

func (b *Body) beginChunk(in *Buffer) (moved bool) {
	line, _, found := bytes.Cut(in.Bytes()[:min(in.Len(), maxLine)], []byte("\n"))
	if !found {
		if in.Len() >= maxLine {
			b.err = http.ErrLineTooLong
		}
		return false
	}
	size, ok := parseChunkSize(line)
	if !ok {
		b.err = errMalformedChunk
		return false
	}
	// Each chunk may have 16 bytes of framing, and twice its size on top of that.
	length := len(line) + 1
	b.overhead = max(b.overhead+int32(length)-16-2*int32(min(size, maxOverhead)), 0)
	if b.overhead > maxOverhead {
		b.err = errChunkOverhead
		return false
	}
	in.Consume(length)
	b.left, b.next = size, atData
	if size == 0 {
		b.next = atTrailer
	}
	return true
}

// parseChunkSize takes a line without its LF. It ignores extensions, but no CR may hide in one.
func parseChunkSize(line []byte) (size uint64, ok bool) {
	line, rest, found := bytes.Cut(line, []byte("\r"))
	digits, _, _ := bytes.Cut(bytes.TrimRight(line, " \t"), []byte(";"))
	if !found || len(rest) > 0 || len(digits) > 16 {
		return 0, false
	}
	size, err := strconv.ParseUint(string(digits), 16, 64)
	return size, err == nil
}

func (b *Body) readTrailer(in *Buffer) (moved bool) {
	text := in.Bytes()[:min(in.Len(), maxLine)]
	if bytes.HasPrefix(text, []byte(crlf)) {
		in.Consume(len(crlf))
		b.next = atEnd
		return true
	}
	if !bytes.Contains(text, []byte(crlf+crlf)) {
		if len(text) == maxLine {
			b.err = errLongTrailer
		}
		return false
	}
	source := bytes.NewReader(text)
	lines := bufio.NewReaderSize(source, len(text))
	fields, err := textproto.NewReader(lines).ReadMIMEHeader()
	if err != nil {
		b.err = err
		return false
	}
	in.Consume(len(text) - source.Len() - lines.Buffered())
	if b.request.Trailer == nil {
		b.request.Trailer = http.Header{}
	}
	maps.Copy(b.request.Trailer, fields)
	b.next = atEnd
	return true
}

package main

import (
	"io"
	"strconv"
	"strings"
)

// replyWriter encodes replies and collects them into batches. Any method may suspend the task while the client is
// behind, which bounds what the client can make the server hold. After a failure it sends nothing more.
type replyWriter struct {
	to  io.Writer
	buf []byte
	err error
}

func (w *replyWriter) status(text string) {
	w.buf = append(append(w.buf, '+'), text...)
	w.finish()
}

// oneLine keeps a client's words, quoted in an error, from passing for a further reply.
var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (w *replyWriter) fail(text string) {
	w.buf = append(append(w.buf, "-ERR "...), oneLine.Replace(text)...)
	w.finish()
}

func (w *replyWriter) integer(n int64) {
	w.buf = strconv.AppendInt(append(w.buf, ':'), n, 10)
	w.finish()
}

func (w *replyWriter) null() {
	w.buf = append(w.buf, "$-1"...)
	w.finish()
}

// bulk copies a value of up to smallValue bytes before it can suspend. It sends a larger one from where it lies.
func (w *replyWriter) bulk(value []byte) {
	w.buf = append(strconv.AppendInt(append(w.buf, '$'), int64(len(value)), 10), "\r\n"...)
	if len(value) <= smallValue {
		w.buf = append(w.buf, value...)
	} else if w.flush() == nil {
		_, w.err = w.to.Write(value)
	}
	w.finish()
}

func (w *replyWriter) finish() {
	w.buf = append(w.buf, "\r\n"...)
	if len(w.buf) >= batchSize {
		_ = w.flush() // stays in w.err
	}
}

func (w *replyWriter) flush() error {
	if len(w.buf) > 0 && w.err == nil {
		_, w.err = w.to.Write(w.buf)
	}
	w.buf = w.buf[:0]
	return w.err
}

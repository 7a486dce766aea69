package inspect

import (
	"bytes"

	"github.com/aio/aio/internal/callsite"
)

var switchFrame = []byte("iter.Pull[")

// stackTidier takes out of the runtime's stack traces what tells the reader nothing, and what would make tasks at the
// same place differ: the goroutine's number and creator, aio's internal frames, arguments and offsets.
type stackTidier struct {
	seen map[string]string // so that equal stacks share their memory
	buf  []byte
}

func (s *stackTidier) tidy(raw []byte) string {
	if !bytes.HasPrefix(raw, []byte("goroutine ")) {
		return string(raw) // nothing, or the reason why
	}
	_, frames, _ := bytes.Cut(raw, []byte("\n"))
	frames, _, _ = bytes.Cut(frames, []byte("\ncreated by "))
	s.buf = s.buf[:0]
	hidden := false
	for line := range bytes.SplitSeq(frames, []byte("\n")) {
		tail := " +0x"
		if !bytes.HasPrefix(line, []byte("\t")) {
			tail, hidden = "(", callsite.IsInternal(line) || bytes.HasPrefix(line, switchFrame)
		}
		if hidden {
			continue
		}
		if end := bytes.LastIndex(line, []byte(tail)); end >= 0 {
			line = line[:end]
		}
		s.buf = append(append(s.buf, line...), '\n')
	}
	stack, ok := s.seen[string(s.buf)]
	if !ok {
		stack = string(s.buf)
		s.seen[stack] = stack
	}
	return stack
}

package inspect

import (
	"bytes"

	"github.com/aio/aio/internal/debug/callsite"
)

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
	s.buf = s.buf[:0]
	for f := range callsite.Frames(raw) {
		if f.Creator() {
			break
		}
		if f.Internal() {
			continue
		}
		s.buf = append(append(s.buf, f.Function...), '\n')
		if f.Place != nil {
			s.buf = append(append(append(s.buf, '\t'), f.Place...), '\n')
		}
	}
	stack, ok := s.seen[string(s.buf)]
	if !ok {
		stack = string(s.buf)
		s.seen[stack] = stack
	}
	return stack
}

package web

import (
	"net/http"
	"sync"
)

// scratch is the memory of a request that its handler never sees, so the next request can use it again. That saves a quarter
// of the bytes that running a handler as a task would allocate.
type scratch struct {
	done     chan struct{} // It gets one value, when the handler has returned.
	buffer   []byte        // what the handler has written and net/http has not been given
	snapshot []field       // the handler's header, as it was when the response began
}

type field struct {
	key    string
	values []string
}

// scratchPool belongs to one Handler, since a channel that is made in a synctest bubble must stay there.
type scratchPool struct{ pool sync.Pool }

func (p *scratchPool) get() *scratch {
	if s, ok := p.pool.Get().(*scratch); ok {
		return s
	}
	return &scratch{done: make(chan struct{}, 1)}
}

// put takes a scratch whose channel is empty.
func (p *scratchPool) put(s *scratch) {
	clear(s.snapshot)
	s.buffer, s.snapshot = s.buffer[:0], s.snapshot[:0]
	p.pool.Put(s)
}

// takeSnapshot copies header. The values get new memory, since the real header will keep them.
func (s *scratch) takeSnapshot(header http.Header) {
	total := 0
	for key, values := range header {
		s.snapshot = append(s.snapshot, field{key, values})
		total += len(values)
	}
	copies := make([]string, total)
	for i, f := range s.snapshot {
		if f.values != nil {
			n := copy(copies, f.values)
			s.snapshot[i].values, copies = copies[:n:n], copies[n:]
		}
	}
}

// inSnapshot returns the values that the snapshot has for key.
func (s *scratch) inSnapshot(key string) []string {
	for _, f := range s.snapshot {
		if f.key == key {
			return f.values
		}
	}
	return nil
}

package asynctest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aio/aio/internal/debug/callsite"
)

// coverage is what async.Sometimes has been told, in all runs of a program. Any goroutine may use it.
type coverage struct {
	mu     sync.Mutex
	byName map[string]*condition
}

type condition struct {
	site  *callsite.Site // of the first call
	calls int
	met   bool
}

// Sometimes notes a call of async.Sometimes.
func (c *coverage) Sometimes(name string, cond bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*condition{}
	}
	known := c.byName[name]
	if known == nil {
		known = &condition{site: callsite.Here()}
		c.byName[name] = known
	}
	known.calls++
	known.met = known.met || cond
}

// unmet returns a line for each condition that was never true, each beginning with a line break.
func (c *coverage) unmet() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		if known := c.byName[name]; !known.met {
			fmt.Fprintf(&b, "\n  %q%s, in %d calls", name, known.site.At(), known.calls)
		}
	}
	return b.String()
}

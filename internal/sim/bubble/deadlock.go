package bubble

import (
	"fmt"
	"strings"

	"github.com/aio/aio/loopimpl"
)

// This file reports waits for mutexes that will never end. Only aiotest's runtime counts such a wait as blocked, so only
// there can a run come to rest with one.

func (g goroutine) blockedOnMutex() bool { return g.durable() && g.waitsForMutex() }

// mutexDeadlock returns the failure of a run that has come to rest, or nil if no goroutine waits for a mutex.
func (all goroutines) mutexDeadlock() error {
	var lines []string
	alike := map[string]int{}
	for _, g := range all.filter(goroutine.blockedOnMutex) {
		line := strings.TrimSuffix(g.state, " (durable)") + g.at()
		if alike[line]++; alike[line] == 1 {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	var list strings.Builder
	for _, line := range lines[:min(len(lines), maxStacks)] {
		who := "a goroutine waits"
		if alike[line] > 1 {
			who = fmt.Sprintf("%d goroutines wait", alike[line])
		}
		fmt.Fprintf(&list, "\n  %s in %s", who, line)
	}
	return fmt.Errorf("%w: these wait for a mutex that nothing is going to unlock:%s\n"+
		"Lock mutexes in one order, unlock them on every path, and do not wait for another goroutine while holding one",
		loopimpl.ErrDeadlock, &list)
}

// abandonDeadlock gives the run up if a goroutine waits for a mutex, and reports whether one does.
func (b *Bubble) abandonDeadlock(all goroutines) bool {
	failure := all.mutexDeadlock()
	if failure != nil {
		b.abandon(failure, all.withFirst(all.filter(goroutine.blockedOnMutex)).format())
	}
	return failure != nil
}

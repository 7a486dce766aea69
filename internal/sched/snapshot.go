package sched

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/turn"
)

// patience is how long a survey waits for the loop.
const patience = 100 * time.Millisecond

// Detail is how much a survey collects. Each level includes those before it.
type Detail int

// The levels of detail.
const (
	CountsOnly Detail = iota
	WithTasks
	WithStacks
)

// Counts is a loop's counters, as package inspect documents them.
type Counts struct {
	Tasks, Ready, Timers, Descriptors, PoolQueue int
	Turns, Stalls                                uint64
}

// Survey is a loop at one moment. Those who asked at the same time share one, so it is read-only.
type Survey struct {
	Counts          Counts
	Partial, Closed bool
	records         []record // by rising id
	now             time.Duration
	dump            dump
	heldBy          []byte // the running stack, if Partial
}

// record is what may change about a task. The rest is fixed once it is admitted, and is read off the loop.
type record struct {
	task      *Task // nil for a plain callback
	runner    any   // the receiver of its outermost frame
	op        string
	site      *Site
	queue     *WaitList // only ever compared
	state     State
	cancelled bool
}

// surveys lets all who wait for a loop share one visit, so that a stalled loop is owed one however often it is asked.
type surveys struct {
	mu   sync.Mutex
	next *request // nil once the loop has begun to answer it
	last Counts

	holderMu sync.Mutex // held while the world is stopped for holder
	holder   holder
}

type request struct {
	loop    *Loop
	waiting [WithStacks + 1]int // by detail, under surveys.mu
	done    chan struct{}
	answer  *Survey
}

// holder is what was last found to hold the loop.
type holder struct {
	fiber *Fiber
	id    uint64
	stack []byte
	at    time.Time
}

// Survey describes l, from any goroutine. A task of another loop is suspended meanwhile.
func (l *Loop) Survey(ctx context.Context, op string, detail Detail) (s *Survey, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if l.Held() {
		return l.survey(detail), nil
	}
	err = l.Caller().Block(ctx, op, func(cancel <-chan struct{}) bool {
		s = l.ask(detail, cancel)
		return s != nil
	})
	return s, err
}

// Count is Survey for the counters alone. It never switches tasks.
func (l *Loop) Count() *Survey {
	if l.Held() {
		return l.survey(CountsOnly)
	}
	return l.ask(CountsOnly, nil)
}

// ask has the loop make a survey, or else makes a partial one. It returns nil if cancel is closed first.
func (l *Loop) ask(detail Detail, cancel <-chan struct{}) *Survey {
	began, r := time.Now(), l.joinRequest(detail)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-r.done:
		return r.answer
	case <-cancel:
		r.leave(detail)
		return nil
	case <-timer.C:
	}
	if r.leave(detail) {
		return l.partialSurvey(detail, began)
	}
	<-r.done // the loop is at it, and runs none of the user's code until it has finished
	return r.answer
}

func (l *Loop) joinRequest(detail Detail) *request {
	s := &l.watchdog.surveys
	s.mu.Lock()
	first := s.next == nil
	if first {
		s.next = &request{loop: l, done: make(chan struct{})}
	}
	r := s.next
	r.waiting[detail]++
	s.mu.Unlock()
	if first {
		l.visit(r)
	}
	return r
}

// leave reports false if the loop has already begun to answer.
func (r *request) leave(detail Detail) bool {
	s := &r.loop.watchdog.surveys
	s.mu.Lock()
	defer s.mu.Unlock()
	r.waiting[detail]--
	return s.next == r
}

// Run answers r between two steps, in as much detail as anybody still waits for.
func (r *request) Run() {
	l, detail := r.loop, WithStacks
	s := &l.watchdog.surveys
	s.mu.Lock()
	for s.next = nil; detail > CountsOnly && r.waiting[detail] == 0; {
		detail--
	}
	s.mu.Unlock()
	l.current.Store(nil) // or the watchdog would blame the last step for the time that this takes
	r.answer = l.survey(detail)
	close(r.done)
}

// survey runs on the loop, so it only copies.
func (l *Loop) survey(detail Detail) *Survey {
	c := Counts{Tasks: l.census.tasks, Turns: l.census.turns}
	if core, _ := l.impl.Capability(turn.Key{}).(*turn.Core); core != nil {
		if c.Ready, c.Timers = core.Ready(), core.Timers(); core.Descriptors != nil {
			c.Descriptors = core.Descriptors()
		}
	}
	l.watchdog.surveys.mu.Lock()
	l.watchdog.surveys.last = c
	l.watchdog.surveys.mu.Unlock()
	s := l.newSurvey(c)
	if detail >= WithTasks {
		s.records = make([]record, 0, c.Tasks)
		running := l.Running()
		for t := range l.Tasks() {
			s.records = append(s.records, t.record(running))
		}
	}
	if detail == WithStacks {
		s.dump = takeDump(maxDumped)
	}
	return s
}

// newSurvey adds to c what any goroutine can read.
func (l *Loop) newSurvey(c Counts) *Survey {
	c.PoolQueue, c.Stalls = l.cfg.Pool.Queued(), l.watchdog.stalls.Load()
	return &Survey{Counts: c, Closed: l.IsClosed(), now: l.Elapsed()}
}

func (t *Task) record(running *Fiber) record {
	r := record{task: t, cancelled: t.scope.Ended()}
	switch f := t.fiber; {
	case t.kind == jobTask:
		if t.cell.state.Load() != pending {
			r.state, r.runner = Running, t.body
		}
	case f == nil:
	case f == running:
		r.state, r.runner = Running, f
	default:
		r.state, r.runner, r.op, r.site, r.queue = Suspended, f, f.op, f.site, f.queue
	}
	return r
}

// partialSurvey describes a loop that has not answered since began.
func (l *Loop) partialSurvey(detail Detail, began time.Time) *Survey {
	all := &l.watchdog.surveys
	all.mu.Lock()
	last := all.last
	all.mu.Unlock()
	s := l.newSurvey(last)
	if s.Partial = true; detail == CountsOnly {
		return s
	}
	all.holderMu.Lock()
	defer all.holderMu.Unlock()
	f := l.current.Load()
	if f == nil {
		return s
	}
	r := record{task: f.Task(), state: Running}
	var id uint64
	if r.task != nil {
		id = r.task.id
	} else if f != &l.inCallback {
		return s // its task has just ended
	}
	// Requests that overlap share one pause of the world.
	if h := all.holder; h.fiber != f || h.id != id || h.at.Before(began) {
		all.holder = holder{f, id, f.stack(), time.Now()}
	}
	s.records, s.heldBy = []record{r}, all.holder.stack
	return s
}

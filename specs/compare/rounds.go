package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/aio/aio/specs/internal/speed"
)

// A subject is one side of a comparison. Rows that share it share its measurements.
type subject struct {
	name    string
	prepare func() error // may be nil
	measure func() (reading, error)
	missing bool

	times, p99s []float64 // by round
}

// A reading is in nanoseconds. Only servers have a latency.
type reading struct{ perOperation, p99 float64 }

// errMissing is what prepare gives for a peer that cannot run here.
var errMissing = errors.New("skipped")

// A row sets aio against the fastest of its peers.
type row struct {
	name, work string
	target     float64 // the most that the ratio may be; zero for none
	ours       *subject
	peers      []*subject
}

func versus(name, work string, target float64, ours *subject, peers ...*subject) row {
	return row{name, work, target, ours, peers}
}

// measure runs the chosen rows and returns them. Each round measures every subject once, and every other round does so
// backwards, so that a machine which drifts favours neither side.
func measure(all []row) ([]row, error) {
	rows, subjects, err := choose(all)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	for round := range *rounds {
		note("round %d of %d", round+1, *rounds)
		for _, s := range subjects {
			r, err := s.measure()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			s.times = append(s.times, r.perOperation)
			if r.p99 > 0 {
				s.p99s = append(s.p99s, r.p99)
			}
		}
		slices.Reverse(subjects)
	}
	return rows, nil
}

// choose returns the rows that match -only and can run here, and their subjects, prepared.
func choose(all []row) (rows []row, subjects []*subject, err error) {
	missing := func(s *subject) bool {
		if err != nil || s.missing || slices.Contains(subjects, s) {
			return s.missing
		}
		if s.prepare != nil {
			err = s.prepare()
			if errors.Is(err, errMissing) {
				note("%s: %v", s.name, err)
				s.missing, err = true, nil
				return true
			}
		}
		subjects = append(subjects, s)
		return false
	}
	for _, r := range all {
		if !only.MatchString(r.name) {
			continue
		}
		r.peers = slices.DeleteFunc(r.peers, missing)
		if len(r.peers) > 0 && !missing(r.ours) {
			rows = append(rows, r)
		}
	}
	return rows, subjects, err
}

// inProcess returns a subject that does as much of work as takes -time.
func inProcess(name string, work speed.Work) *subject {
	n := 1
	return &subject{
		name: name,
		prepare: func() error {
			took := timed(work, n)
			for ; took < *sample/4; took = timed(work, n) {
				n *= 3
			}
			n = max(1, int(float64(n)*float64(*sample)/float64(took)))
			return nil
		},
		measure: func() (reading, error) { return reading{perOperation: float64(timed(work, n)) / float64(n)}, nil },
	}
}

func timed(work speed.Work, n int) time.Duration {
	s := stopwatch{gcPercent: debug.SetGCPercent(-1)}
	defer debug.SetGCPercent(s.gcPercent)
	work(&s, n)
	return s.total
}

// stopwatch is a speed.Timer. It collects before it starts, so that nobody pays for another's garbage. While it is
// stopped the collector is off, which would otherwise scan a crowd's stacks again and again during set-up.
type stopwatch struct {
	gcPercent int
	since     time.Time
	total     time.Duration
}

func (s *stopwatch) StartTimer() {
	runtime.GC()
	debug.SetGCPercent(s.gcPercent)
	s.since = time.Now()
}

func (s *stopwatch) StopTimer() {
	if !s.since.IsZero() {
		s.total, s.since = s.total+time.Since(s.since), time.Time{}
		debug.SetGCPercent(-1)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

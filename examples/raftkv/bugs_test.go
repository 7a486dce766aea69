package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aio/aio/examples/raftkv/internal/node"
)

// recorder keeps the report of a failure, where a test would fail.
type recorder struct {
	*testing.T
	report string
}

func (r *recorder) Fatalf(format string, args ...any) { r.report = fmt.Sprintf(format, args...) }

func TestPlantedBugsAreFound(t *testing.T) {
	if *bug != "" {
		t.Skip("-bug shows the report of one")
	}
	for planted, symptom := range map[node.Bug]string{
		node.StaleRead: "the history is not linearizable",
		node.NoSync:    "Was the raft log corrupted, truncated, or lost?",
	} {
		t.Run(string(planted), func(t *testing.T) {
			r := &recorder{T: t}
			explore(t, r, planted)
			if !strings.Contains(r.report, symptom) {
				t.Fatalf("the report does not say %q:\n%s", symptom, r.report)
			}
		})
	}
}

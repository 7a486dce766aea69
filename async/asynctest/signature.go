package asynctest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aio/aio/loopimpl"
)

var (
	// incidental matches what never tells two bugs apart: the lines that only some runs record, addresses, the numbers of
	// tasks and goroutines, and times.
	incidental = regexp.MustCompile(`(?m) at .+\.go:\d+$|0x[0-9a-f]+|(#|goroutine )\d+|\d\d:\d\d:\d\d(\.\d+)?|-?\b(\d[\d.]*(ns|µs|ms|s|m|h))+\b`)
	number     = regexp.MustCompile(`-?\d+(\.\d+)?`)
)

// signature is what is compared of a failure.
type signature struct {
	words   string // its distinct lines without their numbers, sorted
	numbers map[field]string
}

// field is the place of a number in a failure.
type field struct {
	line string // without its numbers
	n    int
}

func (r *run) signature() signature {
	text := fmt.Sprint(r.failure)
	if errors.Is(r.failure, errMaxSteps) {
		text = errMaxSteps.Error() // Where the limit finds each task is chance.
	}
	var where string
	if p, ok := errors.AsType[*loopimpl.PanicError](r.failure); ok {
		text, where = fmt.Sprintf("panic: %v", p.Value), r.panicSite.At()
	}
	if a := assertionOf(r); a != nil {
		where = fmt.Sprint(a.File, a.Line)
		// A report has the message of the shrunk run, so values are free to change. But one line may check for many errors.
		if !strings.Contains(text, "got an error:") && !strings.Contains(text, "Unexpected error:") {
			text = ""
		}
	}
	if told, ok := errors.AsType[*toldFailure](r.failure); ok {
		text, where = "", told.place
	}
	lines := strings.Split(incidental.ReplaceAllString(text, ""), "\n")
	slices.Sort(lines)
	numbers, words := map[field]string{}, map[string]bool{}
	for _, line := range slices.Compact(lines) {
		bare := number.ReplaceAllString(line, "0")
		words[bare] = true
		for n, value := range number.FindAllString(line, -1) {
			numbers[field{bare, n}] += value + " "
		}
	}
	return signature{strings.Join(slices.Sorted(maps.Keys(words)), "\n") + where, numbers}
}

// amountAfter is how many values a number must have been seen with to count as an amount.
const amountAfter = 3

// bug tells whether a run shows the same bug as the first.
//
// A number in a failure may name the bug, as in "check 2 failed", or be an amount that shifts with every departure, as in
// "entry 514 is lost". So each number must stay as it was, until the runs have shown it to vary freely.
type bug struct {
	first   signature
	seen    map[field]map[string]bool // the values that each field has had, up to amountAfter of them
	amounts int                       // how many fields have turned out to be amounts
}

func bugOf(r *run) *bug {
	b := &bug{first: r.signature(), seen: map[field]map[string]bool{}}
	for f, value := range b.first.numbers {
		b.seen[f] = map[string]bool{value: true}
	}
	return b
}

// resembles reports whether r has failed in the same words.
func (b *bug) resembles(r *run) bool {
	return r.failure != nil && !r.direct && r.signature().words == b.first.words
}

// shownBy reports whether r has failed in the same words and, amounts apart, with the same numbers.
func (b *bug) shownBy(r *run) bool {
	if !b.resembles(r) {
		return false
	}
	same := true
	for f, value := range r.signature().numbers {
		if seen := b.seen[f]; len(seen) < amountAfter {
			seen[value] = true
			if len(seen) == amountAfter {
				b.amounts++
			} else if value != b.first.numbers[f] {
				same = false
			}
		}
	}
	return same
}

package inspect

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/runner"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/tree.js
	treeJS string
	//go:embed page/table.js
	tableJS string
	//go:embed page/overview.js
	overviewJS string
	//go:embed page/live.js
	liveJS string
)

// The page waits for these between two requests: about a hundred times what each costs the program.
const (
	minInterval      = time.Second
	waitPerTask      = 100 * time.Microsecond
	waitPerRow       = 200 * time.Microsecond
	waitPerGoroutine = 2 * time.Millisecond // with stacks
)

// meterGrace is how long the loop's busy time is still measured after the page's next request was due.
const meterGrace = 10 * time.Second

// pageData is what the page's script draws. The first travels inside the page, so a saved copy still works. Its times
// are in milliseconds.
type pageData struct {
	Taken    int64 `json:"taken"`
	Interval int64 `json:"interval"` // until the next request
	Stacks   bool  `json:"stacks"`
	loopData
	Started []*loopData `json:"started"` // in reading order
}

type loopData struct {
	Key       string  `json:"key"` // It tells the loop from the others in every reply.
	Heading   string  `json:"heading"`
	Closed    bool    `json:"closed"`
	Debugging bool    `json:"debugging"`
	Stalled   bool    `json:"stalled"` // The first of Stalls still holds the loop.
	Stalls    []stall `json:"stalls"`
	Usage     usage   `json:"usage"`
	Counts    Counts  `json:"counts"`
	Rows      []row   `json:"rows"`

	loop *runner.Loop
}

type stall struct {
	ID    uint64 `json:"id"`
	Name  string `json:"name"`
	Began int64  `json:"began"`
	Held  int64  `json:"held"`
	Line  string `json:"line"`
	Stack string `json:"stack"`
}

// usage is a watchdog.Usage. It holds totals, so any number of pages can each work out the share since their last reply.
type usage struct {
	Since   int64   `json:"since"`
	Elapsed float64 `json:"elapsed"`
	Busy    float64 `json:"busy"`
}

func stallsOf(t *Tree) []stall {
	stalls, stacks := []stall{}, stackTidier{seen: map[string]string{}}
	for _, s := range t.stalls {
		stalls = append(stalls, stall{
			ID: s.ID, Name: shorten(s.Name), Began: s.Began.UnixMilli(), Held: s.Held.Milliseconds(),
			Line: callsite.LineIn(s.Stack), Stack: stacks.tidy(s.Stack),
		})
	}
	return stalls
}

// appendLoops appends the data of l, whose tree is t, and of the loops under it that are still open.
func appendLoops(all []*loopData, l *runner.Loop, t *Tree, key, heading string) []*loopData {
	all = append(all, &loopData{
		Key: key, Heading: heading, Closed: t.Closed, Debugging: t.debugging, Stalled: t.held > 0, Stalls: stallsOf(t),
		Counts: t.Counts, Rows: t.rows(), loop: l,
	})
	open := map[int]*runner.Loop{}
	for _, child := range l.Children() {
		open[child.Number()] = child
	}
	for _, started := range t.Loops {
		if child := open[started.Number]; child != nil {
			all = appendLoops(all, child, started, fmt.Sprint(key, "/", started.Number), started.headingUnder(heading))
		}
	}
	return all
}

func newPageData(l *async.Loop, t *Tree, stacks bool) pageData {
	loops := appendLoops(nil, opaque.Open(l), t, "", "")
	var interval time.Duration
	for _, data := range loops {
		interval += time.Duration(data.Counts.Tasks)*waitPerTask + time.Duration(len(data.Rows))*waitPerRow
		if stacks {
			interval += time.Duration(runtime.NumGoroutine()) * waitPerGoroutine
		}
	}
	interval = max(interval, minInterval).Round(time.Second)
	for _, data := range loops {
		used := data.loop.Core().Watchdog().Measure(interval + meterGrace)
		data.Usage = usage{Since: used.Since.UnixMilli(), Elapsed: used.Elapsed.Seconds() * 1000, Busy: used.Busy.Seconds() * 1000}
	}
	return pageData{
		Taken: time.Now().UnixMilli(), Interval: interval.Milliseconds(), Stacks: stacks, loopData: *loops[0], Started: loops[1:],
	}
}

// servePage does without html/template, whose use of reflection keeps the linker from dropping any unused method of
// the program. The only text that varies is JSON, in which the encoder escapes "<".
func servePage(w http.ResponseWriter, data pageData) {
	script := treeJS + tableJS + overviewJS + liveJS
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; connect-src 'self'; img-src data:; style-src %s; script-src %s", digest(pageCSS), digest(script)))
	head, tail, _ := strings.Cut(strings.NewReplacer("{{css}}", pageCSS, "{{js}}", script).Replace(pageHTML), "{{data}}")
	// These fail only if the client has left.
	_, _ = io.WriteString(w, head)
	_ = json.NewEncoder(w).Encode(data)
	_, _ = io.WriteString(w, tail)
}

// digest names an inline script or style in a content security policy. A browser hashes it after it has turned the
// line ends of a Windows checkout into line feeds.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

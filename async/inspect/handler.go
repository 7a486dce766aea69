package inspect

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/aio/aio/async"
)

// Handler serves the tasks and counters of l, and of the loops that l has started. It opens no port and ignores the
// request's path, so mount it anywhere. With a final slash in the pattern, it is found both with that and without:
//
//	http.Handle("/debug/aio/", inspect.Handler(l))
//
// The query chooses what it serves:
//
//	(nothing)        a page that follows the loop, with a tree that folds, groups and filters
//	format=text      Tree.String
//	format=json      the Tree
//	format=counters  l's own Counts, as JSON
//	stacks=1         with any of the first three, a tree from SnapshotWithStacks
//
// The page loads nothing else, so a saved copy still folds and filters. It asks once a second, and less often as the program
// grows: every 10 s for 100,000 tasks, and with stacks 2 s later for each 1,000 goroutines and each loop. A paused or hidden
// tab asks nothing. It keeps the rest of its query, such as a token that a middleware checks.
//
// The page's charts start when it opens. It calls a loop busy if that ran tasks and callbacks for 80% of the time between
// two refreshes. It lists the last ten stalls that the watchdog reported or that kept a snapshot waiting. With several
// loops, its counters are their sums, and its busy chart follows the busiest.
//
// Like net/http/pprof it shows a program's insides and lets a client slow it down, so keep it off public addresses.
// It panics if l is nil.
func Handler(l *async.Loop) http.Handler {
	if l == nil {
		panic(nilLoop("inspect.Handler"))
	}
	return handler{l}
}

type handler struct{ loop *async.Loop }

// treeFormats are the formats that need a snapshot. The page's script asks for "page", which is no stable interface.
var treeFormats = []string{"", "page", "text", "json"}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	query := r.URL.Query()
	format := query.Get("format")
	stacks, err := strconv.ParseBool(cmp.Or(query.Get("stacks"), "0"))
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "inspect.Handler: it only reads; use GET", http.StatusMethodNotAllowed)
	case err != nil:
		http.Error(w, "inspect.Handler: bad value for stacks; use stacks=1 or stacks=0", http.StatusBadRequest)
	case format == "counters":
		serveJSON(w, Counters(h.loop))
	case !slices.Contains(treeFormats, format):
		http.Error(w, "inspect.Handler: unknown format; use text, json or counters", http.StatusBadRequest)
	default:
		h.serveTree(w, r, format, stacks)
	}
}

func (h handler) serveTree(w http.ResponseWriter, r *http.Request, format string, stacks bool) {
	take := Snapshot
	if stacks {
		take = SnapshotWithStacks
	}
	tree, err := take(r.Context(), h.loop)
	switch {
	case err != nil:
		http.Error(w, "inspect.Handler: "+err.Error(), http.StatusServiceUnavailable)
	case format == "text":
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, tree.String()) // it fails only if the client has left
	case format == "json":
		serveJSON(w, tree)
	case format == "page":
		serveJSON(w, newPageData(h.loop, tree, stacks))
	default:
		servePage(w, newPageData(h.loop, tree, stacks))
	}
}

func serveJSON[T any](w http.ResponseWriter, v T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // it fails only if the client has left
}

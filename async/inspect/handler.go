package inspect

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/aio/aio/async"
)

// Handler serves l's tasks and counters. It opens no port and ignores the request's path, so mount it anywhere:
//
//	http.Handle("/debug/aio", inspect.Handler(l))
//
// The query chooses what it serves:
//
//	(nothing)        a page with a tree that folds, groups and filters
//	format=text      Tree.String
//	format=json      the Tree
//	format=counters  the Counts, as JSON
//	stacks=1         with any of the first three, a tree from SnapshotWithStacks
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

var formats = map[string]func(http.ResponseWriter, *Tree){
	"": servePage,
	"text": func(w http.ResponseWriter, t *Tree) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, t.String()) // it fails only if the client has left
	},
	"json": serveJSON[*Tree],
}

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
	case formats[format] == nil:
		http.Error(w, "inspect.Handler: unknown format; use text, json or counters", http.StatusBadRequest)
	default:
		take := Snapshot
		if stacks {
			take = SnapshotWithStacks
		}
		if tree, err := take(r.Context(), h.loop); err != nil {
			http.Error(w, "inspect.Handler: "+err.Error(), http.StatusServiceUnavailable)
		} else {
			formats[format](w, tree)
		}
	}
}

func serveJSON[T any](w http.ResponseWriter, v T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // it fails only if the client has left
}

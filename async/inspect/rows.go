package inspect

import (
	"fmt"
	"time"

	"github.com/aio/aio/internal/errs"
)

const (
	maxIDs         = 3  // of a row's tasks
	maxAwaitedName = 60 // in runes; any number of rows may repeat it
)

// row stands for the tasks that look alike and whose parents share a row. The text and the page both show rows.
type row struct {
	look
	Depth  int      `json:"depth"`
	Count  int      `json:"count"`
	IDs    []uint64 `json:"ids"` // the first few
	Age    string   `json:"age,omitempty"`
	oldest time.Duration
}

// look is what the tasks of a row have in common.
type look struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	Job       bool   `json:"job,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	WaitsIn   string `json:"waitsIn,omitempty"`
	Awaits    string `json:"awaits,omitempty"`
	StartedAt string `json:"startedAt,omitempty"`
	WaitingAt string `json:"waitingAt,omitempty"`
	Stack     string `json:"stack,omitempty"`
}

// rows groups t's tasks, and returns the rows in reading order with their names made printable.
func (t *Tree) rows() []row {
	type key struct {
		parent int
		look
	}
	var (
		rows    = []row{}
		parents []int
		path    []int // the rows of the current task's ancestors
		index   = map[key]int{}
		awaited = t.awaitedNames()
	)
	for _, task := range t.Tasks {
		k := key{none, look{
			Name: task.Name, State: task.State, Job: task.Job, Cancelled: task.Cancelled, WaitsIn: task.WaitsIn,
			Awaits: awaited[task.Awaits], StartedAt: task.StartedAt, WaitingAt: task.WaitingAt, Stack: task.Stack,
		}}
		// A caller may have cut tasks out of the tree.
		if path = path[:max(0, min(task.Depth, len(path)))]; len(path) > 0 {
			k.parent = path[len(path)-1]
		}
		at, ok := index[k]
		if !ok {
			at, index[k] = len(rows), len(rows)
			rows, parents = append(rows, row{look: k.look, Depth: len(path)}), append(parents, k.parent)
		}
		rows[at].add(task)
		path = append(path, at)
	}
	for i := range rows {
		rows[i].finish()
	}
	return inReadingOrder(rows, parents)
}

func (t *Tree) awaitedNames() map[uint64]string {
	names := map[uint64]string{}
	for _, task := range t.Tasks {
		if task.Awaits != 0 {
			names[task.Awaits] = ""
		}
	}
	for _, task := range t.Tasks {
		if _, awaited := names[task.ID]; awaited {
			names[task.ID] = errs.Printable(fmt.Sprintf("%.*s", maxAwaitedName, task.Name))
		}
	}
	return names
}

func (r *row) add(t Task) {
	r.Count++
	r.oldest = max(r.oldest, t.Age)
	if len(r.IDs) < maxIDs && t.ID != 0 {
		r.IDs = append(r.IDs, t.ID)
	}
}

func (r *row) finish() {
	r.Name = errs.Printable(r.Name)
	switch {
	case r.oldest >= time.Minute:
		r.Age = r.oldest.Round(time.Second).String()
	case r.oldest >= time.Millisecond:
		r.Age = r.oldest.Round(time.Millisecond).String()
	case r.oldest > 0:
		r.Age = "<1ms"
	}
}

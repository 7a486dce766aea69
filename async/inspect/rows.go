package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// maxQuotedName bounds, in runes, a name that stands outside its own row. Any number of rows may repeat it.
	maxQuotedName = 40
	// maxMembers is how many of a row's tasks the page lists when the row is opened.
	maxMembers = 10
)

// row stands for the tasks that look alike and whose parents share a row. The text and the page both show rows.
type row struct {
	look
	Depth int    `json:"depth"`
	Count int    `json:"count"`
	ID    uint64 `json:"id"` // the lowest, or zero
	// Gaps leads from ID to the other tasks' IDs, in pairs: a step, and how often it repeats. That is two numbers for any
	// count of tasks that were started in a regular pattern.
	Gaps []uint64 `json:"gaps,omitempty"`
	Age  string   `json:"age,omitempty"`
	// Members is the oldest of the tasks, if there are several.
	Members []member `json:"members,omitempty"`

	all    []member // those that have an ID
	oldest time.Duration
}

type member struct {
	ID  uint64 `json:"id"`
	Age string `json:"age,omitempty"`
	age time.Duration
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

// rows groups t's tasks, and returns the rows in reading order.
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
		path = path[:max(0, min(task.Depth, len(path)))]
		if len(path) > 0 {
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
			names[task.ID] = shorten(task.Name)
		}
	}
	return names
}

func shorten(name string) string {
	short := fmt.Sprintf("%.*s", maxQuotedName, name)
	if short != name {
		return short + "…"
	}
	return name
}

func (r *row) add(t Task) {
	r.Count++
	r.oldest = max(r.oldest, t.Age)
	if t.ID != 0 {
		r.all = append(r.all, member{ID: t.ID, age: t.Age})
	}
}

func (r *row) finish() {
	slices.SortFunc(r.all, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
	if len(r.all) > 0 {
		r.ID, r.Gaps = r.all[0].ID, gapsOf(r.all)
	}
	r.Age = formatAge(r.oldest)
	if r.Count > 1 {
		r.Members = r.all[:min(len(r.all), maxMembers)]
		for i, m := range r.Members {
			r.Members[i].Age = formatAge(m.age)
		}
	}
}

func formatAge(age time.Duration) string {
	switch {
	case age >= time.Minute:
		return age.Round(time.Second).String()
	case age >= time.Millisecond:
		return age.Round(time.Millisecond).String()
	case age > 0:
		return "<1ms"
	}
	return ""
}

// gapsOf encodes rising IDs as row.Gaps.
func gapsOf(members []member) (gaps []uint64) {
	for i := 1; i < len(members); i++ {
		step, n := members[i].ID-members[i-1].ID, len(gaps)
		if n > 0 && gaps[n-2] == step {
			gaps[n-1]++
		} else {
			gaps = append(gaps, step, 1)
		}
	}
	return gaps
}

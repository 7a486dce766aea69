package debugging_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestDebugging(t *testing.T) {
	Suite(t, "Debugging")
}

const (
	markup    = `</script><script>window.pwned=1</script><img src=x onerror="window.pwned=1">`
	twoLines  = "first\nsecond"
	manyTasks = 100_000
)

func sleepLong(ctx context.Context) error { return async.Sleep(ctx, 1000*time.Hour) }

func spawn(ctx context.Context, name string, fn func(context.Context) error) *async.Task[struct{}] {
	return async.Spawn(ctx, fn, async.Named(name))
}

// runUntilIdle runs a stopped loop until its tasks all wait.
func runUntilIdle(l *async.Loop) {
	GinkgoHelper()
	for inspect.Counters(l).Ready > 0 {
		Expect(l.RunOnce()).To(Succeed())
	}
}

// blocker holds a loop until it is released, at the latest when the spec ends.
type blocker struct {
	line          string
	entered, gate chan struct{}
	release       func()
}

func newBlocker() *blocker {
	b := &blocker{entered: make(chan struct{}), gate: make(chan struct{})}
	b.release = sync.OnceFunc(func() { close(b.gate) })
	DeferCleanup(b.release)
	return b
}

func (b *blocker) block() {
	b.line = NextLine()
	func() { close(b.entered); <-b.gate }()
}

func (b *blocker) task(context.Context) error {
	b.block()
	return nil
}

// stall returns once a task named "hog" holds ctx's running loop.
func stall(ctx context.Context) *blocker {
	GinkgoHelper()
	b := newBlocker()
	spawn(ctx, "hog", b.task)
	Eventually(b.entered).Should(BeClosed())
	return b
}

// snapshot returns a whole tree, which on a busy machine may take more than one try.
func snapshot(l *async.Loop) (tree *inspect.Tree) {
	GinkgoHelper()
	Eventually(func() (_ *inspect.Tree, err error) {
		tree, err = inspect.Snapshot(context.Background(), l)
		return tree, err
	}).Should(HaveField("Partial", false))
	return tree
}

func named(tree *inspect.Tree, name string) inspect.Task {
	GinkgoHelper()
	i := slices.IndexFunc(tree.Tasks, func(t inspect.Task) bool { return t.Name == name })
	Expect(i).NotTo(Equal(-1), "no task named %q in\n%v", name, tree)
	return tree.Tasks[i]
}

// get serves one request without a socket.
func get(l *async.Loop, query string) (body string, response *http.Response) {
	w := httptest.NewRecorder()
	inspect.Handler(l).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/any/where"+query, nil))
	response = w.Result()
	data, _ := io.ReadAll(response.Body)
	return string(data), response
}

// chain nests n tasks, each of which awaits the next.
func chain(n int) func(context.Context) error {
	return func(ctx context.Context) error {
		if n == 1 {
			return sleepLong(ctx)
		}
		_, err := spawn(ctx, "link", chain(n-1)).Await(ctx)
		return err
	}
}

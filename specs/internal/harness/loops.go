package harness

import (
	"context"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/sim"
)

// Rig is a loop that a spec drives by itself. It is closed after the spec, which checks Reports if it wants to.
type Rig struct {
	*async.Loop
	Ctx     context.Context // names the loop
	Reports Reports
}

// NewRig returns a rig on the default loop. Options come last, so they can replace the handler or turn the watchdog on.
func NewRig(opts ...async.Option) *Rig {
	ginkgo.GinkgoHelper()
	r := new(Rig)
	defaults := []async.Option{async.WithErrorHandler(r.Reports.Add), async.WithStallLimit(0)}
	r.Loop = Must(async.NewLoop(append(defaults, opts...)...))
	r.Ctx = r.Bind(context.Background())
	ginkgo.DeferCleanup(r.Close)
	return r
}

// NewSimRig is NewRig on virtual time.
func NewSimRig(opts ...async.Option) *Rig {
	ginkgo.GinkgoHelper()
	return NewRig(append(opts, async.WithLoop(sim.New()))...)
}

// Run drives the loop until main, which runs as a task, has returned.
func (r *Rig) Run(main func(context.Context)) {
	ginkgo.GinkgoHelper()
	t := async.Spawn(r.Ctx, func(ctx context.Context) error {
		main(ctx)
		return nil
	})
	gomega.Expect(r.RunUntilComplete(t)).To(gomega.Succeed())
}

// Start calls RunForever on another goroutine, and returns once the loop runs. The channel gives RunForever's result.
func (r *Rig) Start() <-chan error {
	ginkgo.GinkgoHelper()
	running := make(chan struct{})
	r.CallSoon(func() { close(running) })
	result := OnGoroutine(r.RunForever)
	MustReceive(running)
	return result
}

// NewLoop returns a loop that nobody drives yet, and a ctx that names it. After the spec the loop must close without
// an error, and have reported none.
func NewLoop(opts ...async.Option) (*async.Loop, context.Context) {
	ginkgo.GinkgoHelper()
	r := NewRig(opts...)
	ginkgo.DeferCleanup(r.closeCleanly)
	return r.Loop, r.Ctx
}

// NewRunningLoop is NewLoop for a loop that runs on a goroutine of its own.
func NewRunningLoop(opts ...async.Option) (*async.Loop, context.Context) {
	ginkgo.GinkgoHelper()
	r := NewRig(opts...)
	stopped := r.Start()
	ginkgo.DeferCleanup(func() {
		r.closeCleanly()
		gomega.Expect(MustReceive(stopped)).To(gomega.Succeed())
	})
	return r.Loop, r.Ctx
}

func (r *Rig) closeCleanly() {
	gomega.Expect(r.Close()).To(gomega.Succeed())
	gomega.Expect(r.Reports.All()).To(gomega.BeEmpty())
}

// TurnCounter is a decorator that counts the turns of the loop under it.
type TurnCounter struct {
	loopimpl.Loop
	Turns int
}

// NewTurnCounter returns a TurnCounter over the default loop.
func NewTurnCounter() *TurnCounter {
	ginkgo.GinkgoHelper()
	return &TurnCounter{Loop: Must(loopimpl.New())}
}

// RunOnce counts a turn and runs it.
func (c *TurnCounter) RunOnce(wait bool) error {
	c.Turns++
	return c.Loop.RunOnce(wait)
}

// HoldLoop has a task block the running loop that ctx names, and returns once it does. The task goes on when release is
// called, or after the spec.
func HoldLoop(ctx context.Context) (release func()) {
	ginkgo.GinkgoHelper()
	holding, released := make(chan struct{}), make(chan struct{})
	async.Spawn(ctx, func(context.Context) error {
		close(holding)
		<-released
		return nil
	})
	MustReceive(holding)
	release = sync.OnceFunc(func() { close(released) })
	ginkgo.DeferCleanup(release)
	return release
}

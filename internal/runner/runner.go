// Package runner makes a loop, drives it, and closes it.
//
// Invariants:
//   - One goroutine at a time drives a loop, and the fields of Loop belong to that one.
//   - Only a driver closes a loop. Close either becomes the driver or asks the one that there is.
//   - A driver that leaves by a panic or runtime.Goexit closes the loop first.
package runner

import (
	"time"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// Config is how a Loop is set up. Start from DefaultConfig.
type Config struct {
	Impl          loopimpl.Loop // nil for the default
	OnError       func(error)
	Pool          *pool.Pool // nil for one of GOMAXPROCS workers
	ShutdownLimit time.Duration
	StallLimit    time.Duration // zero for no watchdog
	Debug         bool
	Name          string // see sched.Config
}

// DefaultConfig returns the documented defaults.
func DefaultConfig() Config {
	return Config{OnError: errs.Log, ShutdownLimit: 30 * time.Second, StallLimit: time.Second}
}

// Option is what async.Option embeds. It has no exported method, so embedding it adds nothing to that type.
type Option struct {
	apply func(*Config)
	err   error
}

// Setting returns the Option that apply describes.
func Setting(apply func(*Config)) Option { return Option{apply: apply} }

// Mistake returns an Option that makes Configure fail.
func Mistake(err error) Option { return Option{err: err} }

func (o Option) configure(cfg *Config) error {
	if o.apply != nil {
		o.apply(cfg)
	}
	return o.err
}

// Configure returns the defaults as opts change them.
func Configure[O interface{ configure(*Config) error }](opts []O) (Config, error) {
	cfg := DefaultConfig()
	for _, o := range opts {
		if err := o.configure(&cfg); err != nil {
			return cfg, err
		}
	}
	return cfg, nil
}

// Loop is a scheduler with what it takes to drive and close it. Any goroutine may call its methods.
type Loop struct {
	core     sched.Loop
	impl     loopimpl.Loop
	thread   thread        // that of the last driver
	awaited  *sched.Result // what the current run returns the error of, or the run that closed the loop
	shutdown shutdown
	onClose  closeHooks

	background bool // Start has made it.
	child      child
	children   children
	waitsFor   map[*Loop]int // see close_cycle.go
}

var runners = sched.NewLocal[Loop]()

// New returns a loop that owns cfg.Impl.
func New(cfg Config) (*Loop, error) {
	if cfg.Impl == nil {
		impl, err := loopimpl.New()
		if err != nil {
			return nil, err
		}
		cfg.Impl = impl
	}
	l := &Loop{impl: cfg.Impl}
	l.shutdown.limit = cfg.ShutdownLimit
	l.core.Init(sched.Config{Impl: cfg.Impl, OnError: cfg.OnError, Debug: cfg.Debug, Name: cfg.Name})
	runners.Set(&l.core, l)
	offload.Init(&l.core, cfg.Pool)
	introspect.Watch(&l.core, cfg.StallLimit)
	return l, nil
}

// Of returns the Loop that core is part of, or nil if core is nil.
func Of(core *sched.Loop) *Loop {
	if core == nil {
		return nil
	}
	return runners.Of(core)
}

// Core returns l's scheduler.
func (l *Loop) Core() *sched.Loop { return &l.core }

// IsRunning reports whether a goroutine is driving l.
func (l *Loop) IsRunning() bool { return l.core.Owner().Driven() && !l.core.IsClosed() }

// Stop makes the current run return after this turn, or else the next run after its first.
func (l *Loop) Stop() {
	l.core.Owner().RequestStop()
	l.wake()
}

// wake makes a turn that is waiting return.
func (l *Loop) wake() { l.core.Send(turn.Func(func() {})) }

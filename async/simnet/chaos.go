package simnet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/hooks"
	"github.com/aio/aio/internal/turn"
)

const opChaos = "simnet.Chaos"

var chaosAct = choice.NewKind("chaos", choice.Always)

// Chaos calls boot for each host. Then, for length, once in every interval, the seed does one of these:
//   - It crashes a host, and calls boot for it again when its tasks have ended.
//   - It pauses a host, for up to four intervals.
//   - It cuts up to half of the hosts off, in place of its last partition, or heals them. One time in four, a host on neither
//     side reaches both.
//
// Each seed has its own mix of these acts, and any number of hosts may be down at once. A failure's report lists only the acts
// that it needs, which it finds by taking the others away. An act keeps its time and its hosts meanwhile, and async.Rand gives
// each boot of a host a source of its own. Without a seed, Chaos only boots the hosts and waits.
//
// It returns with every host up and the network healed. If ctx ends first, it heals the network, ends its pauses and
// returns ctx's error, and a host that is down stays down. boot runs in the calling task, which must be on none of the
// hosts, and starts the host's program with Host.Spawn.
func Chaos(ctx context.Context, length, interval time.Duration, boot func(*Host), hosts ...*Host) error {
	if err := checkChaos(ctx, length, interval, boot, hosts); err != nil {
		return err
	}
	l := hosts[0].loop
	f, err := l.BeginOn(opChaos)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	call := hooks.Of(l).Point(f.Task(), chaosAct)
	c := &chaos{
		fiber: f, choices: &hooks.SimulationOf(l).Choices, stream: choice.Substream(call.Stream, call.N),
		hosts: slices.Clone(hosts), boot: boot, interval: interval, end: l.After(length),
		down: map[*Host]bool{},
	}
	defer c.restore()
	return c.run(ctx)
}

func checkChaos(ctx context.Context, length, interval time.Duration, boot func(*Host), hosts []*Host) error {
	switch {
	case ctx == nil:
		return errs.NilContext(opChaos)
	case length < 0:
		return fmt.Errorf("%s: the length %v is negative; pass how long the faults are to go on", opChaos, length)
	case interval <= 0:
		return fmt.Errorf("%s: the interval is %v; pass the time from one fault to the next", opChaos, interval)
	case boot == nil:
		return errs.NilFunc(opChaos)
	case len(hosts) == 0:
		return fmt.Errorf("%s: there are no hosts; pass those that it is to disturb", opChaos)
	}
	if err := checkHosts(opChaos, hosts...); err != nil {
		return err
	}
	if f := hosts[0].loop.Caller(); f != nil {
		own := sim.IncarnationOf(f.Task().Scope())
		if own != nil && slices.ContainsFunc(hosts, func(h *Host) bool { return h.machine == own.Host() }) {
			return fmt.Errorf("%s: the calling task is on host %s, whose crash would end it; call it from the main task",
				opChaos, own.Host().Name())
		}
	}
	return nil
}

// chaos is one call of Chaos. What happens in an interval, and when, follows from the seed and that interval's number
// alone, so taking one act away moves no other.
type chaos struct {
	fiber    *sched.Fiber
	choices  *choice.Source
	stream   uint64
	hosts    []*Host
	boot     func(*Host)
	interval time.Duration
	end      time.Duration // on the loop's clock

	partition partition // nil while the network is healed
	down      map[*Host]bool
	bootable  []*Host // those that are down, and whose tasks have ended
	wake      sched.WaitList
}

// random returns the generator of the nth interval. That of number zero serves the whole call.
func (c *chaos) random(n uint64) *rand.Rand {
	return rand.New(rand.NewPCG(c.choices.Draw(c.stream, n), n))
}

func (c *chaos) run(ctx context.Context) error {
	start, acts := c.fiber.Loop().Elapsed(), c.mix()
	for _, h := range c.hosts {
		h.machine.Current().Stream = choice.Substream(c.stream, 0)
		c.boot(h)
	}
	for n := uint64(1); c.choices.Seeded() && start < c.end; n++ {
		random := c.random(n)
		// An act falls on a whole hundredth of its interval, which keeps the times in a report short.
		at := turn.After(start, c.interval/100*time.Duration(random.IntN(100)))
		if at >= c.end {
			break
		}
		if err := c.waitUntil(ctx, at); err != nil {
			return err
		}
		acts[random.IntN(len(acts))](n, random)
		start = turn.After(start, c.interval)
	}
	if err := c.waitUntil(ctx, c.end); err != nil {
		return err
	}
	c.restore()
	for len(c.down) > 0 {
		if err := c.bootOrPark(ctx); err != nil {
			return err
		}
	}
	return nil
}

// act does the harm of the nth interval.
type act func(n uint64, random *rand.Rand)

// mix returns the acts, each as many times as its weight. The weights differ from seed to seed, since some bugs need many
// faults of one kind and few of the others.
func (c *chaos) mix() (acts []act) {
	groups := [][]act{{c.crash, c.crash}, {c.pause}}
	if len(c.hosts) > 1 {
		groups = append(groups, []act{c.split, c.split, c.heal})
	}
	random, weights := c.random(0), [...]int{1, 2, 8}
	for _, group := range groups {
		acts = append(acts, slices.Repeat(group, weights[random.IntN(len(weights))])...)
	}
	return acts
}

// waitUntil boots the hosts that become ready for it, until the given time.
func (c *chaos) waitUntil(ctx context.Context, at time.Duration) error {
	l, due := c.fiber.Loop(), &actTimer{wake: &c.wake}
	defer l.StopTimer(l.StartTimer(at, due))
	for !due.fired || len(c.bootable) > 0 {
		if err := c.bootOrPark(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *chaos) bootOrPark(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(c.bootable) == 0 {
		return c.fiber.Park(ctx, &c.wake, opChaos)
	}
	h := c.bootable[0]
	c.bootable = c.bootable[1:]
	delete(c.down, h)
	c.boot(h)
	return nil
}

// actTimer wakes Chaos for its next act.
type actTimer struct {
	wake  *sched.WaitList
	fired bool
}

func (t *actTimer) Run() {
	t.fired = true
	t.wake.WakeAll()
}

// Punctual implements sim.Punctual.
func (*actTimer) Punctual() {}

// take reports whether the act of the nth interval is to happen.
func (c *chaos) take(n uint64, describe func() string) bool {
	return c.choices.Take(choice.Departure{
		Point: choice.Point{Kind: chaosAct, Stream: c.stream, N: n}, Value: 1,
		Subject: choice.Description(func(int) string { return describe() }),
	})
}

func (c *chaos) crash(n uint64, random *rand.Rand) {
	h := c.hosts[random.IntN(len(c.hosts))]
	if c.down[h] || !c.take(n, func() string { return h.machine.Name() + " crashed" }) {
		return
	}
	c.down[h] = true
	h.crash(choice.Substream(c.stream, n), func() {
		c.bootable = append(c.bootable, h)
		c.wake.WakeAll()
	})
}

func (c *chaos) pause(n uint64, random *rand.Rand) {
	h := c.hosts[random.IntN(len(c.hosts))]
	length := max(min(c.interval, turn.Never/4)/10*time.Duration(1+random.IntN(40)), 1)
	if c.take(n, func() string { return h.describePause(length) }) {
		h.pause(c, length)
	}
}

// split cuts a minority off from the rest. One time in four it leaves a host on neither side, which reaches both.
func (c *chaos) split(n uint64, random *rand.Rand) {
	order := random.Perm(len(c.hosts))
	if len(order) > 2 && random.IntN(4) == 0 {
		order = order[1:]
	}
	minority := 1 + random.IntN(len(order)/2)
	p := partition{c.hostsAt(order[:minority]), c.hostsAt(order[minority:])}
	describe := p.describeCut
	if c.partition != nil {
		describe = func() string { return "the partition changed: " + p.describeCut() }
	}
	if c.take(n, describe) {
		p.cut() // This comes first, so that a link which both partitions cut lets nothing through.
		c.partition.heal()
		c.partition = p
	}
}

func (c *chaos) hostsAt(indexes []int) (hosts []*Host) {
	for _, i := range slices.Sorted(slices.Values(indexes)) {
		hosts = append(hosts, c.hosts[i])
	}
	return hosts
}

func (c *chaos) heal(n uint64, _ *rand.Rand) {
	if c.partition != nil && c.take(n, func() string { return "the partition healed" }) {
		c.partition.heal()
		c.partition = nil
	}
}

// restore ends c's partition and its pauses. A host that something else has paused stays paused.
func (c *chaos) restore() {
	if c.partition != nil {
		c.hosts[0].event(c.partition.describeHeal)
		c.partition.heal()
		c.partition = nil
	}
	for _, h := range c.hosts {
		h.resume(c)
	}
}

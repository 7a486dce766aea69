package sim

import "github.com/aio/aio/internal/simcap"

// intensities are the chances, in 256ths, that a choice departs from the default. A seed picks one for each kind: some
// bugs need one departure in an otherwise calm run, and others need them everywhere.
var intensities = [...]uint64{0, 4, 16, 48, 96, 128, 192, 240}

// Separate domains keep intensities, choices and draws independent of each other.
const (
	intensityDomain = 1 << (8 + iota)
	drawDomain
)

// choices answers every question with a hash of the seed and the question. There is no generator state that one answer
// could shift for the next.
type choices struct {
	seed      uint64
	seeded    bool
	intensity [simcap.Kinds]uint64
	allow     func(simcap.Departure) bool
}

func (c *choices) setSeed(seed uint64) {
	c.seed, c.seeded = seed, true
	for kind := range c.intensity {
		c.intensity[kind] = intensities[c.hash(intensityDomain, uint64(kind), 0)%uint64(len(intensities))]
	}
}

func (c *choices) Seeded() bool { return c.seeded }

func (c *choices) Steer(allow func(simcap.Departure) bool) { c.allow = allow }

func (c *choices) Draw(stream, n uint64) uint64 { return c.hash(drawDomain, stream, n) }

func (c *choices) Choose(p simcap.Point, n int, subject any) int {
	if n < 2 || c.intensity[p.Kind] == 0 {
		return 0
	}
	h := c.hash(uint64(p.Kind), p.Stream, p.N)
	if h&0xff >= c.intensity[p.Kind] {
		return 0
	}
	value := 1 + int(h>>8%uint64(n-1))
	if c.allow != nil && !c.allow(simcap.Departure{Point: p, Value: value, Subject: subject}) {
		return 0
	}
	return value
}

func (c *choices) hash(domain, stream, n uint64) uint64 {
	return mix(mix(mix(mix(c.seed)^domain)^stream) ^ n)
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

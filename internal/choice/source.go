package choice

// intensities are the chances, in 256ths, that a choice departs from the default. A seed picks one for each kind: some
// bugs need one departure in an otherwise calm run, and others need them everywhere.
var intensities = [...]uint64{0, 4, 16, 48, 96, 128, 192, 240}

// Separate domains keep intensities, choices and draws independent of each other.
const (
	intensityDomain = 1 << (8 + iota)
	drawDomain
)

// Source answers the questions of one run. The zero value has no seed, and always takes the default.
type Source struct {
	seed      uint64
	seeded    bool
	intensity [Kinds]uint64
	allow     func(Departure) bool
}

// SetSeed is called before the first question.
func (s *Source) SetSeed(seed uint64) {
	s.seed, s.seeded = seed, true
	for kind := range s.intensity {
		s.intensity[kind] = intensities[s.hash(intensityDomain, uint64(kind), 0)%uint64(len(intensities))]
	}
}

// Seeded reports whether Choose ever departs from the default.
func (s *Source) Seeded() bool { return s.seeded }

// Steer has allow see each departure before it is taken. If it says no, the choice is the default.
func (s *Source) Steer(allow func(Departure) bool) { s.allow = allow }

// Draw returns the nth random number of a stream. It serves the randomness that a program asks for, such as a link's
// loss, and so works without a seed too and is never steered.
func (s *Source) Draw(stream, n uint64) uint64 { return s.hash(drawDomain, stream, n) }

// Choose returns a number below n. subject is what the choice is about, for a report to name.
func (s *Source) Choose(p Point, n int, subject any) int {
	if n < 2 || s.intensity[p.Kind] == 0 {
		return 0
	}
	h := s.hash(uint64(p.Kind), p.Stream, p.N)
	if h&0xff >= s.intensity[p.Kind] {
		return 0
	}
	value := 1 + int(h>>8%uint64(n-1))
	if s.allow != nil && !s.allow(Departure{Point: p, Value: value, Subject: subject}) {
		return 0
	}
	return value
}

func (s *Source) hash(domain, stream, n uint64) uint64 {
	return mix(mix(mix(mix(s.seed)^domain)^stream) ^ n)
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

package choice

import "sync"

// Separate domains keep rates, choices and draws independent of each other.
var rateDomain, drawDomain = Stream(1, "rates"), Stream(1, "draws")

// Source answers the questions of one run. The zero value has no seed, and always takes the default.
//
// SetSeed and then Enable come before the first question. Any goroutine may call the rest.
type Source struct {
	seed  uint64
	rates []uint64 // by Kind.index; nil without a seed

	mu    sync.Mutex // is held while allow runs
	allow func(Departure) bool
}

// SetSeed gives s its seed.
func (s *Source) SetSeed(seed uint64) {
	s.seed, s.rates = seed, make([]uint64, len(kinds))
	for _, k := range kinds {
		if !k.optIn {
			s.Enable(k)
		}
	}
}

// Enable lets the seed make choices of an opt-in kind. Without a seed it does nothing.
func (s *Source) Enable(k *Kind) {
	if s.Seeded() {
		s.rates[k.index] = k.rates[s.hash(rateDomain, k.domain, 0)%uint64(len(k.rates))]
	}
}

// Steer has allow see each departure before it is taken, one at a time. If it says no, the choice is the default.
func (s *Source) Steer(allow func(Departure) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allow = allow
}

// Seeded reports whether Choose ever departs from the default.
func (s *Source) Seeded() bool { return s.rates != nil }

// Varies reports whether a choice of kind k can depart from the default in this run.
func (s *Source) Varies(k *Kind) bool { return s.rate(k) > 0 }

func (s *Source) rate(k *Kind) uint64 {
	if !s.Seeded() {
		return 0
	}
	return s.rates[k.index]
}

// Draw returns the nth random number of a stream. It serves the randomness that a program asks for, such as a link's
// loss, and so works without a seed too and is never steered.
func (s *Source) Draw(stream, n uint64) uint64 { return s.hash(drawDomain, stream, n) }

// Choose returns a number below n. subject is what the choice is about, for a report to name.
func (s *Source) Choose(p Point, n int, subject any) int {
	bits, departs := s.Propose(p)
	if n < 2 || !departs {
		return 0
	}
	value := 1 + int(bits%uint64(n-1))
	if !s.Take(Departure{Point: p, Value: value, Subject: subject}) {
		return 0
	}
	return value
}

// Propose is the first half of Choose, for a caller that makes its own answer out of 56 random bits. If the seed wants to
// depart at p, the caller goes on to Take.
func (s *Source) Propose(p Point) (bits uint64, departs bool) {
	rate := s.rate(p.Kind)
	if rate == 0 {
		return 0, false
	}
	h := s.hash(p.Kind.domain, p.Stream, p.N)
	return h >> 8, h&0xff < rate
}

// Chance reports whether the seed departs at p, which it does with the given chance whatever the rates of p's kind. The
// caller goes on to Take.
func (s *Source) Chance(p Point, chance float64) bool {
	return s.Seeded() && Fraction(s.hash(p.Kind.domain, p.Stream, p.N)) < chance
}

// Fraction turns random bits into a number that is at least 0 and below 1.
func Fraction(bits uint64) float64 { return float64(bits>>11) / (1 << 53) }

// Take reports whether a departure that the seed has proposed is to happen. Shrinking refuses some.
func (s *Source) Take(d Departure) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.allow == nil || s.allow(d)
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

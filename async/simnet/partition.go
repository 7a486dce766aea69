package simnet

import (
	"slices"
	"strings"

	"github.com/aio/aio/internal/sim/wire"
)

// Partition takes down every link between hosts on different sides, in both directions, until heal is called. Hosts on
// no side are unaffected. Only the first call of heal counts.
//
// Partitions lie over SetLink and over each other: a link is down while any that is not healed cuts it, and keeps its
// settings. It panics if a host is named twice, or the hosts are of different simulations.
func Partition(sides ...[]*Host) (heal func()) {
	const op = "simnet.Partition"
	hosts := slices.Concat(sides...)
	if err := checkHosts(op, hosts...); err != nil {
		panic(err)
	}
	p := newPartition(sides)
	if len(p) < 2 {
		return func() {}
	}
	hosts[0].event(p.describeCut)
	p.cut()
	return func() {
		hosts[0].mustBeOnLoop(op + ": heal")
		if p != nil {
			hosts[0].event(p.describeHeal)
			p.heal()
			p = nil
		}
	}
}

// partition is sides, none of them empty.
type partition [][]*Host

func newPartition(sides [][]*Host) (p partition) {
	for _, side := range sides {
		if len(side) > 0 {
			p = append(p, slices.Clone(side))
		}
	}
	return p
}

func (p partition) cut() { p.eachLink((*wire.Host).Cut) }

func (p partition) heal() { p.eachLink((*wire.Host).Heal) }

func (p partition) eachLink(change func(from, to *wire.Host)) {
	for i, side := range p {
		others := slices.Concat(p[i+1:]...)
		for _, a := range side {
			for _, b := range others {
				change(a.wire, b.wire)
				change(b.wire, a.wire)
			}
		}
	}
}

func (p partition) describeCut() string {
	verb := " were cut off from "
	if len(p[0]) == 1 {
		verb = " was cut off from "
	}
	return p.describe(verb, ", and those from ")
}

func (p partition) describeHeal() string { return p.describe(" could again reach ", ", and those ") }

func (p partition) describe(afterFirst, betweenOthers string) string {
	var others []string
	for _, side := range p[1:] {
		others = append(others, listNames(side))
	}
	return listNames(p[0]) + afterFirst + strings.Join(others, betweenOthers)
}

// listNames returns "a", "a and b" or "a, b and c".
func listNames(hosts []*Host) string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.machine.Name())
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

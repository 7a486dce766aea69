// Package wire is the network of a simulated loop: a netcap.Network that answers as Linux does and opens nothing.
// Like the loop, it knows callbacks and not tasks.
//
// Invariants:
//   - Everything here belongs to the loop.
//   - Maps are only looked up in. Whatever is walked is a list, so no map order reaches the schedule.
//   - Whatever is under way has a callback in the ready deque or a timer, unless a link that is down or a paused host
//     holds it. So the loop reports a deadlock only if nothing can arrive.
package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

const (
	localhost = sim.DefaultHostName
	maxName   = 253
	// maxHosts is what fits in 10.0.0.0/8.
	maxHosts = 1<<24 - 2
)

// Network is the hosts of one simulation.
type Network struct {
	sim         *sim.Simulation
	core        *turn.Core
	choices     *choice.Source
	machines    *sim.Hosts
	defaultHost *Host // for a ctx that names no host
	byMachine   map[*sim.Host]*Host
	byName      map[string]*Host
	byIP        map[netip.Addr]*Host
}

var _ netcap.Network = (*Network)(nil)

// New returns a network that has only the default host.
func New(s *sim.Simulation) *Network {
	n := &Network{
		sim: s, core: &s.Core, choices: &s.Choices, machines: &s.Hosts,
		byMachine: map[*sim.Host]*Host{}, byName: map[string]*Host{}, byIP: map[netip.Addr]*Host{},
	}
	n.defaultHost = n.newHost(s.Hosts.Default())
	return n
}

// HostOf returns a machine's place in n.
func (n *Network) HostOf(machine *sim.Host) *Host { return n.byMachine[machine] }

// AddHost adds a machine to the simulation. Its error states the mistake and the cure, but not the call.
func (n *Network) AddHost(name string) (*sim.Host, error) {
	key := canonical(name)
	_, notAnIP := netip.ParseAddr(key)
	switch {
	case key == "" || len(key) > maxName || strings.ContainsFunc(key, foreignToNames) || notAnIP == nil:
		return nil, fmt.Errorf("%.80q is not a host name; use up to %d letters, digits, '-', '_' and '.', "+
			"with no port, and not an IP address", name, maxName)
	case key == localhost:
		return nil, fmt.Errorf("%q is what every host calls itself; pick another name", name)
	case n.byName[key] != nil:
		return nil, fmt.Errorf("duplicate host name %q; pick another, or restart that host with Crash and Spawn", name)
	case len(n.byMachine) == maxHosts:
		return nil, errors.New("no address is left; restart hosts with Crash and Spawn instead of adding more")
	}
	machine := n.machines.Add(name)
	n.byName[key] = n.newHost(machine)
	return machine, nil
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func foreignToNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
}

// Lookup implements netcap.Network. For "ip" a host's name gives its IPv4 address alone: with two, every dial that
// a partition holds up would race a second one, and the server would accept both.
func (n *Network) Lookup(_ context.Context, network, name string) ([]netip.Addr, error) {
	key := canonical(name)
	switch h := n.byName[key]; {
	case key == localhost && network == "ip":
		return []netip.Addr{loopback(false), loopback(true)}, nil
	case key == localhost:
		return []netip.Addr{loopback(network == "ip6")}, nil
	case h != nil:
		return []netip.Addr{h.address(network == "ip6")}, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
}

// LooksUpAtOnce implements netcap.Directory.
func (*Network) LooksUpAtOnce() {}

// originOf returns where ctx runs.
func (n *Network) originOf(ctx context.Context) origin {
	incarnation := n.machines.Of(ctx)
	at := origin{host: n.byMachine[incarnation.Host()], incarnation: incarnation}
	if l := sim.LoopOf(sched.Of(ctx)); l.Started() {
		at.loop = l
	}
	return at
}

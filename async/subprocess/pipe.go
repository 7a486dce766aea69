package subprocess

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// Pipe names a standard stream of the child for Start to connect to the Process.
type Pipe int

// The streams. The exec.Cmd must leave those that are piped unset.
const (
	PipeStdin Pipe = iota
	PipeStdout
	PipeStderr
)

var pipeNames = [...]string{PipeStdin: "Stdin", PipeStdout: "Stdout", PipeStderr: "Stderr"}

// pipeSet holds both ends of the pipes of a child that is being started.
type pipeSet struct {
	ours      []*pipe
	childEnds []*os.File
}

// connect opens the pipes, and gives one end of each to p and the other to its cmd.
func (s *pipeSet) connect(l *sched.Loop, p *Process, pipes []Pipe) error {
	cmd := p.cmd
	taken := [...]bool{cmd.Stdin != nil, cmd.Stdout != nil, cmd.Stderr != nil}
	for _, which := range slices.Compact(slices.Sorted(slices.Values(pipes))) {
		if which < PipeStdin || which > PipeStderr {
			return fmt.Errorf("there is no pipe %d; pass PipeStdin, PipeStdout or PipeStderr", which)
		}
		if taken[which] {
			name := pipeNames[which]
			return fmt.Errorf("cmd.%s is already set; leave it nil, or do without Pipe%s", name, name)
		}
		ours, theirs, err := s.open(l, which)
		if err != nil {
			return err
		}
		switch which {
		case PipeStdin:
			p.Stdin, cmd.Stdin = ours, theirs
		case PipeStdout:
			p.Stdout, cmd.Stdout = ours, theirs
		case PipeStderr:
			p.Stderr, cmd.Stderr = ours, theirs
		}
	}
	return nil
}

func (s *pipeSet) open(l *sched.Loop, which Pipe) (*pipe, *os.File, error) {
	system, ok := l.Capability(netcap.Key{}).(netcap.Pipes)
	if !ok {
		return nil, nil, fmt.Errorf("%w: this loop has no pipes; use the default loop", errors.ErrUnsupported)
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if which == PipeStdin {
		ours, theirs = theirs, ours
	}
	s.childEnds = append(s.childEnds, theirs)
	raw, err := system.AdoptPipe(ours)
	if err != nil {
		return nil, nil, err
	}
	end := &pipe{which: which}
	end.conn.Init(l, raw)
	s.ours = append(s.ours, end)
	return end, theirs, nil
}

func (s *pipeSet) closeChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

// undo closes this process's ends, and resets the fields of cmd that connect has set.
func (s *pipeSet) undo(cmd *exec.Cmd) {
	for _, end := range s.ours {
		_ = end.Close()
		switch end.which {
		case PipeStdin:
			cmd.Stdin = nil
		case PipeStdout:
			cmd.Stdout = nil
		case PipeStderr:
			cmd.Stderr = nil
		}
	}
}

// pipe is this process's end of one of the child's streams.
type pipe struct {
	conn  netio.Conn
	which Pipe
	atEOF atomic.Bool
}

func (p *pipe) Read(b []byte) (int, error) {
	n, err := p.conn.Read("subprocess: read of a pipe", b)
	if errors.Is(err, io.EOF) {
		p.atEOF.Store(true)
		_ = p.Close()
	}
	if err != nil && p.atEOF.Load() {
		return n, io.EOF
	}
	return n, p.wrap("read", err)
}

func (p *pipe) Write(b []byte) (int, error) {
	n, err := p.conn.Write("subprocess: write to a pipe", b)
	return n, p.wrap("write", err)
}

// Close succeeds on a pipe that is already closed, since the pipe also closes by itself.
func (p *pipe) Close() error {
	if err := p.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return p.wrap("close", err)
	}
	return nil
}

func (p *pipe) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, net.ErrClosed) {
		err = os.ErrClosed
	}
	return &os.PathError{Op: op, Path: pipeNames[p.which], Err: err}
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The two cores, as positions among those that this process may use.
const serverCore, loadCore = 0, 1

// pinnedTo returns a function that starts a command on one core. A child inherits the affinity of the thread that forks
// it, so Go's runtime and redis-server see one core from their first instruction.
func pinnedTo(position int) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var all, one unix.CPUSet
		if err := unix.SchedGetaffinity(0, &all); err != nil {
			return err
		}
		var cores []int
		for cpu := 0; len(cores) < all.Count(); cpu++ {
			if all.IsSet(cpu) {
				cores = append(cores, cpu)
			}
		}
		one.Set(cores[position])
		if err := unix.SchedSetaffinity(0, &one); err != nil {
			return err
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &all))
	}
}

// cpuTime returns the time that a process's threads have run, in the kernel or not, to the nanosecond.
func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var t unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &t) // the clock of clock_getcpuclockid(3)
	return time.Duration(t.Nano()), err
}

// A process is a running server.
type process struct {
	cmd     *exec.Cmd
	address string
}

// startServer returns when cmd has printed ready. If address is empty, it is what ready's group matched.
func startServer(cmd *exec.Cmd, dir, address string, ready *regexp.Regexp) (*process, error) {
	log, err := os.CreateTemp(dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, dir
	if err := pinnedTo(serverCore)(cmd); err != nil {
		return nil, err
	}
	p := &process{cmd, address}
	var text []byte
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(5 * time.Millisecond) {
		text, _ = os.ReadFile(log.Name())
		if match := ready.FindSubmatch(text); match != nil {
			if address == "" {
				p.address = string(match[1])
			}
			return p, nil
		}
	}
	p.stop()
	return nil, fmt.Errorf("%s did not start listening: %s", cmd.Path, text)
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// resident returns the bytes of memory that p has in use, counted page by page.
func (p *process) resident() (float64, error) {
	kilobytes, err := strconv.ParseFloat(fromProc(fmt.Sprint(p.pid(), "/smaps_rollup"), `Anonymous:\s*(\d+)`), 64)
	return kilobytes * 1024, err
}

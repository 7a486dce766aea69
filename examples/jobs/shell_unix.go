//go:build unix

package main

import (
	"os/exec"
	"syscall"

	"github.com/aio/aio/async/subprocess"
)

// shell puts the command in a process group of its own, for killAll.
func shell(command string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", "--", command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// killAll kills whatever is left of the shell and the processes that it has started.
func killAll(p *subprocess.Process) { _ = syscall.Kill(-p.Pid(), syscall.SIGKILL) }

package main

import (
	"os/exec"
	"syscall"

	"github.com/aio/aio/async/subprocess"
)

// shell writes the command line itself, since cmd.exe does not undo the quoting that package exec would add.
func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	return cmd
}

// killAll reaches only the shell on Windows.
func killAll(p *subprocess.Process) { _ = p.Kill() }

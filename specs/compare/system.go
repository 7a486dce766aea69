package main

import (
	"os/exec"

	"github.com/aio/aio/specs/internal/speed"
)

// systemRows times files, TLS and subprocesses.
func systemRows() []row {
	rows := append(rowsOf("file", speed.Files), rowsOf("tls", speed.TLS)...)
	if _, err := exec.LookPath("cat"); err != nil {
		note("skipping the subprocess rows: %v", err)
		return rows
	}
	return append(rows, rowsOf("subprocess", speed.Subprocesses)...)
}

package main

import (
	_ "embed"
	"fmt"
	"os/exec"
	"sync"
)

//go:embed peer.py
var script string

func pythonRows() []row {
	var rows []row
	for _, r := range []row{
		{name: "yield", work: yieldWork, ours: yield},
		{name: "spawn", work: spawnWork, ours: spawn},
		{name: "pingpong", work: pingPongWork, ours: pingPong},
		{name: "timeout", work: timeoutWork, ours: timeout},
	} {
		rows = append(rows, versus(r.name+"/python", r.work, 0.25, r.ours, inPython("asyncio", r.name), inPython("uvloop", r.name)))
	}
	return rows
}

// pythonHas checks that -python can run a loop, and notes its version.
var pythonHas = map[string]func() error{
	"asyncio": probePython("asyncio", "import asyncio, platform; asyncio.timeout; print('Python', platform.python_version())"),
	"uvloop":  probePython("uvloop", "import asyncio, uvloop; asyncio.timeout; print('uvloop', uvloop.__version__)"),
}

func probePython(loop, program string) func() error {
	return sync.OnceValue(func() error {
		version, err := output(exec.Command(*python, "-c", program), anywhere)
		if err != nil {
			return fmt.Errorf("%w, because %s is not Python 3.11 or later with %s; name one with -python", errMissing, *python, loop)
		}
		versions = append(versions, version)
		return nil
	})
}

func inPython(loop, work string) *subject {
	return &subject{name: loop, prepare: pythonHas[loop], measure: func() (r reading, err error) {
		err = scan(exec.Command(*python, "-c", script, loop, work, fmt.Sprint(sample.Seconds())), anywhere, &r.perOperation)
		return r, err
	}}
}

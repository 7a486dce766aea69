package speed

import (
	"bytes"
	"context"
	"os/exec"

	"github.com/aio/aio/async/subprocess"
)

// Subprocesses lists the work with children. It needs the program cat. Each loop has a listener open.
var Subprocesses = []Pair{
	catPair("run", "Run a child that prints a line", lineSize),
	catPair("bulk", "Pass 16 MiB through a child", 16<<20),
}

func catPair(name, work string, size int) Pair {
	each := func(t Timer, n int, run func(*exec.Cmd, []byte) ([]byte, error)) {
		program, err := exec.LookPath("cat")
		must(err)
		input := make([]byte, size)
		t.StartTimer()
		defer t.StopTimer()
		for range n {
			output, err := run(exec.Command(program), input)
			must(err)
			expect(len(output), size)
		}
	}
	inTask := func(t Timer, n int) {
		onLoop(func(ctx context.Context) {
			defer listen(ctx).Close()
			each(t, n, func(cmd *exec.Cmd, input []byte) ([]byte, error) {
				output, _, err := subprocess.Communicate(ctx, cmd, input)
				return output, err
			})
		})
	}
	withExec := func(t Timer, n int) {
		each(t, n, func(cmd *exec.Cmd, input []byte) ([]byte, error) {
			cmd.Stdin = bytes.NewReader(input)
			return cmd.Output()
		})
	}
	return Pair{name, work, "`exec.Cmd.Output`", 0, inTask, withExec}
}

package subprocess_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/subprocess"
)

func ExampleCommunicate() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		stdout, _, err := subprocess.Communicate(ctx, exec.Command("gofmt"), []byte("x:=1\n"))
		fmt.Printf("%s", stdout)
		return err
	}))
	// Output:
	// x := 1
	// <nil>
}

func ExampleStart() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		cmd := exec.Command("gofmt")
		cmd.Stdin = strings.NewReader("x:=1\ny:=2\n")
		p, err := subprocess.Start(ctx, cmd, subprocess.PipeStdout)
		if err != nil {
			return err
		}
		defer p.Stdout.Close()
		lines := bufio.NewScanner(p.Stdout)
		for lines.Scan() { // Other tasks run while the child has nothing to say.
			fmt.Println("got", lines.Text())
		}
		return errors.Join(lines.Err(), p.Wait(ctx))
	}))
	// Output:
	// got x := 1
	// got y := 2
	// <nil>
}

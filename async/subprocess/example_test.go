package subprocess_test

import (
	"context"
	"fmt"
	"os/exec"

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

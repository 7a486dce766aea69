package file_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/loopimpl/sim"
)

// On a simulated loop, as here, the file is in memory. Without that option it is a real one.
func Example() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		f, err := file.Create(ctx, "scores.json")
		if err != nil {
			return err
		}
		defer f.Close()
		if err := json.NewEncoder(f).Encode(map[string]int{"red": 3}); err != nil {
			return err
		}
		data, err := file.ReadFile(ctx, "scores.json")
		fmt.Printf("%s", data)
		return err
	}, async.WithLoop(sim.New()))
	fmt.Println(err)
	// Output:
	// {"red":3}
	// <nil>
}

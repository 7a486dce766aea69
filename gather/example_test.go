package gather_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
)

func ExampleGather2() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		name := async.Go(ctx, func(context.Context) (string, error) { return "gopher", nil })
		age := async.Go(ctx, func(context.Context) (int, error) { return 17, nil })
		fmt.Println(gather.Gather2(ctx, name, age))
		return nil
	})
	// Output: gopher 17 <nil>
}

func ExampleMap() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(gather.Map(ctx, 2, []string{"a", "b", "c"}, func(ctx context.Context, s string) (string, error) {
			return strings.ToUpper(s), async.Sleep(ctx, time.Millisecond)
		}))
		return nil
	})
	// Output: [A B C] <nil>
}

func ExampleAll() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		slow := func(ctx context.Context) (int, error) { return 1, async.Sleep(ctx, time.Hour) }
		broken := func(context.Context) (int, error) { return 0, errors.New("unreachable") }
		fmt.Println(gather.All(ctx, slow, broken)) // The failure cancels slow.
		return nil
	})
	// Output: [] unreachable
}

func loadName(context.Context) (string, error)   { return "gopher", nil }
func loadAge(context.Context) (int, error)       { return 17, nil }
func loadAdmin(context.Context) (bool, error)    { return true, nil }
func loadTags(context.Context) ([]string, error) { return []string{"go"}, nil }

func ExampleAll2() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		name, age, err := gather.All2(ctx, loadName, loadAge)
		fmt.Println(name, age)
		return err
	})
	// Output: gopher 17
}

func ExampleAll3() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		name, age, admin, err := gather.All3(ctx, loadName, loadAge, loadAdmin)
		fmt.Println(name, age, admin)
		return err
	})
	// Output: gopher 17 true
}

func ExampleAll4() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		name, age, admin, tags, err := gather.All4(ctx, loadName, loadAge, loadAdmin, loadTags)
		fmt.Println(name, age, admin, tags)
		return err
	})
	// Output: gopher 17 true [go]
}

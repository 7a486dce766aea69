package threadpool_test

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/threadpool"
)

func ExampleToThread() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		sum, err := threadpool.ToThread(ctx, func(context.Context) ([32]byte, error) { return sha256.Sum256(nil), nil })
		fmt.Printf("%x\n", sum[:4])
		return err
	})
	// Output: e3b0c442
}

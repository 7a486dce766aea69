package shard_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aio/aio/async/shard"
)

func Example() {
	ctx := context.Background()
	counts, err := shard.Start(ctx, 3, func(context.Context, int) (map[string]int, error) { return map[string]int{}, nil })
	if err != nil {
		log.Fatal(err)
	}
	defer counts.Close()

	for _, word := range []string{"to", "be", "or", "not", "to"} {
		n, err := shard.Call(ctx, counts, counts.For(word), func(_ context.Context, seen map[string]int) (int, error) {
			seen[word]++ // Only this shard's tasks touch the map.
			return seen[word], nil
		})
		fmt.Println(word, n, err)
	}
	sizes, err := shard.Map(ctx, counts, func(_ context.Context, seen map[string]int) (int, error) { return len(seen), nil })
	fmt.Println(sizes[0]+sizes[1]+sizes[2], err)
	// Output:
	// to 1 <nil>
	// be 1 <nil>
	// or 1 <nil>
	// not 1 <nil>
	// to 2 <nil>
	// 4 <nil>
}

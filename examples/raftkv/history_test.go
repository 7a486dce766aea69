package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/aio/aio/async"
	"github.com/aio/aio/examples/raftkv/internal/node"
)

// unanswered is the end of a write that may take effect at any later time.
const unanswered = math.MaxInt64

// register is what one key must look like. A write's Input is its value, and a read's Output is what it got.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, written, read any) (bool, any) {
		if written != nil {
			return true, written
		}
		return read == state, state
	},
}

// history is the clients' requests. Its clock counts their starts and ends.
type history struct {
	requests []*porcupine.Operation
	clock    int64
}

// client reads and writes one key by turns, through n, for as long as n runs.
func (h *history) client(ctx context.Context, n *node.Node) error {
	for turn := 0; async.Sleep(ctx, 50*time.Millisecond) == nil; turn++ {
		h.clock++
		request := &porcupine.Operation{Call: h.clock, Return: unanswered}
		h.requests = append(h.requests, request)
		got, err := async.Timeout(ctx, 500*time.Millisecond, func(ctx context.Context) (string, error) {
			if turn%2 == 0 {
				return read(ctx, n, "key")
			}
			request.Input = fmt.Sprint(request.Call)
			return "", n.Put(ctx, "key", fmt.Append(nil, request.Call))
		})
		if err == nil {
			h.clock++
			request.Output, request.Return = got, h.clock
		} else if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return ctx.Err()
}

func read(ctx context.Context, n *node.Node, key string) (string, error) {
	var text strings.Builder
	value, _, err := n.Get(ctx, key)
	if err == nil {
		_, err = value.WriteTo(&text)
	}
	return text.String(), err
}

func (h *history) check(ctx context.Context) error {
	// An unanswered request explains nothing unless somebody read its value, and each one doubles porcupine's search.
	var known []porcupine.Operation
	for _, r := range h.requests {
		readsIt := func(other *porcupine.Operation) bool { return r.Input != nil && other.Output == r.Input }
		if r.Return != unanswered || slices.ContainsFunc(h.requests, readsIt) {
			known = append(known, *r)
		}
	}
	async.Sometimes(ctx, "a hundred requests are answered", len(known) >= 100)
	if !porcupine.CheckOperations(register, known) {
		return errors.New("the history is not linearizable: a client read a value that it should not have")
	}
	return nil
}

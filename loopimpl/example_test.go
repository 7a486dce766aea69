package loopimpl_test

import (
	"fmt"
	"time"

	"github.com/aio/aio/loopimpl"
)

type say string

func (s say) Run() { fmt.Println(s) }

func Example() {
	loop, err := loopimpl.New()
	if err != nil {
		panic(err)
	}
	loop.CallAt(loop.Now().Add(-time.Second), say("a due timer"))
	loop.CallSoon(say("ready before the turn began"))
	fmt.Println(loop.RunOnce(false), loop.Close())
	// Output:
	// ready before the turn began
	// a due timer
	// <nil> <nil>
}

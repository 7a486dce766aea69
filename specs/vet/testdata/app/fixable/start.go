package fixable

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

const interval = time.Second

type status struct{ ready bool }

func Start(ctx context.Context) *async.Task[status] { return async.Go(ctx, poll) }

package fixes

import (
	"context"
	"time"
)

func bare(ctx context.Context, d time.Duration) error {
	time.Sleep(d) // want `time.Sleep`
	time.Sleep(d) // want `time.Sleep`
	return nil
}

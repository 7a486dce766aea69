package fixable

import "context"
import "time"

func poll(ctx context.Context) (status, error) {
	time.Sleep(interval)
	time.Sleep(interval)
	return status{ready: true}, nil
}

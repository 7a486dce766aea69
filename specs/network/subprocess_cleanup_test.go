//go:build unix

package network_test

import (
	"context"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Communicate under a Shield", func() {
	It("runs its command as clean-up while the loop closes", func() {
		var output []byte
		Real(func(ctx context.Context) {
			SpawnWaiting(ctx, func(ctx context.Context) error {
				_ = Forever(ctx)
				return async.Shield(ctx, func(ctx context.Context) (err error) {
					output, _, err = subprocess.Communicate(ctx, exec.Command("cat"), []byte("cleaned up"))
					return err
				})
			})
		})
		Expect(string(output)).To(Equal("cleaned up"))
	})
})

package files_test

import (
	"context"
	"flag"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
)

var full = flag.Bool("full", false, "run each corrected program on 10,000 seeds")

func TestFiles(t *testing.T) { Suite(t, "Files") }

var _ = CheckLeaks()

// onBothDisks adds a spec for a real folder, and one for a simulated disk. at gives a name in an empty folder.
func onBothDisks(text string, body func(ctx context.Context, at func(string) string)) {
	GinkgoHelper()
	It(text+", on a real disk", func() {
		folder := GinkgoT().TempDir()
		Real(func(ctx context.Context) {
			body(ctx, func(name string) string { return filepath.Join(folder, name) })
		})
	})
	It(text+", on a simulated disk", InEverySeed(func(ctx context.Context) {
		body(ctx, func(name string) string { return name })
	}))
}

func contents(ctx context.Context, name string) string {
	GinkgoHelper()
	return string(Must(file.ReadFile(ctx, name)))
}

func put(ctx context.Context, name, data string) {
	GinkgoHelper()
	Expect(file.WriteFile(ctx, name, []byte(data), 0o666)).To(Succeed())
}

func syncName(ctx context.Context, name string) error {
	f, err := file.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// on returns a ctx by which the calling task uses a host's disk until the host crashes.
func on(ctx context.Context, h *simnet.Host) (bound context.Context) {
	GinkgoHelper()
	Must(h.Spawn(func(ctx context.Context) error {
		bound = context.WithoutCancel(ctx)
		return nil
	}).Await(ctx))
	return bound
}

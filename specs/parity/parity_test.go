package parity_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/sim"
)

var corpus = flag.String("corpus", "testdata", "the folder that holds core.jsonl, cancel.jsonl and sync.jsonl")

func TestParity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Parity with asyncio")
}

// decorated hides the loop's type, which takes the scheduler off its direct path.
type decorated struct{ loopimpl.Loop }

func replay(p *recording, impl loopimpl.Loop) (trace []string, err error) {
	const horizon = 10 * time.Second
	err = async.Run(context.Background(), func(ctx context.Context) error {
		in := newInterpreter(ctx, p)
		in.start(ctx, "t0")
		err := async.Sleep(ctx, horizon)
		trace = slices.Clone(in.trace)
		return err
	}, async.WithLoop(impl), async.WithErrorHandler(func(error) {}))
	return trace, err
}

var _ = DescribeTable("A program gives asyncio's trace, line for line",
	func(family string) {
		file, err := os.Open(filepath.Join(*corpus, family+".jsonl"))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(file.Close)
		count := 0
		for programs := json.NewDecoder(file); programs.More(); count++ {
			var p recording
			Expect(programs.Decode(&p)).To(Succeed())
			Expect(replay(&p, sim.New())).To(HaveExactElements(p.Trace), p.Name)
			Expect(replay(&p, decorated{sim.New()})).To(HaveExactElements(p.Trace), p.Name+", on a decorated loop")
		}
		Expect(count).To(BeNumerically(">=", 100))
	},
	Entry("with tasks, futures and callbacks", "core"),
	Entry("with cancellations and timeouts", "cancel"),
	Entry("with locks and queues", "sync"),
)

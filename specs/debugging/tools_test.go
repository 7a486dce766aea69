package debugging_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	exptrace "golang.org/x/exp/trace"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

type traced struct {
	parent        string
	ended         bool
	regions, logs []string
}

// executionTraceOf runs main under the execution tracer, and returns the trace's tasks by name.
func executionTraceOf(main func(context.Context)) map[string]traced {
	GinkgoHelper()
	if trace.IsEnabled() {
		Skip("the suite itself is being traced")
	}
	var buf bytes.Buffer
	func() {
		Expect(trace.Start(&buf)).To(Succeed())
		defer trace.Stop()
		Sim(main)
	}()
	reader, err := exptrace.NewReader(&buf)
	Expect(err).NotTo(HaveOccurred())
	tasks, names := map[string]traced{}, map[exptrace.TaskID]string{}
	change := func(id exptrace.TaskID, fn func(*traced)) {
		t := tasks[names[id]]
		fn(&t)
		tasks[names[id]] = t
	}
	for {
		e, err := reader.ReadEvent()
		if errors.Is(err, io.EOF) {
			return tasks
		}
		Expect(err).NotTo(HaveOccurred())
		switch e.Kind() {
		case exptrace.EventTaskBegin:
			names[e.Task().ID] = e.Task().Type
			change(e.Task().ID, func(t *traced) { t.parent = names[e.Task().Parent] })
		case exptrace.EventTaskEnd:
			change(e.Task().ID, func(t *traced) { t.ended = true })
		case exptrace.EventRegionEnd:
			change(e.Region().Task, func(t *traced) { t.regions = append(t.regions, e.Region().Type) })
		case exptrace.EventLog:
			change(e.Log().Task, func(t *traced) { t.logs = append(t.logs, e.Log().Message) })
		}
	}
}

// labelsAt returns the aio.task label, or "", of each sample that was taken in function.
func labelsAt(data *bytes.Buffer, function string) (labels []string) {
	GinkgoHelper()
	p, err := profile.Parse(data)
	Expect(err).NotTo(HaveOccurred())
	for _, sample := range p.Sample {
		for _, location := range sample.Location {
			for _, line := range location.Line {
				if strings.HasSuffix(line.Function.Name, function) {
					labels = append(labels, strings.Join(sample.Label["aio.task"], ","))
				}
			}
		}
	}
	return labels
}

// ownLabel returns the calling goroutine's aio.task label. Unlike a CPU profile, a goroutine profile always has it.
func ownLabel() string {
	var buf bytes.Buffer
	Expect(pprof.Lookup("goroutine").WriteTo(&buf, 0)).To(Succeed())
	labels := labelsAt(&buf, ".ownLabel")
	Expect(labels).To(HaveLen(1))
	return labels[0]
}

func burn(context.Context) error {
	for end := time.Now().Add(100 * time.Millisecond); time.Now().Before(end); {
	}
	return nil
}

var _ = Describe("Go's own tools", func() {
	CheckLeaks()

	It("show each task as a trace task with its name, its parent, a region and its logs", func() {
		Expect(executionTraceOf(func(ctx context.Context) {
			async.Spawn(ctx, sleepLong)
			Expect(spawn(ctx, "outer", func(ctx context.Context) error {
				_, err := spawn(ctx, twoLines, func(ctx context.Context) error {
					defer trace.Log(ctx, "", "hello")
					return async.Sleep(ctx, time.Second)
				}).Await(ctx)
				return err
			}).Await(ctx)).Error().NotTo(HaveOccurred())
		})).To(Equal(map[string]traced{
			"main":                     {"", true, []string{"main"}, nil},
			"debugging_test.sleepLong": {"main", true, []string{"debugging_test.sleepLong"}, nil},
			"outer":                    {"main", true, []string{"outer"}, nil},
			twoLines:                   {"outer", true, []string{twoLines}, []string{"hello"}},
		}))
	})

	It("label the samples of a CPU profile with the task's name", func() {
		Eventually(func() []string {
			var buf bytes.Buffer
			if err := pprof.StartCPUProfile(&buf); err != nil {
				Skip("the suite itself is being profiled")
			}
			Real(func(ctx context.Context) {
				spawn(ctx, "cruncher", burn)
				async.Spawn(ctx, burn)
			})
			pprof.StopCPUProfile()
			return labelsAt(&buf, ".burn")
		}).Should(And(ContainElements("cruncher", ""), HaveEach(BeElementOf("cruncher", ""))))
	})

	It("keep a task's label across its awaits, and give it to no other task", func() {
		var labels []string
		note := func(ctx context.Context) error {
			err := async.Yield(ctx)
			labels = append(labels, ownLabel())
			return err
		}
		Sim(func(ctx context.Context) {
			for _, name := range []string{"a", "", "b"} {
				Expect(spawn(ctx, name, note).Await(ctx)).Error().NotTo(HaveOccurred())
			}
		})
		Expect(labels).To(Equal([]string{"a", "", "b"}))
	})

	It("charge a ToThread to the task that calls it, whatever ctx that passes", func() {
		label := func(context.Context) (string, error) { return ownLabel(), nil }
		Real(func(ctx context.Context) {
			Expect(async.ToThread(ctx, label)).To(Equal("main"))
			Expect(async.ToThread(context.WithoutCancel(ctx), label)).To(Equal("main"))
		})
	})

	It("do not charge a pool's job to the task that happened to start its worker", func() {
		Real(func(ctx context.Context) {
			gate := make(chan struct{})
			spawn(ctx, "first", func(ctx context.Context) error {
				threadpool.Submit(ctx, nil, func(context.Context) (bool, error) { _, ok := <-gate; return ok, nil })
				return nil
			})
			Expect(async.Yield(ctx)).To(Succeed())
			job := threadpool.Submit(ctx, nil, func(context.Context) (string, error) { return ownLabel(), nil })
			close(gate)
			Expect(job.Await(ctx)).NotTo(Equal("first"))
		}, async.WithThreadPool(threadpool.New(1)))
	})
})

package files_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
)

var copySize = flag.Int("copy-mb", 1024, "the size of BenchmarkCopy's file, in MiB")

// copyFile copies in pieces of 1 MiB, through Read and Write alone.
func copyFile[F io.ReadWriteCloser](open, create func(string) (F, error), from, to string) error {
	source, err := open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := create(to)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{target}, struct{ io.Reader }{source}, make([]byte, 1<<20))
	return errors.Join(err, target.Close())
}

// BenchmarkCopy copies a file with this package and with os, by turns, and reports the median ratio of the times.
func BenchmarkCopy(b *testing.B) {
	from, to := filepath.Join(b.TempDir(), "from"), filepath.Join(b.TempDir(), "to")
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	source, err := os.Create(from)
	check(err)
	piece := make([]byte, 1<<20)
	for range *copySize {
		_, err := source.Write(piece)
		check(err)
	}
	check(errors.Join(source.Sync(), source.Close()))

	copiers := [2]func() error{
		func() error { return copyFile(os.Open, os.Create, from, to) },
		func() error {
			return async.Run(context.Background(), func(ctx context.Context) error {
				open := func(name string) (*file.File, error) { return file.Open(ctx, name) }
				create := func(name string) (*file.File, error) { return file.Create(ctx, name) }
				return copyFile(open, create, from, to)
			})
		},
	}
	var ratios []float64
	for b.Loop() {
		var took [2]time.Duration
		for turn := range copiers {
			i := (turn + len(ratios)) % 2 // They take turns to go first.
			start := time.Now()
			check(copiers[i]())
			took[i] = time.Since(start)
			check(os.Remove(to))
		}
		ratios = append(ratios, float64(took[1])/float64(took[0]))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "file/os")
}

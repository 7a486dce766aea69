package files_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
)

type mistake int

const (
	noMistake mistake = iota
	writeInPlace
	renameBeforeSync
	noFolderSync
	ackBeforeSync
	trustTornRecord
	retryFailedSync
)

// store keeps the numbered values that it is given, from 1 up.
type store interface {
	// write saves values until it fails, and calls ack for each that it claims will outlast a crash.
	write(ctx context.Context, ack func(version int)) error
	// recover returns the last version that is there.
	recover(ctx context.Context) (version int, err error)
}

// value spans sectors, and differs from other versions' in each.
func value(version int) []byte { return bytes.Repeat([]byte{byte(version)}, 700) }

// crashTest crashes a store at a random time, and fails unless it comes back with all that it acknowledged.
func crashTest(s store) Proc {
	return func(ctx context.Context) error {
		h := simnet.NewHost(ctx, "n1")
		acknowledged := 0
		writer := h.Spawn(func(ctx context.Context) error {
			_ = s.write(ctx, func(version int) { acknowledged = version }) // To stop at a disk error is correct.
			return nil
		})
		if err := async.Sleep(ctx, time.Duration(async.Rand(ctx).Int64N(int64(80*time.Millisecond)))); err != nil {
			return err
		}
		h.Crash()
		if _, err := writer.Await(ctx); err != nil {
			return err
		}
		version, err := s.recover(on(ctx, h))
		if err == nil && version < acknowledged {
			err = fmt.Errorf("version %d was acknowledged, but the disk has %d", acknowledged, version)
		}
		return err
	}
}

// steps calls each function until one fails.
func steps(fns ...func() error) error {
	for _, fn := range fns {
		if err := fn(); err != nil {
			return err
		}
	}
	return nil
}

func makeDataFolder(ctx context.Context) error {
	if err := file.MkdirAll(ctx, "/data", 0o777); err != nil {
		return err
	}
	return syncName(ctx, "/")
}

// snapshot replaces one file with each value.
type snapshot struct{ mistake }

func (s snapshot) write(ctx context.Context, ack func(int)) error {
	const name, temporary = "/data/state", "/data/state.new"
	err := makeDataFolder(ctx)
	for version := 1; err == nil; version++ {
		write := func(name string) func() error {
			return func() error { return file.WriteFile(ctx, name, value(version), 0o666) }
		}
		sync := func(name string) func() error { return func() error { return syncName(ctx, name) } }
		rename := func() error { return file.Rename(ctx, temporary, name) }
		switch s.mistake {
		case writeInPlace:
			err = steps(write(name), sync(name), sync("/data"))
		case renameBeforeSync:
			err = steps(write(temporary), rename, sync(name), sync("/data"))
		case noFolderSync:
			err = steps(write(temporary), sync(temporary), rename)
		default:
			err = steps(write(temporary), sync(temporary), rename, sync("/data"))
		}
		if err == nil {
			ack(version)
		}
	}
	return err
}

func (snapshot) recover(ctx context.Context) (int, error) {
	data, err := file.ReadFile(ctx, "/data/state")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case len(data) == 0 || data[0] == 0 || !bytes.Equal(data, value(int(data[0]))):
		return 0, errors.New("the state is damaged")
	}
	return int(data[0]), nil
}

// journal appends each value to a log, with a checksum.
type journal struct{ mistake }

func (j journal) write(ctx context.Context, ack func(int)) error {
	if err := makeDataFolder(ctx); err != nil {
		return err
	}
	log, err := file.OpenFile(ctx, "/data/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := syncName(ctx, "/data"); err != nil {
		return err
	}
	for version := 1; ; version++ {
		if _, err := log.Write(binary.BigEndian.AppendUint32(value(version), crc32.ChecksumIEEE(value(version)))); err != nil {
			return err
		}
		if j.mistake == ackBeforeSync {
			ack(version)
		}
		err := log.Sync()
		if err != nil && j.mistake == retryFailedSync {
			// This is the last record, since a later one could happen to save the sector that the two share.
			return steps(log.Sync, func() error { ack(version); return nil })
		}
		if err != nil {
			return err
		}
		ack(version)
	}
}

func (j journal) recover(ctx context.Context) (version int, err error) {
	data, err := file.ReadFile(ctx, "/data/log")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for size := len(value(0)); len(data) >= size+4; data = data[size+4:] {
		if j.mistake != trustTornRecord && crc32.ChecksumIEEE(data[:size]) != binary.BigEndian.Uint32(data[size:]) {
			break
		}
		version++
		if !bytes.Equal(data[:size], value(version)) {
			return 0, fmt.Errorf("record %d is damaged", version)
		}
	}
	return version, nil
}

// diskLines returns the departures of a report that tell of the disk.
func diskLines(report string) (lines []string) {
	_, departures, _ := strings.Cut(report, "\nDepartures from the default order")
	for line := range strings.Lines(departures) {
		if strings.Contains(line, "n1 lost ") || strings.Contains(line, "n1 failed ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

var _ = Describe("Explore, on a program that stores data", func() {
	const lostData = `n1 lost (the unsynced bytes \d+ to \d+|the (\d+ )?unsynced changes? in the length) of `

	DescribeTable("finds a classic mistake within 200 seeds, and shrinks it to what the disk did",
		func(s store, causes []string, opts ...asynctest.Option) {
			report := RecordExplore(200, crashTest(s), opts...).Fatal
			GinkgoWriter.Println(report)
			Expect(report).To(ContainSubstring("AIO_SEED="))
			var want []any
			for _, cause := range causes {
				want = append(want, MatchRegexp(cause))
			}
			Expect(diskLines(report)).To(HaveExactElements(want...))
		},
		Entry("writing in place", snapshot{writeInPlace}, []string{lostData + "/data/state"}),
		Entry("renaming before Sync", snapshot{renameBeforeSync}, []string{lostData + "/data/state"}),
		Entry("not syncing the folder", snapshot{noFolderSync}, []string{`n1 lost the unsynced (creation|rename) of /data/state.new`}),
		Entry("acknowledging before Sync", journal{ackBeforeSync}, []string{lostData + "/data/log"}),
		Entry("trusting a torn last record", journal{trustTornRecord}, []string{`n1 lost the unsynced bytes \d+ to \d+ of /data/log`}),
		Entry("going on after a failed Sync", journal{retryFailedSync},
			[]string{`n1 failed a Sync of /data/log with E`, `n1 lost the unsynced bytes \d+ to \d+ of /data/log`},
			asynctest.DiskFaults()),
	)

	DescribeTable("passes the correct program, with and without faults and delays",
		func(s store) {
			runs := 300
			if *full {
				runs = 10_000
			}
			asynctest.Explore(GinkgoT(), runs, crashTest(s))
			asynctest.Explore(GinkgoT(), runs, crashTest(s), asynctest.DiskFaults(), asynctest.MaxDelay(20*time.Millisecond))
		},
		Entry("that replaces a file", snapshot{noMistake}),
		Entry("that appends to a log", journal{noMistake}),
	)
})

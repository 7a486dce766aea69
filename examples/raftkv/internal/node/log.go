package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async/file"
)

// logFormat is the first line of a log. Records follow, each with raft's term, vote and commit index, and any new entries.
//
// A record is synced before anything is written after it. So a bad record that nothing follows was torn by a crash, and nobody
// was told of it; any other was damaged later, and the node has lost what it promised to keep. To put the last record in that
// second class, an empty record, the seal, follows it once it is synced. The next record overwrites the seal.
const logFormat = "raftkv log, format 1\n"

const runTheOthers = "start the other two nodes with -node, since between them they have every acknowledged write"

// diskLog keeps on disk what raft must remember through a restart.
type diskLog struct {
	file     *file.File // Its offset is the end of the last record that is not a seal.
	memory   *raft.MemoryStorage
	skipSync bool
}

// openLog reads the log in folder into memory, and starts a log if there is none. An existing log needs no free space.
func openLog(ctx context.Context, folder string, memory *raft.MemoryStorage) (*diskLog, error) {
	name := filepath.Join(folder, "log")
	if err := ensureFile(ctx, name, []byte(logFormat)); err != nil {
		return nil, err
	}
	f, err := file.OpenFile(ctx, name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	l := &diskLog{file: f, memory: memory}
	last, end, err := l.replay(f)
	if err == nil {
		err = l.resume(last, end)
	}
	if err != nil {
		l.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return l, nil
}

// replay loads the records of a log, and returns where the last whole one that is not a seal starts and ends.
func (l *diskLog) replay(log io.ReaderAt) (last, end int64, err error) {
	from := func(offset int64) io.Reader { return io.NewSectionReader(log, offset, math.MaxInt64-offset) }
	r := &countingReader{Reader: bufio.NewReaderSize(from(0), 1<<20)}
	format, err := io.ReadAll(io.LimitReader(r, int64(len(logFormat))))
	if err != nil {
		return 0, 0, err
	}
	if string(format) != logFormat {
		return 0, 0, fmt.Errorf("it does not start with %q; use the version that wrote it, or another folder", logFormat)
	}
	for last, end = r.count, r.count; ; {
		start := r.count
		m, err := readRecord(r)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errBadRecord) {
			rest, err := io.ReadAll(from(start))
			if err == nil && hasLaterRecord(rest) {
				err = fmt.Errorf("the record at byte %d was synced, and is now damaged; %s", start, runTheOthers)
			}
			return last, end, err
		}
		if err == nil {
			err = l.remember(&raftpb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}, m.GetEntries())
		}
		if err != nil {
			return 0, 0, err
		}
		if r.count > start+headerSize {
			last, end = start, r.count
		}
	}
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// resume drops what follows the last record, and writes that record again. If an earlier process failed to sync it, it can
// still be read, but no further Sync would save it otherwise.
func (l *diskLog) resume(last, end int64) error {
	record := make([]byte, end-last)
	if _, err := l.file.ReadAt(record, last); err != nil {
		return err
	}
	if err := l.file.Truncate(end); err != nil {
		return err
	}
	if _, err := l.file.Seek(last, io.SeekStart); err != nil {
		return err
	}
	if _, err := l.file.Write(record); err != nil {
		return err
	}
	return l.syncAndSeal()
}

func (l *diskLog) syncAndSeal() error {
	if err := l.file.Sync(); err != nil {
		return err
	}
	if err := writeRecord(l.file, &raftpb.Message{}); err != nil {
		return err
	}
	_, err := l.file.Seek(-headerSize, io.SeekCurrent)
	return err
}

func (l *diskLog) remember(state *raftpb.HardState, entries []*raftpb.Entry) error {
	if !raft.IsEmptyHardState(state) {
		if err := l.memory.SetHardState(state); err != nil {
			return err
		}
	}
	return l.memory.Append(entries)
}

// save returns once the state and the entries in ready will outlast a crash. A new commit index alone need not.
func (l *diskLog) save(ready raft.Ready) error {
	err := l.remember(ready.HardState, ready.Entries)
	if err != nil || !ready.MustSync {
		return err
	}
	state, _, err := l.memory.InitialState()
	if err != nil {
		return err
	}
	err = writeRecord(l.file, &raftpb.Message{Term: state.Term, Vote: state.Vote, Commit: state.Commit, Entries: ready.Entries})
	if err != nil || l.skipSync {
		return err
	}
	return l.syncAndSeal()
}

// close ignores the error, since all that matters has been synced.
func (l *diskLog) close() { _ = l.file.Close() }

package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async/file"
)

// logFormat is the first line of a log. Records follow, each with raft's term, vote and commit index, and any new entries.
const logFormat = "raftkv log, format 1\n"

// diskLog keeps on disk what raft must remember through a restart.
type diskLog struct {
	file     *file.File
	memory   *raft.MemoryStorage
	skipSync bool
}

// openLog reads the log in folder into memory, and starts a log if there is none.
//
// It goes on in a copy of the file. That drops a torn last record. It also saves what an earlier process failed to sync,
// which can still be read, but which no further Sync of that file would save.
func openLog(ctx context.Context, folder string, memory *raft.MemoryStorage) (*diskLog, error) {
	l := &diskLog{memory: memory}
	name := filepath.Join(folder, "log")
	data, err := file.ReadFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte(logFormat), file.MkdirAll(ctx, folder, 0o700)
	}
	if err != nil {
		return nil, err
	}
	whole, err := l.replay(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := replaceFile(ctx, name, data[:whole]); err != nil {
		return nil, err
	}
	l.file, err = file.OpenFile(ctx, name, os.O_WRONLY|os.O_APPEND, 0)
	return l, err
}

// replay loads the records in data, and returns where the last whole one ends.
func (l *diskLog) replay(data []byte) (int, error) {
	records, known := bytes.CutPrefix(data, []byte(logFormat))
	if !known {
		return 0, fmt.Errorf("it does not start with %q; use the version that wrote it, or another folder", logFormat)
	}
	r := bytes.NewReader(records)
	for {
		end := len(data) - r.Len()
		m, err := readRecord(r)
		if err != nil {
			// Each record is synced before the next is written, so a crash can tear only the last.
			if hasLaterRecord(data[end:]) {
				return 0, fmt.Errorf("the record at byte %d is damaged, and is not the last; restore the file", end)
			}
			return end, nil
		}
		if err := l.remember(&raftpb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}, m.GetEntries()); err != nil {
			return 0, err
		}
	}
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
	return l.file.Sync()
}

// close ignores the error, since all that matters has been synced.
func (l *diskLog) close() { _ = l.file.Close() }

// replaceFile gives name new contents. A crash leaves the old or the new, and after a nil error the new.
func replaceFile(ctx context.Context, name string, data []byte) error {
	temporary := name + ".new"
	f, err := file.Create(ctx, temporary)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := f.Close(); err != nil { // Windows renames no open file
		return err
	}
	if err := file.Rename(ctx, temporary, name); err != nil {
		return err
	}
	// Any of the folders above it may be new too.
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if err := syncFolder(ctx, filepath.Dir(name)); err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(ctx context.Context, name string) error {
	folder, err := file.Open(ctx, name)
	if errors.Is(err, fs.ErrPermission) { // so it is not one that this program made
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

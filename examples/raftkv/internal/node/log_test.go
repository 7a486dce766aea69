package node

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replay returns where the last whole record in data ends.
func replay(data []byte) (int, error) {
	_, end, err := (&diskLog{memory: raft.NewMemoryStorage()}).replay(bytes.NewReader(data))
	return int(end), err
}

// saveEntries starts a log in /data, saves a record for each entry's data, and returns the file's contents.
func saveEntries(ctx context.Context, t *testing.T, entries ...[]byte) []byte {
	l, err := openLog(ctx, "/data", raft.NewMemoryStorage())
	check(t, err)
	defer l.close()
	for i, data := range entries {
		entry := &raftpb.Entry{Index: new(uint64(i + 1)), Data: data}
		check(t, l.save(raft.Ready{MustSync: true, HardState: &raftpb.HardState{Term: new(uint64(1))}, Entries: []*raftpb.Entry{entry}}))
	}
	log, err := file.ReadFile(ctx, "/data/log")
	check(t, err)
	return log
}

func TestDamageToAnySavedRecordIsRefused(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		log := saveEntries(ctx, t, []byte("a"), []byte("b"), []byte("c"))
		seal := len(log) - headerSize
		for at := len(logFormat); at < len(log); at++ {
			data := bytes.Clone(log)
			data[at] ^= 1
			end, err := replay(data)
			switch {
			case at >= seal && (err != nil || end != seal):
				t.Errorf("with byte %d damaged, replay returned %d, %v; want %d, where the seal starts", at, end, err, seal)
			case at < seal && (err == nil || !strings.Contains(err.Error(), "is now damaged")):
				t.Errorf("with byte %d damaged, replay returned %d, %v; want it to refuse the log", at, end, err)
			}
		}
		return nil
	})
}

// lookalike returns a value whose base64 is a header with the right checksum.
func lookalike() []byte {
	for i := 0; ; i++ {
		text := fmt.Appendf(nil, "%08d", i)
		value, err := base64.StdEncoding.AppendDecode(nil, binary.BigEndian.AppendUint32(text, crc32.ChecksumIEEE(text)))
		if err == nil && len(value) == 9 {
			return value
		}
	}
}

func TestATornRecordIsDroppedThoughItsValueLooksLikeARecord(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		data, err := json.Marshal(command{Value: lookalike()})
		check(t, err)
		log := saveEntries(ctx, t, data)
		whole, seal := log[:len(log)-headerSize], log[len(log)-headerSize:]
		for at := len(logFormat) + 1; at < len(whole); at++ {
			// A crash leaves each sector as it was or as it was written. The record went over the seal of the one before.
			before := slices.Concat([]byte(logFormat), seal, make([]byte, len(whole)))[:len(whole)]
			for _, torn := range [][]byte{whole[:at], slices.Concat(before[:at], whole[at:]), slices.Concat(whole[:at], before[at:])} {
				if end, err := replay(torn); !bytes.Equal(torn, whole) && (err != nil || end != len(logFormat)) {
					t.Errorf("with the log torn at byte %d, replay returned %d, %v; want the record dropped", at, end, err)
				}
			}
		}
		return nil
	})
}

func fillDisk(ctx context.Context, t *testing.T) {
	f, err := file.Create(ctx, "/filler")
	check(t, err)
	defer f.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func TestAFullDiskOpensALogAndIsLeftWithNoTemporaryFile(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		saveEntries(ctx, t, make([]byte, MaxValue))
		check(t, file.WriteFile(ctx, "/data/log.new", nil, 0o600))
		check(t, file.MkdirAll(ctx, "/empty", 0o700))
		check(t, file.WriteFile(ctx, "/empty/log.new", nil, 0o600))
		fillDisk(ctx, t)
		if _, err := openLog(ctx, "/empty", raft.NewMemoryStorage()); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("starting a log returned %v; want ENOSPC", err)
		}
		l, err := openLog(ctx, "/data", raft.NewMemoryStorage())
		check(t, err)
		l.close()
		for _, name := range []string{"/data/log.new", "/empty/log.new"} {
			if _, err := file.Stat(ctx, name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s is left: %v", name, err)
			}
		}
		return nil
	})
}

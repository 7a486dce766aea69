package node

import (
	"bytes"
	"strings"
	"testing"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

func TestOnlyADamagedLastRecordIsDropped(t *testing.T) {
	log := bytes.NewBufferString(logFormat)
	last := 0
	for term := range uint64(3) {
		last = log.Len()
		if err := writeRecord(log, &raftpb.Message{Term: new(term + 1)}); err != nil {
			t.Fatal(err)
		}
	}
	for at := len(logFormat); at < log.Len(); at++ {
		data := bytes.Clone(log.Bytes())
		data[at] ^= 1
		end, err := (&diskLog{memory: raft.NewMemoryStorage()}).replay(data)
		switch {
		case at >= last && (err != nil || end != last):
			t.Errorf("with byte %d damaged, replay returned %d, %v; want %d, where the last record starts", at, end, err, last)
		case at < last && (err == nil || !strings.Contains(err.Error(), "is not the last")):
			t.Errorf("with byte %d damaged, replay returned %d, %v; want it to refuse the log", at, end, err)
		}
	}
}

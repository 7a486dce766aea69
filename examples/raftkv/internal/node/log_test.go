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

func TestATornRecordIsDroppedThoughItsValueHoldsARecord(t *testing.T) {
	var value bytes.Buffer
	if err := writeRecord(&value, &raftpb.Message{Term: new(uint64(1))}); err != nil {
		t.Fatal(err)
	}
	value.WriteString("and more")
	log := bytes.NewBufferString(logFormat)
	if err := writeRecord(log, &raftpb.Message{Entries: []*raftpb.Entry{{Data: value.Bytes()}}}); err != nil {
		t.Fatal(err)
	}
	for size := len(logFormat); size < log.Len(); size++ {
		end, err := (&diskLog{memory: raft.NewMemoryStorage()}).replay(log.Bytes()[:size])
		if err != nil || end != len(logFormat) {
			t.Errorf("with the log cut at byte %d, replay returned %d, %v; want the record dropped", size, end, err)
		}
	}
}

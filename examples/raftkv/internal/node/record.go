package node

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A record carries one raft message, in the log and between nodes: four bytes of length, four of CRC-32, and the message
// as a protocol buffer. The numbers are big-endian.
const headerSize = 8

var errBadRecord = errors.New("a record is damaged")

func writeRecord(w io.Writer, m *raftpb.Message) error {
	record, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, headerSize), m)
	if err != nil {
		return err
	}
	body := record[headerSize:]
	if len(body) > math.MaxInt32 {
		return errors.New("a message is too large for a record")
	}
	binary.BigEndian.PutUint32(record, uint32(len(body)))
	binary.BigEndian.PutUint32(record[4:], crc32.ChecksumIEEE(body))
	_, err = w.Write(record)
	return err
}

// readRecord returns io.EOF if r ends before a record, and io.ErrUnexpectedEOF or errBadRecord for part of one.
func readRecord(r io.Reader) (*raftpb.Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size, sum := binary.BigEndian.Uint32(header[:]), binary.BigEndian.Uint32(header[4:])
	// The size may be garbage, so memory is taken only as bytes arrive.
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return nil, err
	}
	// A run of zeros, which a crash can leave, has the checksum of an empty body.
	if size == 0 || int64(len(body)) != int64(size) || crc32.ChecksumIEEE(body) != sum {
		return nil, errBadRecord
	}
	m := new(raftpb.Message)
	return m, proto.Unmarshal(body, m)
}

// containsRecord reports whether a whole record starts anywhere in data. It tries every offset, since a damaged length
// does not say where the next record is.
func containsRecord(data []byte) bool {
	for ; len(data) > headerSize; data = data[1:] {
		size := int64(binary.BigEndian.Uint32(data))
		if size == 0 || size > int64(len(data)-headerSize) {
			continue
		}
		if _, err := readRecord(bytes.NewReader(data)); err == nil {
			return true
		}
	}
	return false
}

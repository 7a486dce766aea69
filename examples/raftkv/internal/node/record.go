package node

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A record carries one raft message, in the log and between nodes: a header, and then the message as a protocol buffer.
// The header has three big-endian numbers of four bytes: the message's length, its CRC-32, and the CRC-32 of those two.
const headerSize = 12

// maxRecord keeps the first byte of every header below the characters of JSON. A log entry is JSON, so no value that a client
// puts can pass for a header.
const maxRecord = ' '<<24 - 1

var errBadRecord = errors.New("a record is damaged")

func writeRecord(w io.Writer, m *raftpb.Message) error {
	record, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, headerSize), m)
	if err != nil {
		return err
	}
	body := record[headerSize:]
	if len(body) > maxRecord {
		return errors.New("a message is too large for a record")
	}
	binary.BigEndian.PutUint32(record, uint32(len(body)))
	binary.BigEndian.PutUint32(record[4:], crc32.ChecksumIEEE(body))
	binary.BigEndian.PutUint32(record[8:], crc32.ChecksumIEEE(record[:8]))
	_, err = w.Write(record)
	return err
}

// readRecord returns io.EOF if r ends before a record, and io.ErrUnexpectedEOF or errBadRecord for part of one.
func readRecord(r io.Reader) (*raftpb.Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	if !startsWithHeader(header[:]) {
		return nil, errBadRecord
	}
	size, sum := binary.BigEndian.Uint32(header[:]), binary.BigEndian.Uint32(header[4:])
	// The sender may never deliver that many bytes, so memory is taken only as they arrive.
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return nil, err
	}
	if int64(len(body)) != int64(size) || crc32.ChecksumIEEE(body) != sum {
		return nil, errBadRecord
	}
	m := new(raftpb.Message)
	return m, proto.Unmarshal(body, m)
}

// startsWithHeader reports whether data starts with a header that is whole and undamaged.
func startsWithHeader(data []byte) bool {
	return len(data) >= headerSize && binary.BigEndian.Uint32(data) <= maxRecord &&
		crc32.ChecksumIEEE(data[:8]) == binary.BigEndian.Uint32(data[8:])
}

// hasLaterRecord reports whether another record begins after the damaged one at the start of data.
func hasLaterRecord(data []byte) bool {
	if startsWithHeader(data) {
		end := headerSize + int64(binary.BigEndian.Uint32(data))
		data = data[min(end, int64(len(data))):]
	}
	// A damaged header does not say where the next one is, so every offset is tried.
	for ; len(data) >= headerSize; data = data[1:] {
		if startsWithHeader(data) {
			return true
		}
	}
	return false
}

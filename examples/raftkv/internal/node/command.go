package node

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// command is the data of a log entry, as JSON. The key is bytes because JSON would alter a string that is not UTF-8.
type command struct {
	Request    string
	Key, Value []byte
}

// parseCommand takes a command apart. The value is a part of data, so a node holds it once, in its log.
func parseCommand(data []byte) (request, key string, value Value, err error) {
	head, tail, found := bytes.Cut(data, []byte(`,"Value":`))
	if !found {
		return "", "", nil, errors.New("the command has no value")
	}
	if string(tail) != "null}" {
		value = bytes.Trim(tail, `"}`)
	}
	var c command
	err = json.Unmarshal(slices.Concat(head, []byte("}")), &c)
	return c.Request, string(c.Key), value, err
}

// Value is a value as the log holds it, which is in base64.
type Value []byte

// WriteTo writes the bytes that were put. It decodes them in pieces, so a slow reader holds little memory.
func (v Value) WriteTo(w io.Writer) (written int64, err error) {
	var decoded []byte
	for piece := range slices.Chunk(v, 32<<10) {
		if decoded, err = base64.StdEncoding.AppendDecode(decoded[:0], piece); err != nil {
			return written, err
		}
		n, err := w.Write(decoded)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

package main

import (
	"context"
	"errors"
	"io"
	"net"
)

const firstBuffer, largestBuffer = 512, 32 << 10

// echo is io.Copy(conn, conn), except that only a connection that fills its buffer gets a large one. While a peer does
// not read, Write suspends this task and nothing more is taken from that peer.
func echo(_ context.Context, conn net.Conn) error {
	buf := make([]byte, firstBuffer)
	for {
		n, err := conn.Read(buf)
		if n > 0 {
			if _, err := conn.Write(buf[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if n == len(buf) && n < largestBuffer {
			buf = make([]byte, 4*n)
		}
	}
}

//go:build !unix || aix || aio_portable

package system

import (
	"os"
	"time"

	"github.com/aio/aio/internal/netio/netcap"
)

// maxPipeWrite bounds the piece that a blockingPipe copies and writes at once.
const maxPipeWrite = 32 << 10

// AdoptPipe implements netcap.Pipes.
func (n *Network) AdoptPipe(end *os.File) (netcap.Conn, error) {
	plain := conn{portable: portable{file: end}, stream: end}
	if end.SetDeadline(time.Time{}) == nil {
		plain.track(n, &plain, nil)
		return &plain, nil
	}
	p := &blockingPipe{conn: plain}
	p.track(n, p, nil)
	return p, nil
}

// blockingPipe is a pipe without deadlines, as on Windows. Nothing interrupts a call on it for certain, so the loop never
// waits for one: a write works on a copy, which goes on if its caller gives up.
type blockingPipe struct {
	conn
	piece   []byte
	counted bool // AbortWrite has reported the piece under way as written.
}

func (p *blockingPipe) Write(b []byte) (written int, _ error) {
	if p.write.started() {
		if !p.write.collect() {
			return 0, netcap.ErrPending
		}
		if !p.counted {
			written = p.written
		}
		if p.writeErr != nil || written == len(b) {
			return written, cause(p.writeErr)
		}
	}
	p.piece = append(p.piece[:0], b[written:min(len(b), written+maxPipeWrite)]...)
	p.counted = false
	p.write.start(p.network, func() { p.written, p.writeErr = p.stream.Write(p.piece) })
	return written, netcap.ErrPending
}

func (p *blockingPipe) AbortWrite() int {
	if p.counted {
		return 0 // The caller was still waiting for an earlier write's piece.
	}
	p.counted = true
	return len(p.piece)
}

// Close leaves the work to a goroutine. A piece that has been counted must go out first, and os.File.Close waits for a read
// that its cancellation has just missed. Either can last until the child exits.
func (p *blockingPipe) Close() error {
	if !p.untrack() {
		return nil
	}
	writing := p.write.finished
	go func() {
		if writing != nil {
			<-writing
		}
		_ = p.file.Close()
	}()
	return nil
}

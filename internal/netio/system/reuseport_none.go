//go:build !unix || solaris

package system

import (
	"errors"
	"fmt"
	"syscall"
)

func setReusePort(_, _ string, _ syscall.RawConn) error {
	return fmt.Errorf("stream.ReusePort: %w on this system; listen once, without it", errors.ErrUnsupported)
}

//go:build !linux

package file

import (
	"context"
	"io/fs"
	"os"
)

// openReal is os.OpenFile. Only Linux can tell whether a named pipe has a writer without waiting for one.
func openReal(_ context.Context, name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

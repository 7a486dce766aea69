package system

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// socketFile is the file that a Unix listener has created. The zero value is none.
type socketFile struct {
	path     string
	identity os.FileInfo
	removed  *sync.Once
}

// takeSocketFile takes the removal of l's file over from package net, which would remove whatever has the path by then.
func takeSocketFile(l net.Listener) socketFile {
	unixListener, ok := l.(*net.UnixListener)
	if !ok || strings.HasPrefix(l.Addr().String(), "@") { // An abstract address has no file.
		return socketFile{}
	}
	path := l.Addr().String()
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) { // The process may change its directory.
		path = dir + string(filepath.Separator) + path
	}
	identity, err := os.Lstat(path)
	if err != nil {
		return socketFile{}
	}
	unixListener.SetUnlinkOnClose(false)
	return socketFile{path, identity, new(sync.Once)}
}

// remove removes the file, unless another has taken its path. Call it before closing the socket, which until then keeps
// the file's identity from being reused. Only the first call acts, and any goroutine may make it.
func (f *socketFile) remove() {
	if f.identity == nil {
		return
	}
	f.removed.Do(func() {
		if current, err := os.Lstat(f.path); err == nil && os.SameFile(current, f.identity) {
			_ = os.Remove(f.path) // Package net does not mind a failure either.
		}
	})
}

package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// makePrivate keeps a SQLite database from other users, since it holds the passwords in subscribers' URLs. It creates the file
// if that is missing, and SQLite gives the files that it adds the same mode.
func makePrivate(path string) error {
	if path == ":memory:" {
		return nil
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		return f.Close()
	}
	if err != nil {
		return err
	}
	for _, name := range []string{target, target + "-wal", target + "-shm"} {
		// A mode that lets in a group, and nobody else, is somebody's choice. So is a file that another user owns.
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Mode()&0o007 != 0 {
			if err := os.Chmod(name, 0o600); err != nil && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
	}
	return nil
}

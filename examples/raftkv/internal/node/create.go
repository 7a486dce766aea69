package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
)

// ensureFile makes a file that holds data, unless one has that name. After a nil error the file outlasts a crash.
func ensureFile(ctx context.Context, name string, data []byte) error {
	temporary := name + ".new"
	_, err := file.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = writeSynced(ctx, temporary, data); err == nil {
			err = file.Rename(ctx, temporary, name)
		}
	}
	// This start may have left the temporary file, or one that crashed.
	_ = async.Shield(ctx, func(ctx context.Context) error { return file.Remove(ctx, temporary) })
	// Any of the folders above it may be new too.
	for ; err == nil && name != filepath.Dir(name); name = filepath.Dir(name) {
		err = syncFolder(ctx, filepath.Dir(name))
	}
	return err
}

func writeSynced(ctx context.Context, name string, data []byte) error {
	if err := file.MkdirAll(ctx, filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := file.OpenFile(ctx, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func syncFolder(ctx context.Context, name string) error {
	folder, err := file.Open(ctx, name)
	if errors.Is(err, fs.ErrPermission) { // so it is not one that this program made
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

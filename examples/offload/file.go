package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// file is a path and, in time, its digest or the reason that it has none.
type file struct {
	path string
	sum  []byte
	err  error
}

// walk visits every regular file under root, and every folder that it cannot read.
func walk(root string, visit func(file) error) error {
	// The separator makes WalkDir follow root if that is a link.
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type().IsRegular() {
			return visit(file{path: path, err: err})
		}
		return nil
	})
}

// hash fills in f. Its own error is only ever ctx's, since one bad file should not stop the others.
func (f file) hash(ctx context.Context) (file, error) {
	if f.err == nil {
		f.sum, f.err = digest(ctx, f.path)
	}
	return f, ctx.Err()
}

func digest(ctx context.Context, path string) ([]byte, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	sum := sha256.New()
	for ctx.Err() == nil { // ToThread waits for its function, so a long one has to watch ctx
		if _, err := io.CopyN(sum, in, 1<<20); errors.Is(err, io.EOF) {
			return sum.Sum(nil), nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// line is in sha256sum's format, where a leading backslash says that the name is escaped.
func (f file) line() string {
	if name := escaper.Replace(f.path); name != f.path {
		return fmt.Sprintf(`\%x  %s`, f.sum, name)
	}
	return fmt.Sprintf("%x  %s", f.sum, f.path)
}

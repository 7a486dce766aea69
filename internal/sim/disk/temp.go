package disk

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// tempFolder is where a temporary file goes by default. os.TempDir depends on the machine, and a run must not.
const tempFolder = "/tmp"

var errPatternHasSeparator = errors.New("pattern contains path separator") // This is the text of package os's.

// CreateTemp is os.CreateTemp.
func (m *mount) CreateTemp(dir, pattern string) (*file, error) {
	f := &file{mount: m, flag: os.O_RDWR}
	name, err := m.makeTemp("createtemp", "open", dir, pattern, 0o600, f.attach)
	if err != nil {
		return nil, err
	}
	f.name = name
	return f, nil
}

// MkdirTemp is os.MkdirTemp.
func (m *mount) MkdirTemp(dir, pattern string) (string, error) {
	return m.makeTemp("mkdirtemp", "mkdir", dir, pattern, fs.ModeDir|0o700, func(*node) {})
}

// makeTemp creates a node under a new name, which depends only on the host, the pattern, and how often that has been used.
func (m *mount) makeTemp(op, systemCall, dir, pattern string, mode fs.FileMode, made func(*node)) (string, error) {
	if strings.ContainsAny(pattern, "/"+string(os.PathSeparator)) {
		return "", pathError(op, pattern, errPatternHasSeparator)
	}
	prefix, suffix := pattern, ""
	if star := strings.LastIndexByte(pattern, '*'); star >= 0 {
		prefix, suffix = pattern[:star], pattern[star+1:]
	}
	name := dir
	err := m.do(func(d *device) error {
		if dir == "" {
			dir = tempFolder
			d.provideTempFolder()
		}
		for {
			d.temps[pattern]++
			number := uint32(d.stream(strconv.FormatUint(d.temps[pattern], 10) + ":" + pattern + ":temp"))
			name = strings.TrimSuffix(dir, "/") + "/" + prefix + strconv.FormatUint(uint64(number), 10) + suffix
			t, err := d.locate(name)
			if err != nil {
				return err
			}
			n, err := d.create(t, mode)
			if err == nil {
				made(n)
			}
			if !errors.Is(err, syscall.EEXIST) {
				return err
			}
		}
	})
	if err != nil {
		return "", pathError(systemCall, name, err)
	}
	return name, nil
}

// provideTempFolder makes tempFolder if it is missing. A real machine has had it all along, so no crash undoes that.
func (d *device) provideTempFolder() {
	t, _ := d.locate(tempFolder)
	if _, err := d.create(t, fs.ModeDir|fs.ModePerm); err != nil {
		return // It exists, or else the caller meets the same error.
	}
	for c := range d.root.changes.All() {
		if c.node == t.occupant(current) && c.applies(d.root) {
			d.save(c)
			return
		}
	}
}

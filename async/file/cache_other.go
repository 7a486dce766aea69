//go:build !linux

package file

import "os"

// pageCache is empty, since only Linux has a read that refuses to wait for the disk.
type pageCache struct{}

func (*pageCache) init(*os.File, int) {}

func (*pageCache) fill([]byte, int64) bool { return false }

//go:build unix

package disk

import "golang.org/x/sys/unix"

// Measure returns the space of the file system that holds a folder.
func Measure(dir string) (Space, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	block := int64(fs.Bsize)                                                           //nolint:unconvert // Its type differs between systems.
	return Space{Free: int64(fs.Bavail) * block, Total: int64(fs.Blocks) * block}, err //nolint:gosec // No disk has 2^63 bytes.
}

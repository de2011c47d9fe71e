package disk

import "golang.org/x/sys/windows"

// Measure returns the space of the file system that holds a folder.
func Measure(dir string) (Space, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, &total, nil)
	return Space{Free: int64(free), Total: int64(total)}, err //nolint:gosec // No disk has 2^63 bytes.
}

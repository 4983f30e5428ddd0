// Package atomicfile replaces a file so that a reader, or a crash, sees all of the old one or all of the new.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write puts data at path, or at what path links to, with exactly the given mode.
func Write(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, func(*os.File) error { return nil })
}

var errOwner = errors.New("the owner cannot be kept")

// Replace puts data in a file that exists, and keeps its mode and owner. A caller
// that may not give a file away has to write it in place, which is not atomic.
func Replace(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	err = write(path, data, info.Mode().Perm(), func(temporary *os.File) error {
		if copyOwner(info, temporary) != nil {
			return errOwner
		}
		return nil
	})
	if errors.Is(err, errOwner) {
		return os.WriteFile(path, data, info.Mode().Perm())
	}
	return err
}

func write(path string, data []byte, mode fs.FileMode, prepare func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".addonctl-*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // it is gone already if all went well
	_, err = temporary.Write(data)
	if err := errors.Join(err, prepare(temporary), temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(temporary.Name(), path)
}

//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(from fs.FileInfo, to *os.File) error {
	owner, isKnown := from.Sys().(*syscall.Stat_t)
	if !isKnown {
		return nil
	}
	return to.Chown(int(owner.Uid), int(owner.Gid))
}

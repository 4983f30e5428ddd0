//go:build !unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

// copyOwner cannot copy an access control list, so Replace writes in place.
func copyOwner(fs.FileInfo, *os.File) error { return errors.ErrUnsupported }

package values

import (
	"crypto/sha256"
	"encoding/hex"
)

// Hash returns a short digest of some data. Stack names and saved plans store it, so it must never change.
func Hash(data ...any) string {
	sum := sha256.Sum256([]byte(JSON(data)))
	return hex.EncodeToString(sum[:16])
}

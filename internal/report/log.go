package report

import (
	"fmt"
	"io"
	"time"

	"github.com/kris-nova/logger"
)

// Verbosity is as in eksctl.
const (
	Silent  = 0
	Normal  = 3
	Verbose = 4
)

// The logger is global and reads its first argument as a format, so only this
// file touches it, and hands it "%s" and a finished line. Progress serialises the calls.

func setUpLog(verbosity int) {
	levels := []int{0, logger.LogCritical, logger.LogWarning, logger.LogInfo | logger.LogSuccess, logger.LogDebug}
	logger.BitwiseLevel = 0
	for _, level := range levels[:min(max(verbosity, Silent), Verbose)+1] {
		logger.BitwiseLevel |= level
	}
	logger.Line = func(_, format string, args ...any) string {
		return time.Now().Format(time.TimeOnly) + " " + fmt.Sprintf(format, args...) + "\n"
	}
}

func logLine(out io.Writer, c color, line string) {
	logger.Writer = out
	levels := map[color]logger.LoggerFunc{plain: logger.Info, green: logger.Success, yellow: logger.Warning, red: logger.Critical, faint: logger.Debug}
	levels[c]("%s", line)
}

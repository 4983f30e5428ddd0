package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
)

const (
	exitOK       = 0
	exitFailed   = 1
	exitPending  = 2
	exitRefused  = 3
	exitTimedOut = 4
	// exitSignal plus the signal's number is what shells report.
	exitSignal = 128
)

// exitCode maps how each cluster ended to the one code that speaks for the run.
func exitCode(ctx context.Context, statuses []addon.Status, wrote bool) int {
	has := func(status addon.Status) bool { return slices.Contains(statuses, status) }
	received, signalled := errors.AsType[interruption](context.Cause(ctx))
	switch {
	case signalled && has(addon.Interrupted):
		return exitSignal + int(received)
	case has(addon.Failed), has(addon.RolledBack), has(addon.Interrupted), has(fleet.Refused) && wrote:
		return exitFailed
	case has(addon.TimedOut):
		return exitTimedOut
	case has(fleet.Refused):
		return exitRefused
	case has(addon.Skipped):
		return exitFailed
	}
	return exitOK
}

// interruption is the cause of a context that a signal ended.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }

// Is lets an interruption count as the cancellation that it is, wherever a cause stands in for ctx.Err.
func (interruption) Is(target error) bool { return target == context.Canceled }

// untilSignalled returns a context that the first SIGINT or SIGTERM ends. A second one kills at once.
func untilSignalled() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			cancel(interruption(received.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

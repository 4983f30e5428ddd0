package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

// measure runs one workload with one tool, in an account of its own.
func measure(ctx context.Context, w workload, t tool, scale float64) (result row, err error) {
	result = row{workload: w.name, tool: t.name}
	defer func() { result.ok = err == nil }()

	s := newScene(w, scale)
	job := w.arrange(s)
	server, err := s.Listen("127.0.0.1:0")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	space, err := newWorkspace(t.binary, server.Env)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, space.remove()) }()
	for cluster, config := range s.configs {
		if err := space.write(configPath(cluster), config); err != nil {
			return result, err
		}
	}
	commands, err := t.prepare(ctx, space, s, job)
	if err != nil {
		return result, err
	}

	untimedCalls, started := len(s.Calls()), time.Now()
	all, runErr := runTogether(ctx, space, commands)
	result.elapsed, result.floor, result.peakKB = all.ended.Sub(started), job.floor, all.peakKB
	result.count(s.Calls()[untimedCalls:])
	endErr := job.verify(all.output)
	for _, violation := range s.Violations() {
		result.violations++
		endErr = errors.Join(endErr, errors.New(violation))
	}
	return result, errors.Join(runErr, endErr)
}

func newScene(w workload, scale float64) *scene {
	s := &scene{configs: map[string]string{}}
	if w.timed {
		s.timing = scaledTiming(scale)
	}
	s.Account = sandbox.New(sandbox.Options{Region: region, Timing: s.timing, RateLimits: w.rateLimits, LogCalls: true})
	return s
}

// runTogether reports the memory of the largest command, not of all: they share much of it.
func runTogether(ctx context.Context, space *workspace, commands [][]string) (finished, error) {
	results, errs := make([]finished, len(commands)), make([]error, len(commands))
	var running sync.WaitGroup
	for i, args := range commands {
		running.Go(func() { results[i], errs[i] = space.run(ctx, args) })
	}
	running.Wait()

	var all finished
	failed := 0
	for i, one := range results {
		all.output, all.peakKB = all.output+one.output, max(all.peakKB, one.peakKB)
		if one.ended.After(all.ended) {
			all.ended = one.ended
		}
		if errs[i] != nil {
			failed++
		}
	}
	if failed > 0 {
		return all, fmt.Errorf("%d of %d commands failed, such as %w", failed, len(commands), cmp.Or(errs...))
	}
	return all, nil
}

// row is one line of the report.
type row struct {
	workload, tool           string
	elapsed, floor           time.Duration
	calls, writes, throttled int
	peakKB, violations       int
	ok                       bool
}

func (r *row) count(calls []sandbox.Call) {
	r.calls = len(calls)
	for _, call := range calls {
		if call.Write {
			r.writes++
		}
		if strings.HasPrefix(call.Error, "Throttling") {
			r.throttled++
		}
	}
}

const rowFormat = "%-24v %-9v %8v %7v %7v %6v %6v %9v %7v %10v  %v"

func header() string {
	return fmt.Sprintf(rowFormat, "WORKLOAD", "TOOL", "SECONDS", "FLOOR", "RATIO", "CALLS", "WRITES", "THROTTLED", "PEAK_MB", "VIOLATIONS", "RESULT")
}

func (r row) String() string {
	floor, ratio, peak, verdict := "-", "-", "-", "FAILED"
	if r.floor > 0 {
		floor, ratio = fmt.Sprintf("%.2f", r.floor.Seconds()), fmt.Sprintf("%.2f", r.elapsed.Seconds()/r.floor.Seconds())
	}
	if r.peakKB > 0 {
		peak = fmt.Sprint(r.peakKB / 1024)
	}
	if r.ok {
		verdict = "ok"
	}
	seconds := fmt.Sprintf("%.3f", r.elapsed.Seconds())
	return fmt.Sprintf(rowFormat, r.workload, r.tool, seconds, floor, ratio, r.calls, r.writes, r.throttled, peak, r.violations, verdict)
}

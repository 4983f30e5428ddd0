package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// watchMemory samples a process and its descendants until the returned function
// is called for their peak. It reads Linux's /proc, and finds zero elsewhere.
// The usage that wait(2) reports will not do: it includes the parent's memory.
func watchMemory(pid int) (peakKB func() int) {
	result := make(chan int)
	go func() {
		// Often at first, since some runs take only milliseconds, then seldom, so as to cost little.
		for peak, pause := 0, time.Millisecond; ; pause = min(pause+pause/20, 250*time.Millisecond) {
			peak = max(peak, treePeakKB(strconv.Itoa(pid)))
			select {
			case result <- peak:
				return
			case <-time.After(pause):
			}
		}
	}()
	return func() int { return <-result }
}

// treePeakKB ignores errors, because a process can end between any two reads.
func treePeakKB(pid string) int {
	var total int
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		_, _ = fmt.Sscan(rest, &total)
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += treePeakKB(child)
		}
	}
	return total
}

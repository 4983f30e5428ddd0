package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const configFolder = "clusters"

func configPath(cluster string) string { return filepath.Join(configFolder, cluster+".yaml") }

// workspace is where a tool runs: a folder of its own, and an environment that
// holds nothing of the user's, so that no real credentials or endpoints can apply.
type workspace struct {
	binary, folder string
	env            []string
}

func newWorkspace(binary string, sandboxEnv []string) (*workspace, error) {
	folder, err := os.MkdirTemp("", "addonctl-bench-")
	if err != nil {
		return nil, err
	}
	env := append(slices.Clone(sandboxEnv), "HOME="+folder, "USERPROFILE="+folder, "PATH="+os.Getenv("PATH"), "CHECKPOINT_DISABLE=1")
	return &workspace{binary, folder, env}, nil
}

func (w *workspace) remove() error { return os.RemoveAll(w.folder) }

func (w *workspace) write(name, text string) error {
	path := filepath.Join(w.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// finished is what one command left behind.
type finished struct {
	output string
	ended  time.Time
	peakKB int
}

func (w *workspace) run(ctx context.Context, args []string) (finished, error) {
	var output bytes.Buffer
	command := exec.CommandContext(ctx, w.binary, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.folder, w.env, &output, &output
	if err := command.Start(); err != nil {
		return finished{ended: time.Now()}, err
	}
	peakKB := watchMemory(command.Process.Pid)
	err := command.Wait()
	result := finished{ended: time.Now(), output: output.String(), peakKB: peakKB()}
	if err != nil {
		const shown = 1000
		err = fmt.Errorf("%s: %w; its output ends:\n%s", strings.Join(args, " "), err, result.output[max(0, len(result.output)-shown):])
	}
	return result, err
}

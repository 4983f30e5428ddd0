// Package integration drives the built binary against the sandbox, over loopback.
package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

// binaryFolder holds addonctl, built once for all tests.
var binaryFolder string

func TestMain(m *testing.M) {
	testenv.Isolate()
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if binaryFolder, err = os.MkdirTemp("", "addonctl"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(binaryFolder) }()
	if out, err := exec.Command("go", "build", "-o", binaryFolder, "../cmd/addonctl").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	m.Run()
	return nil
}

func binary() string { return filepath.Join(binaryFolder, "addonctl") }

// served is a simulated account on loopback, with three sample clusters.
type served struct {
	*sandbox.Account
	clusters map[string]*sandbox.Cluster
	env      []string
}

func serve(cleanUp func(func())) (*served, error) {
	s := &served{clusters: map[string]*sandbox.Cluster{}}
	s.Account = sandbox.New(sandbox.Options{LogCalls: true, Timing: sandbox.Timing{Rollout: 100 * time.Millisecond}})
	for _, name := range []string{"demo", "canary", "prod"} {
		s.clusters[name] = s.AddSampleCluster(name)
	}
	server, err := s.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	cleanUp(func() { _ = server.Close() })
	s.env = append(append([]string{}, testenv.Vars...), server.Env...)
	return s, nil
}

// Package integration drives the built binary against the sandbox, over loopback.
package integration

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/testenv"
)

// binaryFolder holds addonctl, built once for all tests.
var binaryFolder string

func TestMain(m *testing.M) {
	usersAWS = testenv.Isolate()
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
	if out, err := exec.Command("go", slices.Concat([]string{"build", "-o", binaryFolder}, buildFlags(), []string{"../cmd/addonctl"})...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	m.Run()
	return nil
}

// buildFlags gives the binary the race detector and coverage if the tests have them.
func buildFlags() (flags []string) {
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if mode := testing.CoverMode(); mode != "" {
		flags = append(flags, "-covermode="+mode, "-coverpkg=../cmd/...,../internal/...,../pkg/...")
	}
	return flags
}

// instrumentationEnv makes the binary write its coverage beside that of the tests, and exit without the race detector's pause.
func instrumentationEnv() []string {
	return []string{"GOCOVERDIR=" + flag.Lookup("test.gocoverdir").Value.String(), "GORACE=atexit_sleep_ms=0"}
}

func binary() string { return filepath.Join(binaryFolder, "addonctl") }

// served is a simulated account on loopback, with three sample clusters.
type served struct {
	*sandbox.Account
	clusters map[string]*sandbox.Cluster
	env      []string
}

func shippedPolicy(name string) string {
	return string(must(os.ReadFile("../deploy/iam/" + name + ".json")))
}

// assumesRoles is what the docs say to add for addonctl.io/role-arn.
const assumesRoles = `{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"}]}`

// serve gives the caller only the rights that are shipped in deploy/iam.
func serve(cleanUp func(func())) (*served, error) {
	s := &served{clusters: map[string]*sandbox.Cluster{}}
	s.Account = sandbox.New(sandbox.Options{LogCalls: true, Timing: sandbox.Timing{Rollout: 100 * time.Millisecond}})
	s.SetCallerPolicies(shippedPolicy("update"), assumesRoles)
	for _, name := range []string{"demo", "canary", "prod"} {
		s.clusters[name] = s.AddSampleCluster(name)
	}
	server, err := s.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	cleanUp(func() { _ = server.Close() })
	s.env = slices.Concat(testenv.Vars, server.Env, instrumentationEnv())
	return s, nil
}

// Package testenv keeps tests away from real AWS, and finds the tools that they check against.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Vars point any AWS client at a closed loopback port, with dummy keys.
var Vars = []string{
	"AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_ENDPOINT_URL_STS=http://127.0.0.1:1",
	"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// Isolate replaces the process's AWS settings with Vars. Call it from TestMain. It returns the settings that it took away.
func Isolate() (removed []string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			removed = append(removed, pair)
			_ = os.Unsetenv(name) // it fails only for a malformed name
		}
	}
	for _, pair := range Vars {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value)
	}
	return removed
}

// SeedRapid makes a package's rapid properties repeatable. -rapid.seed still overrides it.
func SeedRapid() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Tool returns the path of a program that a test checks against. Without it the
// test is skipped, unless ADDONCTL_REQUIRE_TOOLS is set, as it is in CI.
func Tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("ADDONCTL_REQUIRE_TOOLS") != "" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skipf("%s is not on PATH; .ci/run installs it", name)
	}
	return path
}

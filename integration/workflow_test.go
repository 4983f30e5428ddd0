package integration

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// TestTheWorkflowsCommandsRun runs the steps that call addonctl, with the inputs that a push or a schedule has.
func TestTheWorkflowsCommandsRun(t *testing.T) {
	t.Parallel()
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Name, Run string
				Env       map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile("../deploy/github/addons.yaml")), &workflow); err != nil {
		t.Fatal(err)
	}
	folder, account := t.TempDir(), must(serve(t.Cleanup))
	if err := os.CopyFS(filepath.Join(folder, "clusters"), os.DirFS("../examples/fleet")); err != nil {
		t.Fatal(err)
	}
	for _, job := range []string{"pull-request", "plan", "update", "drift"} {
		account.SetCallerPolicies(shippedPolicy(cmp.Or(map[string]string{"update": "update"}[job], "plan")))
		for _, step := range workflow.Jobs[job].Steps {
			if !strings.Contains(step.Run, "./addonctl ") {
				continue
			}
			command := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", strings.ReplaceAll(step.Run, "./addonctl ", binary()+" "))
			command.Dir = folder
			command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GITHUB_STEP_SUMMARY=summary.md", "GITHUB_OUTPUT=output"}, account.env...)
			for name, expression := range step.Env {
				if strings.HasSuffix(expression, "|| false }}") {
					command.Env = append(command.Env, name+"=false")
				}
			}
			if out, err := command.CombinedOutput(); err != nil {
				t.Fatalf("%s, %s: %v\n%s", job, step.Name, err, out)
			}
		}
	}
	if got := account.clusters["prod"].Addons()["coredns"].Values; got != `{"replicaCount":2}` {
		t.Errorf("the values of coredns are %q", got)
	}
}

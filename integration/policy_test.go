package integration

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// callsInSource finds every AWS action whose input type the product names.
func callsInSource(t *testing.T) []string {
	calls := map[string]bool{}
	inspect := func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			service, isPackage := selector.X.(*ast.Ident)
			action, isInput := strings.CutSuffix(selector.Sel.Name, "Input")
			if isPackage && isInput && slices.Contains([]string{"cloudformation", "eks", "iam", "sts"}, service.Name) {
				calls[service.Name+":"+action] = true
			}
		}
		return true
	}
	for _, root := range []string{"../cmd", "../pkg", "../internal"} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "sandbox" {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err == nil {
				ast.Inspect(file, inspect)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	delete(calls, "sts:GetCallerIdentity") // it needs no permission
	return slices.Sorted(maps.Keys(calls))
}

func allowedBy(t *testing.T, name string, except ...string) (actions []string) {
	var policy struct {
		Statement []struct {
			Sid    string
			Action []string
		}
	}
	text, err := os.ReadFile("../deploy/iam/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(text, &policy)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, statement := range policy.Statement {
		if !slices.Contains(except, statement.Sid) {
			actions = append(actions, statement.Action...)
		}
	}
	return slices.Sorted(slices.Values(actions))
}

func TestThePoliciesAllowJustTheCallsThatTheCodeMakes(t *testing.T) {
	calls := callsInSource(t)
	// These two statements are for what AWS does on the caller's behalf, and a stack's tags need rights of their own.
	needed := slices.Sorted(slices.Values(slices.Concat(calls, []string{"cloudformation:TagResource", "cloudformation:UntagResource"})))
	if difference := cmp.Diff(needed, allowedBy(t, "update", "PassRolesToEKS", "ManageRolesThroughCloudFormation")); difference != "" {
		t.Errorf("update.json (-called +allowed):\n%s", difference)
	}
	reads := slices.DeleteFunc(calls, func(call string) bool {
		_, action, _ := strings.Cut(call, ":")
		isRead := strings.HasPrefix(action, "Describe") || strings.HasPrefix(action, "List") || strings.HasPrefix(action, "Get")
		return !isRead || slices.Contains([]string{"DescribeChangeSet", "ListChangeSets", "DescribeStackEvents"}, action) // they follow a write
	})
	if difference := cmp.Diff(reads, allowedBy(t, "plan")); difference != "" {
		t.Errorf("plan.json (-called +allowed):\n%s", difference)
	}
}

func TestARunFailsWithoutARightThatItsCallsImply(t *testing.T) {
	for _, action := range []string{"cloudformation:TagResource", "iam:PassRole", "iam:CreateRole"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			account := must(serve(t.Cleanup))
			account.SetCallerPolicies(strings.ReplaceAll(shippedPolicy("update"), action, "none"))
			command := exec.CommandContext(t.Context(), binary(), "update", "-f", "../examples/cluster.yaml")
			command.Env = account.env
			if out, err := command.CombinedOutput(); err == nil || !strings.Contains(string(out), "not authorized to perform: "+action) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

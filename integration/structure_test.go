package integration

import (
	"go/build"
	"regexp"
	"testing"
)

// The packages that decide things stay testable with plain values only while they cannot make a call.
func TestThePurePackagesImportNoClient(t *testing.T) {
	forbidden := regexp.MustCompile(`^context$|^net/http$|^k8s\.io/client-go|/service/\w+$|/internal/(observe|apply|awsx|kube)$`)
	for _, name := range []string{"../pkg/apis", "../internal/policy", "../internal/state", "../internal/plan", "../internal/view"} {
		for _, path := range must(build.ImportDir(name, 0)).Imports {
			if forbidden.MatchString(path) {
				t.Errorf("%s imports %s", name, path)
			}
		}
	}
}

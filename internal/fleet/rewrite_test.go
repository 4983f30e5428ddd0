package fleet

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/addonctl/addonctl/pkg/apis"
)

func TestAFileThatWasEditedMeanwhileIsNotOverwritten(t *testing.T) {
	const text = "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: prod}, addons: [{name: coredns}]}\n"
	path := filepath.Join(t.TempDir(), "prod.yaml")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(text)
	files, err := Load(t.Context(), []string{path}, nil, apis.Loader{})
	if err != nil {
		t.Fatal(err)
	}
	save(text + "# theirs\n")
	err = files.rewrite(io.Discard, func(string, []byte) ([]byte, error) { return []byte(text + "# ours\n"), nil })
	if now, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "edited while") || !strings.Contains(string(now), "theirs") {
		t.Errorf("got %v, and the file holds %s", err, now)
	}
}

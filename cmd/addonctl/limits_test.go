package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAFailure(t *testing.T) {
	for _, command := range []string{"plan --sandbox", "get --sandbox -o json", "export --sandbox", "version", "--help"} {
		var stderr strings.Builder
		if code := run(strings.Fields(command), nil, fullDisk{}, &stderr); code != exitFailed || strings.Count(stderr.String(), "no space left") != 1 {
			t.Errorf("%s: exit %d, %s", command, code, &stderr)
		}
	}
}

const header = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"

func TestBadInputGetsAShortErrorThatNamesItsCause(t *testing.T) {
	for body, want := range map[string]string{
		"addons: [" + strings.Repeat("{},", 9000) + "]":      "more",
		"addons: [" + strings.Repeat("{},", 20_000) + "]":    "a list takes up to",
		"addons: [" + strings.Repeat("{},", 1_300_000) + "]": "keys and items",
		"x:\r\n" + strings.Repeat("-\r\n", 1_300_000):        "keys and items",
		"zones: [${ZONES}]":        "${ZONES} on line 4 was never filled in",
		"{{- if .x }}\naddons: []": "{{- if .x }} on line 4",
	} {
		var stderr strings.Builder
		code := run([]string{"validate", "-f", "-"}, strings.NewReader(header+body), io.Discard, &stderr)
		if code != exitRefused || stderr.Len() > 20_000 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%.40s: exit %d, and %d bytes: %.300s", body, code, stderr.Len(), &stderr)
		}
	}
}

func TestAFolderWithLoopingLinksIsReadOnce(t *testing.T) {
	folder := t.TempDir()
	err := errors.Join(os.WriteFile(filepath.Join(folder, "p.yaml"), []byte(header+"addons: [{name: coredns}]"), 0o600),
		os.Symlink(".", filepath.Join(folder, "a")), os.Symlink(".", filepath.Join(folder, "b")))
	var out strings.Builder
	if code := run([]string{"validate", "-f", folder}, nil, &out, &out); err != nil || code != exitOK {
		t.Errorf("exit %d, %v: %.300s", code, err, &out)
	}
}

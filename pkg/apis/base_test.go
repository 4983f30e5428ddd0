package apis

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const baseHeader = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n"

func basedOn(path string) string { return "  annotations: {addonctl.io/base: " + path + "}\n" }

// inFolder works in a new folder that has some files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFileOverABaseIsTheSameAsOneFile(t *testing.T) {
	const (
		account = "iam: {podIdentityAssociations: [{namespace: a, serviceAccountName: b, "
		role    = "roleARN: 'arn:aws:iam::111122223333:role/own'"
		s3      = "permissionPolicyARNs: ['arn:aws:iam::aws:policy/AmazonS3FullAccess']"
		deny    = "Statement: {Effect: Deny, Action: 'sqs:*', Resource: '*'}"
		coredns = "addons: [{name: coredns, "
	)
	for name, c := range map[string]struct{ base, file, want string }{
		"entries by name": {
			"addons: [{name: coredns, version: latest}, {name: adot}]", "addons: [{name: vpc-cni}, {name: CoreDNS, tags: {a: b}}]",
			"addons: [{name: coredns, version: latest, tags: {a: b}}, {name: adot}, {name: vpc-cni}]",
		},
		"values, as text or not": {
			coredns + `configurationValues: '{"a":{"b":1,"c":2},"d":[1],"e":1}'}]`, coredns + "configurationValues: {a: {b: 3}, d: [2], e: null}}]",
			coredns + "configurationValues: {a: {b: 3, c: 2}, d: [2]}}]",
		},
		"values cleared":    {coredns + "configurationValues: {a: 1}}]", coredns + "configurationValues: '{}'}]", coredns + "configurationValues: '{}'}]"},
		"null keeps":        {coredns + "version: latest}]", coredns + "version: null}]", coredns + "version: latest}]"},
		"policies for role": {account + role + "}]}", account + s3 + "}]}", account + s3 + "}]}"},
		"role for policies": {account + s3 + ", roleName: x}]}", account + role + "}]}", account + role + "}]}"},
		"well-known policies cleared": {
			account + s3 + ", wellKnownPolicies: {autoScaler: true}}]}", account + "wellKnownPolicies: {}}]}", account + s3 + ", wellKnownPolicies: {}}]}",
		},
		"a statement is replaced": {
			account + "permissionPolicy: {Statement: {Effect: Allow, Action: 's3:*', Resource: '*', Condition: {Bool: {x: true}}}}}]}",
			account + "permissionPolicy: {" + deny + "}}]}", account + "permissionPolicy: {" + deny + "}}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"base.yaml": baseHeader + c.base})
			text, want := header+basedOn("base.yaml")+c.file, YAML(mustLoad(t, header+c.want))
			if difference := cmp.Diff(want, YAML(mustLoad(t, text))); difference != "" {
				t.Error(difference)
			}
			rendered, err := Loader{}.Render("f.yaml", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if difference := cmp.Diff(want, YAML(mustLoad(t, rendered[0]))); difference != "" {
				t.Errorf("once rendered: %s", difference)
			}
		})
	}
}

func TestAFaultIsReportedWhereItsTextStands(t *testing.T) {
	inFolder(t, map[string]string{
		"bases/typo.yaml": baseHeader + "addons:\n- name: coredns\n  vrsion: latest\n",
		"bases/next.yaml": baseHeader + "metadata:\n" + basedOn("typo.yaml"),
		"loop.yaml":       baseHeader + "metadata:\n" + basedOn("loop.yaml"),
		"two.yaml":        baseHeader + "---\n" + baseHeader,
	})
	for base, want := range map[string]string{
		"bases/next.yaml": "bases/typo.yaml:5:3", "loop.yaml": "the bases make a loop", "two.yaml": "this file holds 2",
		"absent.yaml": "f.yaml:5:35", "/etc/base.yaml": "is not a path relative to this file",
	} {
		if _, err := Load("f.yaml", []byte(header+basedOn(base)+"addons: [{name: coredns}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", base, err, want)
		}
	}
}

func TestABaseIsFoundThroughALinkedFolder(t *testing.T) {
	inFolder(t, map[string]string{"real/base.yaml": baseHeader + "addons: [{name: coredns}]", "real/clusters/.keep": ""})
	if err := os.Symlink("real/clusters", "link"); err != nil {
		t.Fatal(err)
	}
	if configs, err := Load("link/f.yaml", []byte(header+basedOn("../base.yaml"))); err != nil || !configs[0].Lists("coredns") {
		t.Errorf("got %v, %v", configs, err)
	}
}

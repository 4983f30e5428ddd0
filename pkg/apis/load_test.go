package apis

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"github.com/addonctl/addonctl/internal/values"
)

const header = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: prod\n"

const sample = header + `  region: us-west-2
addons:
- name: vpc-cni
  version: 1.20
  resolveConflicts: overwrite
  useDefaultPodIdentityAssociations: true
- name: coredns
  attachPolicy:
    Version: 2012-10-17
    Statement: [{Effect: Allow, Action: "s3:*", Resource: "arn:aws:s3:::${aws:username}", Condition: {Bool: {x: false}}}]
  configurationValues: {replicaCount: 3, since: 2012-10-17, script: "${HOME} {{ x }}"}
`

func mustLoad(t *testing.T, text string) *ClusterConfig {
	t.Helper()
	configs, err := Load("f.yaml", []byte(text))
	if err != nil || len(configs) != 1 {
		t.Fatalf("%d configs, %v, from:\n%s", len(configs), err, text)
	}
	return configs[0]
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestScalarsKeepTheirText(t *testing.T) {
	addons := mustLoad(t, sample).Addons
	got := []any{addons[0].Version, addons[1].AttachPolicy["Version"], addons[1].ConfigurationValues}
	if difference := cmp.Diff([]any{"1.20", "2012-10-17", Text(`{"replicaCount":3,"script":"${HOME} {{ x }}","since":"2012-10-17"}`)}, got); difference != "" {
		t.Error(difference)
	}
}

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	want, swap := mustLoad(t, sample), strings.NewReplacer
	for name, text := range map[string]string{
		"CRLF":            swap("\n", "\r\n").Replace(sample),
		"byte-order mark": "\ufeff" + sample,
		"UTF-16LE":        utf16(swap("\n", "\r\n").Replace(sample), unicode.LittleEndian),
		"UTF-16BE":        utf16(sample, unicode.BigEndian),
		"letter case":     swap("vpc-cni", "VPC-CNI", "overwrite", "OVERWRITE", "true", "Yes", "us-west-2", "US-WEST-2").Replace(sample),
		"spacing":         swap("1.20", "' 1.20 '", "name: prod", "name:   prod\u00a0", "\n", "  \n").Replace(sample),
		"quoting":         swap("true", `"true"`, "addons:", `"addons":`).Replace(sample),
		"empty fields":    sample + "  tags:\n  serviceAccountRoleARN: ''\n  podIdentityAssociations: null\n  wellKnownPolicies: {autoScaler: false}\n",
		"other sections":  "x-addon: &a {k: v}\nx-addons: 1\naccessConfig: {}\nautoModeConfig: {}\nvpc: {cidr: '${CIDR}'}\niam: {withOIDC: true}\n" + sample,
		"merge keys":      "base: &base {resolveConflicts: overwrite, version: 1}\n" + swap("resolveConflicts: overwrite", "<<: *base").Replace(sample),
		"other documents": "---\n# nothing\n---\napiVersion: v1\nkind: ConfigMap\n---\n" + sample + "---\n",
		"JSON":            values.JSON(want),
		"our own YAML":    YAML(want),
	} {
		if got := mustLoad(t, text); values.JSON(got) != values.JSON(want) {
			t.Errorf("%s:\n%s", name, cmp.Diff(YAML(want), YAML(got)))
		}
	}
}

func TestFaultsAreNamedWithTheirPlace(t *testing.T) {
	const role, policy = "arn:aws:iam::111122223333:role/a", "arn:aws:iam::aws:policy/A"
	addon := func(fields string) string { return header + "addons: [{name: a, " + fields + "}]" }
	for text, want := range map[string]string{
		addon("attachPolicyArns: []"):                                                                 "f.yaml:5:20: addons[0].attachPolicyArns: unknown key; did you mean attachPolicyARNs?",
		addon("version: '${V}'"):                                                                      "addons[0].version: ${V} was never filled in",
		addon("version: {{ v }}"):                                                                     "{{ v }} was never filled in",
		addon("version: newest"):                                                                      `"newest" is not a version`,
		addon("version: 1, version: 2"):                                                               "key version is already set on line 5",
		addon("attachPolicyARNs: " + policy):                                                          "expected a list",
		addon("attachPolicyARNs: [" + role + "]"):                                                     "addons[0].attachPolicyARNs[0]: \"" + role + "\" is not a policy's ARN",
		addon("podIdentityAssociations: [null]"):                                                      "the item is empty",
		addon("useDefaultPodIdentityAssociations: maybe"):                                             "expected true or false",
		addon("configurationValues: '{\"a\": '"):                                                      "addons[0].configurationValues: line",
		addon("tags: {'aws:x': y}"):                                                                   "reserved",
		addon("attachPolicy: {Statements: []}"):                                                       "did you mean Statement?",
		addon("attachPolicy: {Statement: {Effect: Allow}}"):                                           "needs either Action or NotAction",
		addon("attachPolicy: {Statement: !Ref x}"):                                                    "its long form",
		addon("attachPolicy: {Statement: {Sid: '{{resolve:ssm:x}}'}}"):                                "{{resolve:ssm:x}} was never filled in",
		addon("serviceAccountRoleARN: " + role + ", useDefaultPodIdentityAssociations: true"):         "asks for IRSA, but useDefault",
		addon("serviceAccountRoleARN: " + role + ", attachPolicyARNs: [" + policy + "]"):              "cannot go with attachPolicyARNs",
		addon("podIdentityAssociations: [{serviceAccountName: b}]"):                                   "has no role",
		addon("podIdentityAssociations: [{serviceAccountName: b, roleARN: " + role + ", policy: x}]"): "does not support this",
		header + "addons: [{name: a}, {name: A}]":                                                     "addons[1].name: a is already listed at addons[0].name",
		header + "addons:\n- name: a\n\u00a0\u00a0version: latest":                                    "no-break space",
		header + "annotations: {addonctl.io/wave: 1}":                                                 "does not belong at the top level",
		header + "ADDONS: [&a {name: a}]":                                                             "did you mean addons?",
		header + "Addons: [{name: a}]":                                                                "did you mean addons?",
		header + "podIdentityAssociations: []":                                                        "does not belong at the top level",
		header + "iam: {podIdentityAssociation: []}":                                                  "did you mean podIdentityAssociations?",
		header + "  annotations: {addonctl.io/wav: 1}":                                                "did you mean addonctl.io/wave?",
		header + "  annotations: {addonctl.io/order: cordns}":                                         "cordns is not listed",
		header + "addons:\n\t- name: a":                                                               "indent with spaces",
		header + "addons:\n- name: a\n  version: >=1.2":                                               "put a range that begins with > in quotes",
		header + "# caf\xe9\n":                                                                        "save the file as UTF-8",
		strings.Replace(header, "ClusterConfig", "Cluster", 1):                                        "kind: must be ClusterConfig",
	} {
		if _, err := Load("f.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s\nfrom:\n%s", err, want, text)
		}
	}
}

func TestAllFaultsComeAtOnceAndEachOnlyOnce(t *testing.T) {
	_, err := Load("f.yaml", []byte(header+"addons:\n- Name: a\n- name: b\n  resolveConflicts: replace\n- [c]\n"))
	var fields []string
	problems, _ := errors.AsType[Problems](err)
	for _, problem := range problems {
		fields = append(fields, fmt.Sprint(problem.Line, " ", problem.Field))
	}
	if difference := cmp.Diff([]string{"6 addons[0].Name", "8 addons[1].resolveConflicts", "9 addons[2]"}, fields); difference != "" {
		t.Error(difference)
	}
}

func TestAFaultNeverQuotesAPassword(t *testing.T) {
	for _, values := range []string{"{password: *hunter2}", "{password: !hunter2 }", "'password: *hunter2'", "'password: @hunter2'"} {
		if _, err := Load("f.yaml", []byte(header+"addons: [{name: a, configurationValues: "+values+"}]")); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := "l0: &l0 x\n"
	for n := 1; n < 15; n++ {
		bomb += fmt.Sprintf("l%d: &l%d [%s]\n", n, n, strings.Repeat(fmt.Sprintf("*l%d,", n-1), 9))
	}
	for text, want := range map[string]string{
		bomb: "aliases expand", "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100): "levels deep", "a: &a [*a]": "levels deep",
		"a: &a\n  k: v # " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 20) + "]": "aliases expand",
	} {
		if _, err := Load("f.yaml", []byte(header+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Read("f.yaml", bytes.NewReader(make([]byte, MaxFileBytes+1))); err == nil || !strings.Contains(err.Error(), "larger than 4 MB") {
		t.Errorf("got %v", err)
	}
}

func TestImmutableChanges(t *testing.T) {
	file := func(namespace, name string) *ClusterConfig {
		return mustLoad(t, header+"addons: [{name: a, namespaceConfig: {namespace: '"+namespace+"'}}]\n"+
			"iam: {podIdentityAssociations: [{namespace: n, serviceAccountName: s, roleName: '"+name+"', wellKnownPolicies: {autoScaler: true}}]}")
	}
	for _, c := range []struct {
		old, next *ClusterConfig
		want      int
	}{{file("x", "r"), file("y", "s"), 2}, {file("x", "r"), file("", ""), 0}, {file("x", ""), file("x", "r"), 1}} {
		if got := c.next.ImmutableChanges(c.old); len(got) != c.want {
			t.Errorf("want %d, got %v", c.want, got)
		}
	}
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	text, _ := Schema()
	schema := values.NewSchema(string(text))
	if _, err := jsonschema.UnmarshalJSON(bytes.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]int{sample + "  tags:\nvpc: {}": 0, sample + "  versions: 1": 1, sample + "  resolveConflicts: replace": 1} {
		tree, _ := values.Parse(file)
		if faults, err := schema.Check(tree); len(faults) != want || err != nil {
			t.Errorf("%v, %v for:\n%s", faults, err, file)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add(utf16(sample, unicode.LittleEndian))
	f.Add("b: &b {name: a, tags: {x: 'no'}}\n" + header + "addons: [{<<: [*b], attachPolicyARNs: []}]\niam: {serviceAccounts: [{metadata: {name: a}}]}")
	f.Add(header + "iam:\n  podIdentityAssociations:\n  - {namespace: a, serviceAccountName: b, policy: {a: 1}, permissionPolicy: '{Statement: {Effect: Deny, Action: a, Resource: b}}'}")
	f.Fuzz(func(t *testing.T, text string) {
		configs, err := Load("f.yaml", []byte(text))
		if _, refused := errors.AsType[Problems](err); err != nil && !refused {
			t.Fatalf("%T: %v", err, err)
		}
		for _, config := range configs {
			if once := mustLoad(t, YAML(config)); YAML(mustLoad(t, YAML(once))) != YAML(once) {
				t.Errorf("it does not survive being written and read:\n%s", YAML(config))
			}
			pins := Pins{config.Position(): {}}
			for _, addon := range config.Addons {
				pins[config.Position()][addon.Name] = "v1.2.3-eksbuild.4"
			}
			_, _ = Pin("f.yaml", []byte(text), pins) // it may refuse, but must not crash
		}
	})
}

func TestACommentMarksASecretHoweverTheValuesReachIt(t *testing.T) {
	const anchor = "- name: a\n  configurationValues: &v\n    env: &e\n      dsn: hunter2 # password\n"
	for _, addons := range []string{
		anchor + "- {name: b, configurationValues: *v}", anchor + "- {name: b, configurationValues: {env: *e}}", anchor + "- {name: b, configurationValues: {<<: *v}}",
		"- name: a\n  configurationValues: # holds the password\n    dsn: hunter2", "- name: a\n  # the password\n  configurationValues: {dsn: hunter2}",
		"- name: a\n  # the password\n  configurationValues: |\n    dsn: hunter2", "- name: a\n  configurationValues: | # the password\n    dsn: hunter2",
		"- name: a\n  configurationValues: '{\"dsn\": \"hunter2\"}' # the password",
		"- name: a\n  configurationValues:\n    # the password\n    '{\"dsn\": \"hunter2\"}'",
		"- name: a\n  configurationValues: &v # password\n    n: 2\n    dsn: hunter2\n- {name: b, configurationValues: *v}",
		"- name: a\n  # password\n  configurationValues: &v\n    env: &e {dsn: hunter2}\n- {name: b, configurationValues: *v}\n- {name: c, configurationValues: {x: *e}}",
		"- name: a\n  # password\n  configurationValues: &v |\n    dsn: hunter2\n- {name: b, configurationValues: *v}",
		"- name: a\n  configurationValues: { # password\n    dsn: hunter2}", "- name: a\n  configurationValues:\n    clé: [ # password\n      x, hunter2]",
		"- name: a\n  configurationValues: |\n    env: { # password\n      dsn: hunter2}",
		"- name: b\n# the password\n- configurationValues: {dsn: hunter2}\n  name: a", "- {name: a, configurationValues: {dsn: hunter2}} # password",
	} {
		text := []byte(baseHeader + "metadata: {name: prod}\naddons:\n" + addons)
		rendered, err := Loader{}.Render("prod.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{text, []byte(rendered[0])} {
			configs, err := Load("prod.yaml", text)
			if err != nil {
				t.Fatal(err)
			}
			for _, addon := range configs[0].Addons {
				if shown := values.Redact(string(addon.ConfigurationValues)); strings.Contains(shown, "hunter2") {
					t.Errorf("%s is shown as %s, from:\n%s", addon.Name, shown, text)
				}
			}
		}
	}
}

func TestACommentBelowTheValuesIsNotAboutThem(t *testing.T) {
	for _, values := range []string{"\n    replicaCount: 3", ` '{"replicaCount":3}'`} {
		config := mustLoad(t, header+"addons:\n- name: a\n  configurationValues:"+values+"\n  # - name: secrets-store\n\n- name: b\n")
		if got := config.Addons[0].ConfigurationValues; got != `{"replicaCount":3}` {
			t.Errorf("%q became %q", values, got)
		}
	}
}

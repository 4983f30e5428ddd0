package apis

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

const (
	s3ARN  = "arn:aws:iam::aws:policy/S3"
	ownARN = "arn:aws:iam::111122223333:role/own"
)

// migrated moves every add-on that has IRSA fields, and every service account but those called "stays".
func migrated(t *testing.T, file string, addsAgent bool) (string, error) {
	t.Helper()
	configs, err := Load("a.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	all := map[Position]Moves{}
	for _, config := range configs {
		moves := Moves{Addons: map[string][]Association{}, ServiceAccounts: map[string]bool{}, AddsAgent: addsAgent}
		for _, addon := range config.Addons {
			if role := addon.IRSARole(); addon.IRSAField() != "" {
				role.Namespace, role.ServiceAccountName = "kube-system", "sa"
				moves.Addons[addon.Name] = []Association{role}
			}
		}
		for _, entry := range config.IAM.ServiceAccounts {
			moves.ServiceAccounts[entry.Key()] = entry.Metadata.Name != "stays"
		}
		all[config.Position()] = moves
	}
	edited, err := Migrate("a.yaml", []byte(file), all)
	return string(edited), err
}

// Each archive holds a file, and what migrate makes of it.
func TestMigrateChangesOnlyWhatMoves(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/migrate.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(archive.Files, 2) {
		for variant, save := range map[string]func(string) string{
			"plain":           func(text string) string { return text },
			"CRLF and a mark": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			"no last newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
			"two documents":   func(text string) string { return text + "---\n" + strings.Replace(text, "prod", "other", 1) },
		} {
			whole := func(body []byte) string {
				text := strings.NewReplacer("S3", s3ARN, "OWN", ownARN).Replace(string(body))
				if !strings.HasPrefix(text, "{") {
					text = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n" + text
				}
				return save(text)
			}
			got, err := migrated(t, whole(pair[0].Data), strings.Contains(string(pair[1].Data), PodIdentityAgent))
			if difference := cmp.Diff(whole(pair[1].Data), got); err != nil || difference != "" {
				t.Errorf("%s, %s: %v (-want +got):\n%s", pair[0].Name, variant, err, difference)
			}
		}
	}
}

func TestMigrateRefusesWhatItCannotWrite(t *testing.T) {
	for _, body := range []string{
		"x: &e {name: a, attachPolicyARNs: [" + s3ARN + "]}\naddons: [*e]",
		"iam:\n  serviceAccounts:\n  - &e {metadata: {name: a}, attachRoleARN: " + ownARN + "}\n  - {<<: *e, metadata: {name: stays}}",
		"iam: {serviceAccounts: [{metadata: {name: a}, # why\n  attachRoleARN: " + ownARN + "}]}",
	} {
		_, err := migrated(t, "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"+body, false)
		if err == nil || !strings.Contains(err.Error(), "cannot be written") {
			t.Errorf("got %v for:\n%s", err, body)
		}
	}
}

package integration

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/report"
)

var (
	codeBlock      = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	localLink      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	exitComment    = regexp.MustCompile(`^ exits (\d+)`)
	clusterUpgrade = regexp.MustCompile(`^aws eks update-cluster-version --name (\S+) --kubernetes-version (\S+)`)
	duration       = regexp.MustCompile(`in \d+s`)
)

const upgradesClusters = `{"Statement": [{"Effect": "Allow", "Action": "eks:UpdateClusterVersion", "Resource": "*"}]}`

const header = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// reader follows one page from the top, in a folder and an account of their own.
type reader struct {
	*testing.T
	folder  string
	account *served
	// printed is all that its commands have put on stdout.
	printed string
}

func TestDocs(t *testing.T) {
	for _, page := range append(must(filepath.Glob("../docs/*.md")), "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := &reader{T: t, folder: t.TempDir(), account: must(serve(t.Cleanup))}
			r.account.SetCallerPolicies(shippedPolicy("update"), upgradesClusters)
			if err := os.CopyFS(filepath.Join(r.folder, "examples"), os.DirFS("../examples")); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"prod.yaml", "old.yaml"} {
				r.save(name, header+"addons: [{name: coredns}]\n")
			}
			text := string(must(os.ReadFile(page)))
			for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
				r.follow(block[1], block[2])
			}
			for _, link := range localLink.FindAllStringSubmatch(text, -1) {
				r.open(page, link[1], link[2])
			}
		})
	}
}

func (r *reader) follow(language, block string) {
	switch language {
	case "sh":
		for line := range strings.Lines(block) {
			r.typeIn(strings.Replace(line, "go run ./cmd/addonctl", "addonctl", 1))
		}
	case "yaml":
		if !strings.HasPrefix(block, "apiVersion") {
			block = header + block
		}
		r.save("shown.yaml", block)
		r.typeIn("addonctl plan -f shown.yaml")
	case "json":
		decoder := json.NewDecoder(strings.NewReader(block))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(report.Document)); err != nil {
			r.Errorf("%v in:\n%s", err, block)
		}
	case "text":
		if strings.HasPrefix(block, "Plan") && !strings.Contains(duration.ReplaceAllString(r.printed, ""), duration.ReplaceAllString(block, "")) {
			r.Errorf("the page shows:\n%s\nbut its commands print:\n%s", block, r.printed)
		}
	}
}

func (r *reader) save(name, text string) {
	if err := os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

// typeIn runs a line that calls addonctl, or upgrades a control plane. The reader's account stands in for a sandbox started in the background.
func (r *reader) typeIn(line string) {
	line, comment, _ := strings.Cut(line, "#")
	want := 0
	if code := exitComment.FindStringSubmatch(comment); code != nil {
		want = must(strconv.Atoi(code[1]))
	}
	line, file, redirected := strings.Cut(line, ">")
	words := strings.Fields(strings.ReplaceAll(line, "'", ""))
	if upgrade := clusterUpgrade.FindStringSubmatch(line); upgrade != nil {
		client := eks.NewFromConfig(r.account.Config())
		must(client.UpdateClusterVersion(r.Context(), &eks.UpdateClusterVersionInput{Name: &upgrade[1], Version: &upgrade[2]}))
	}
	if len(words) == 0 || words[0] != "addonctl" || words[1] == "sandbox" {
		return
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(r.Context(), binary(), words[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = r.folder, r.account.env, &stdout, &stderr
	if err := command.Run(); command.ProcessState.ExitCode() != want {
		r.Errorf("%s: %v\n%s%s", line, err, &stdout, &stderr)
	}
	if r.printed += stdout.String(); redirected {
		r.save(strings.TrimSpace(file), stdout.String())
	}
}

func (r *reader) open(page, path, anchor string) {
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if _, err := os.Stat(target); err != nil {
		r.Error(err)
		return
	}
	if anchor != "" && !strings.Contains(strings.ToLower(string(must(os.ReadFile(target)))), "# "+strings.ReplaceAll(anchor, "-", " ")+"\n") {
		r.Errorf("%s has no heading for #%s", target, anchor)
	}
}

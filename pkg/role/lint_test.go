package role

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/testenv"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestEveryKindOfTemplatePassesCfnLint(t *testing.T) {
	linter := testenv.Tool(t, "cfn-lint")
	all := apis.WellKnownPolicies{
		ImageBuilder: true, AutoScaler: true, AWSLoadBalancerController: true, ExternalDNS: true, CertManager: true, EBSCSIController: true, EFSCSIController: true,
	}
	inline := document(t, "{Version: 2012-10-17, Statement: [{Sid: Read, Effect: Allow, Action: s3:GetObject, Resource: 'arn:aws:s3:::b/${aws:username}/*'}]}")
	custom := GrantsOf(apis.Policies{Inline: inline}, prod)
	folder := t.TempDir()
	var files []string
	for kind, request := range map[string]Request{
		"irsa":       {Subject: Subject{Addon: "a", Namespace: "n"}, Accounts: []string{"x", "y"}},
		"irsa-wide":  {Subject: Subject{Addon: "a", Namespace: "n"}},
		"addon":      {Subject: Subject{Addon: "a", Namespace: "n", ServiceAccount: "x"}},
		"standalone": {Subject: Subject{Namespace: "n", ServiceAccount: "x"}, Name: "named", Boundary: AWSPolicy("aws", "PowerUserAccess")},
	} {
		for name, grants := range map[string]Grants{
			"none": {}, "managed": {Managed: []string{AWSPolicy("aws", "ReadOnlyAccess")}}, "inline": custom,
			"well-known": wellKnown(all, "aws"), "ipv6": IPv6CNI("aws"), "union": custom.With(IPv6CNI("aws")),
		} {
			role := newRole(request, prod).with(grants)
			role.Boundary = request.Boundary
			for length, stack := range map[string]string{"short": "stack", "long": strings.Repeat("s", maxStackName)} {
				files = append(files, filepath.Join(folder, kind+"-"+name+"-"+length+".json"))
				if err := os.WriteFile(files[len(files)-1], []byte(role.render(stack)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if out, err := exec.CommandContext(t.Context(), linter, append([]string{"--region", prod.Region, "--template"}, files...)...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

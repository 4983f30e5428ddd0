package policy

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
	for kind, empty := range map[string]*Role{
		"irsa":      NewRole("", "d", Pods{Method: IRSA, Namespace: "n", Accounts: []string{"x", "y"}}.Trust(prod)),
		"irsa-wide": NewRole("", "d", Pods{Method: IRSA, Namespace: "n"}.Trust(prod)),
		"pods":      NewRole("", "d", Pods{Method: PodIdentity}.Trust(prod)),
		"named":     NewRole("named", "d", Pods{Method: PodIdentity}.Trust(prod)).WithBoundary(AWSPolicy("aws", "PowerUserAccess")),
	} {
		for name, grants := range map[string]Grants{
			"none": {}, "managed": {Managed: []string{AWSPolicy("aws", "ReadOnlyAccess")}}, "inline": custom,
			"well-known": wellKnown(all, "aws"), "ipv6": IPv6CNI("aws"), "union": custom.Union(IPv6CNI("aws")),
		} {
			role := empty.WithGrants(grants)
			for length, stack := range map[string]string{"short": "stack", "long": strings.Repeat("s", 128)} {
				files = append(files, filepath.Join(folder, kind+"-"+name+"-"+length+".json"))
				if err := os.WriteFile(files[len(files)-1], []byte(role.Template(stack)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if out, err := exec.CommandContext(t.Context(), linter, append([]string{"--region", prod.Region, "--template"}, files...)...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

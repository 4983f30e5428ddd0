package state

import (
	"regexp"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"pgregory.net/rapid"

	"github.com/addonctl/addonctl/internal/testenv"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/cfn"
)

func TestStackNamesAreLegalAndDistinct(t *testing.T) {
	testenv.SeedRapid()
	legal := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,127}$`)
	name := rapid.OneOf(rapid.StringMatching(`[a1][a_-]{0,2}`), rapid.StringMatching(`a{95}[a_-]{5}`))
	rapid.Check(t, func(t *rapid.T) {
		subject := IRSASubject(name.Draw(t, "add-on"))
		if account := "service.account"[:rapid.IntRange(0, 15).Draw(t, "account")]; account != "" {
			subject = PodSubject(subject.Owner, account)
		}
		a, b := name.Draw(t, "a"), name.Draw(t, "b")
		x, y := subject.StackNames(a)[0], subject.StackNames(b)[0]
		if !legal.MatchString(x) || (x == y) != (a == b) || *SubjectOf(&cfn.Stack{Tags: subject.StackTags(a, "apps")}, a) != subject {
			t.Fatalf("%s and %s", x, y)
		}
	})
}

// Users have stacks of these names, so they can never change.
func TestHashedStackNamesAreStable(t *testing.T) {
	for want, subject := range map[string]Subject{
		"eksctl-prod-addon-example-agent-6472f383":                               IRSASubject("example_agent"),
		"eksctl-prod-addon-example-agent-podidentityrole-example-agent-675ccad6": PodSubject(AddonID("example_agent"), "example-agent"),
		"eksctl-prod-podidentityrole-a-b-c-098a780f":                             PodSubject(AssociationID("a-b", "c"), "c"),
	} {
		if names := subject.StackNames("prod"); names[len(names)-1] != want {
			t.Errorf("got %v, want %s", names, want)
		}
	}
}

func TestIsStale(t *testing.T) {
	now := time.Now()
	read := Addon{Status: types.AddonStatusActive, Version: "v1", IRSARole: "old"}
	sent := func(status types.UpdateStatus, age time.Duration, v version.Version, role string) *Update {
		return &Update{Status: status, Created: now.Add(-age), HasParams: true, Version: v, IRSARole: role}
	}
	for name, c := range map[string]struct {
		last *Update
		want bool
	}{
		"no update":          {nil, false},
		"one is running":     {sent(types.UpdateStatusInProgress, time.Hour, "v1", "old"), true},
		"it agrees":          {sent(types.UpdateStatusSuccessful, 0, "", "old"), false},
		"another role":       {sent(types.UpdateStatusSuccessful, 0, "v1", "new"), true},
		"a dropped role":     {sent(types.UpdateStatusSuccessful, 0, "v1", ""), true},
		"another version":    {sent(types.UpdateStatusSuccessful, 0, "v2", "old"), true},
		"too long ago":       {sent(types.UpdateStatusSuccessful, time.Minute, "v2", "new"), false},
		"it has just failed": {sent(types.UpdateStatusFailed, 0, "v1", "old"), true},
	} {
		if got := read.IsStale(c.last, now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

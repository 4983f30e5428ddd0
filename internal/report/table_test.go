package report

import (
	"strings"
	"testing"
)

func TestWhatATerminalHasNoRoomForGoesUnderItsRow(t *testing.T) {
	rows := [][]string{{"NAME", "STATUS", "ISSUES"}, {"coredns", "DEGRADED", "too few replicas are ready"}, {"adot", "ACTIVE", "-"}}
	for width, want := range map[int]string{
		0:  "NAME     STATUS    ISSUES\ncoredns  DEGRADED  too few replicas are ready\nadot     ACTIVE    -\n",
		30: "NAME     STATUS\ncoredns  DEGRADED\n  issues: too few replicas\n          are ready\nadot     ACTIVE\n",
	} {
		var out strings.Builder
		if (Printer{Out: &out, Width: width}).table(rows); out.String() != want {
			t.Errorf("at %d columns:\n%s", width, out.String())
		}
	}
}

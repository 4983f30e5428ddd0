package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAToolThatDoesNothingPassesOnlyWhereNothingIsAsked(t *testing.T) {
	idle := []string{"noop", "fleet", "accounts", "plan-associations", "update-stacks", "validate-file"}
	checked := map[string]bool{"wide": true} // a larger rollout
	for _, w := range slices.Concat(timedWorkloads(), growthWorkloads()) {
		family, _, _ := strings.Cut(w.name, "/")
		if checked[family] { // the larger of a pair is judged in the same way
			continue
		}
		checked[family] = true
		err := w.arrange(newScene(w, 1)).verify("")
		if want := slices.Contains(idle, family); (err == nil) != want {
			t.Errorf("%s: got error %v, want passing to be %t", w.name, err, want)
		}
	}
}

func TestChoose(t *testing.T) {
	all := slices.Concat(timedWorkloads(), growthWorkloads())
	chosen, err := choose(all, []string{"noop", "pin-file", "get-clusters/50"})
	var names []string
	for _, w := range chosen {
		names = append(names, w.name)
	}
	if want := []string{"noop", "pin-file/100KB", "pin-file/1000KB", "get-clusters/50"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q and error %v, want %q", names, err, want)
	}
	if _, err := choose(all, []string{"nope"}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got error %v, want one that lists the workloads", err)
	}
}

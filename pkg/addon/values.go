package addon

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// wantedValues is the text that the add-on ends up with.
func (e *entry) wantedValues() string { return cmp.Or(string(e.ConfigurationValues), e.live().Values) }

func (e *entry) valuesDiffer() bool { return !values.Same(e.wantedValues(), e.live().Values) }

// planValues tells the values that differ, and returns the text to send at each
// stop of the route. They go as late as they can: with the version that they were written for.
func (e *entry) planValues(route route, notes *diff.Notes) []string {
	texts, kept, wanted := make([]string, len(route)), e.live().Values, e.wantedValues()
	if !e.valuesDiffer() && !e.resends() && route.target() == e.live().Version {
		return texts
	}
	from, _ := values.Parse(kept)
	to, _ := values.Parse(wanted)
	if e.valuesDiffer() {
		for _, d := range values.Diff(from, to) {
			notes.Add(diff.Between("value", d.Key, d.From, d.To))
		}
	}

	first := 0
	for first < len(route)-1 && len(e.faults(from, route[first], notes)) == 0 {
		first++
	}
	for _, stop := range route[first:] {
		e.refuseFaults(e.faults(to, stop, notes), stop, notes)
	}
	if e.valuesDiffer() || e.installs() && len(to) > 0 {
		texts[first] = wanted
		if len(to) == 0 {
			texts[first] = values.None
		}
	}
	return texts
}

// faults lists how values break a version's schema.
func (e *entry) faults(tree values.Tree, v version.Version, notes *diff.Notes) []string {
	if e.options.SkipSchemaCheck || len(tree) == 0 && !e.valuesDiffer() { // no values at all are never sent
		return nil
	}
	schema := e.release(v).Schema
	if schema == nil {
		notes.Warn("EKS has no schema for %s, so the values were not checked", v)
		return nil
	}
	faults, err := schema.Check(tree)
	if err != nil {
		notes.Warn("the schema of %s does not compile, so the values were not checked", v)
	}
	return faults
}

func (e *entry) refuseFaults(faults []string, v version.Version, notes *diff.Notes) {
	if len(faults) == 0 {
		return
	}
	whose, remedy := "the values", "correct them, or add --skip-schema-check if the schema is wrong"
	if e.ConfigurationValues == "" {
		whose, remedy = "the installed values, which would be kept,", "set configurationValues to ones that fit, or add --skip-schema-check"
	}
	notes.Refuse(e.field+".configurationValues", fmt.Sprintf("%s do not fit %s %s: %s", whose, e.Name, v, strings.Join(faults, "; ")), remedy)
}

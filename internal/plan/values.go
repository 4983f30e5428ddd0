package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// wantedValues is the text that the add-on ends up with.
func (e *addonEntry) wantedValues() string {
	return cmp.Or(string(e.ConfigurationValues), e.live().Values)
}

func (e *addonEntry) valuesDiffer() bool { return !values.Same(e.wantedValues(), e.live().Values) }

// planValues shows the values that differ, and returns the text to send with each version
// of the route. The installed values stay for as long as they fit, and then the wanted ones go.
func (e *addonEntry) planValues(n *notes) []string {
	texts := make([]string, len(e.route))
	if !e.valuesDiffer() && !e.resends() && !e.changesVersion() {
		return texts
	}
	from, _ := values.Parse(e.live().Values)
	to, _ := values.Parse(e.wantedValues())
	if e.valuesDiffer() {
		for _, d := range values.Diff(from, to, e.live().Values, e.wantedValues()) {
			n.show(lineBetween("value", d.Key, d.From, d.To))
		}
	}

	first := 0
	for first < len(e.route)-1 && e.fits(from, e.route[first]) {
		first++
	}
	isUsed := len(to) > 0 || e.valuesDiffer()
	if isUsed && !e.Options.SkipSchemaCheck {
		for _, v := range e.route[first:] {
			e.checkValues(n, to, v)
		}
	}
	if e.valuesDiffer() || e.installs() && isUsed {
		texts[first] = e.wantedValues()
		if len(to) == 0 {
			texts[first] = values.None
		}
	}
	return texts
}

// fits is true if a version's schema accepts the values, or cannot be used.
func (e *addonEntry) fits(tree values.Tree, v version.Version) bool {
	schema := e.release(v).Schema
	if schema == nil || len(tree) == 0 {
		return true
	}
	faults, _ := schema.Check(tree)
	return len(faults) == 0
}

func (e *addonEntry) checkValues(n *notes, tree values.Tree, v version.Version) {
	schema := e.release(v).Schema
	if schema == nil {
		n.warn("EKS has no schema for %s, so the values were not checked", v)
		return
	}
	faults, err := schema.Check(tree)
	if err != nil {
		n.warn("the schema of %s does not compile, so the values were not checked", v)
	}
	if len(faults) == 0 {
		return
	}
	whose, remedy := "the values", "correct them, or add --skip-schema-check if the schema is wrong"
	if e.ConfigurationValues == "" {
		whose, remedy = "the installed values, which would be kept,", "set configurationValues to ones that fit, or add --skip-schema-check"
	}
	n.refuse(e.field+".configurationValues", fmt.Sprintf("%s do not fit %s %s: %s", whose, e.Name, v, strings.Join(faults, "; ")), remedy)
}

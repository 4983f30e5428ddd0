package version

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// The versions that are asked for by name.
const (
	Latest  = "latest"
	Default = "default"
)

const maxSpecLength = 200

var fullPattern = regexp.MustCompile(`^v?(\d+\.\d+\.\d+-[0-9a-z][0-9a-z.-]*)$`)

// Spec is what a file asks for. The zero Spec keeps the installed version.
type Spec struct {
	text  string
	exact Version
	match *semver.Constraints
}

// ParseSpec reads a full version, a partial one, a range, latest, default or "".
func ParseSpec(text string) (Spec, error) {
	spec := Spec{text: strings.ToLower(strings.TrimSpace(text))}
	if spec.text == "" || spec.text == Latest || spec.text == Default {
		return spec, nil
	}
	if full := fullPattern.FindStringSubmatch(spec.text); full != nil {
		spec.exact = Version("v" + full[1])
		return spec, nil
	}
	if len(text) > maxSpecLength {
		return Spec{}, fmt.Errorf("a version is at most %d characters", maxSpecLength)
	}
	var err error
	if spec.match, err = semver.NewConstraint(spec.text); err != nil {
		return Spec{}, fmt.Errorf("%q is not a version or a range", text)
	}
	return spec, nil
}

// Exact returns the full version that the spec names, or "".
func (s Spec) Exact() Version { return s.exact }

// TakesHighest reports whether the spec wants the highest version that it admits, as latest and a range do.
func (s Spec) TakesHighest() bool { return s.text == Latest || s.match != nil }

// Admits reports whether a version is within the spec's range, if it has one.
func (s Spec) Admits(v Version) bool { return s.match == nil || s.admits(v) }

func (s Spec) admits(v Version) bool { return s.match.Check(v.withoutBuild()) }

// Package version orders add-on versions and resolves what a file asks for.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/Masterminds/semver/v3"
)

// Version is an add-on version as EKS spells it, such as v1.19.2-eksbuild.14.
type Version string

var versionPattern = regexp.MustCompile(`^v?(\d{1,18})\.(\d{1,18})\.(\d{1,18})(?:-eksbuild\.(\d{1,9})$)?`)

// parts are major, minor, patch and build. A build that is no number, such as
// "preview", counts as 0 and so sorts below the released ones.
func (v Version) parts() (numbers [4]uint64) {
	if match := versionPattern.FindStringSubmatch(string(v)); match != nil {
		for i := range numbers {
			numbers[i], _ = strconv.ParseUint(match[i+1], 10, 64)
		}
	}
	return numbers
}

// Compare orders versions by their numbers, oldest first.
func Compare(a, b Version) int {
	x, y := a.parts(), b.parts()
	return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]), cmp.Compare(x[2], y[2]), cmp.Compare(x[3], y[3]))
}

// Below reports whether v is older than other.
func (v Version) Below(other Version) bool { return Compare(v, other) < 0 }

func (v Version) withoutBuild() *semver.Version {
	p := v.parts()
	return semver.New(p[0], p[1], p[2], "", "")
}

// MinorsBehind returns how many minor versions v is behind another, such as a cluster's 1.34.
func (v Version) MinorsBehind(kubernetes string) int {
	return int(Version(kubernetes + ".0").parts()[1]) - int(v.parts()[1])
}

func (v Version) minor() string {
	p := v.parts()
	return fmt.Sprintf("%d.%d", p[0], p[1])
}

func (v Version) withinOneMinorBelow(other Version) bool {
	x, y := v.parts(), other.parts()
	return x[0] == y[0] && x[1]+1 >= y[1]
}

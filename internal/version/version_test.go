package version

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/addonctl/addonctl/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.SeedRapid()
	m.Run()
}

var offer = NewOffer([]Version{
	"v1.19.2-eksbuild.9", "v1.2.0-eksbuild.1", "v1.20.4-eksbuild.1", "v1.19.2-eksbuild.14", "v1.19.20-eksbuild.1",
	"v2.0.0-eksbuild.preview", "v2.0.0-eksbuild.1", "v1.21.1-eksbuild.3", "v1.21.0-eksbuild.1",
}, "v1.20.4-eksbuild.1")

func TestResolve(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		spec            string
		installed, want Version
	}{
		{"", "", "v1.20.4-eksbuild.1"},
		{"", "v1.0.0-eksbuild.1", "v1.0.0-eksbuild.1"},
		{"Latest", "", "v2.0.0-eksbuild.1"},
		{"latest", "v3.0.0-eksbuild.1", "v3.0.0-eksbuild.1"},
		{"default", "v1.21.0-eksbuild.1", "v1.21.0-eksbuild.1"},
		{"1.2", "", "v1.2.0-eksbuild.1"},
		{"v1.19", "", "v1.19.20-eksbuild.1"},
		{"1.19.2", "", "v1.19.2-eksbuild.14"},
		{"1.19.2", "v1.19.2-eksbuild.15", "v1.19.2-eksbuild.15"},
		{"1.18", "v1.18.1-eksbuild.1", "v1.18.1-eksbuild.1"},
		{"~1.19", "v1.21.0-eksbuild.1", "v1.19.20-eksbuild.1"},
		{">=1.19 <1.21", "", "v1.20.4-eksbuild.1"},
		{"1.19.2-EKSBUILD.9", "", "v1.19.2-eksbuild.9"},
		{"v1.18.1-eksbuild.1", "v1.18.1-eksbuild.1", "v1.18.1-eksbuild.1"},
		{"v1.19.2-eksbuild.1", "", refused},
		{"1.22", "v1.21.0-eksbuild.1", refused},
	} {
		spec, err := ParseSpec(c.spec)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := offer.Resolve(spec, c.installed); got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%q over %q is %q, %v; want %q", c.spec, c.installed, got, err, c.want)
		}
	}
}

func TestMinorsBetween(t *testing.T) {
	want := []Version{"v1.19.20-eksbuild.1", "v1.20.4-eksbuild.1"}
	if got := offer.MinorsBetween("v1.2.0-eksbuild.1", "v1.21.1-eksbuild.3"); !slices.Equal(got, want) {
		t.Errorf("up: %v", got)
	}
	slices.Reverse(want)
	if got := offer.MinorsBetween("v1.21.1-eksbuild.3", "v1.2.0-eksbuild.1"); !slices.Equal(got, want) {
		t.Errorf("down: %v", got)
	}
}

func TestVersionsOrderAsTheirNumbersDo(t *testing.T) {
	numbers := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 15), rapid.IntRange(0, 999999999)), 4, 4)
	spell := func(n []int) Version { return Version(fmt.Sprintf("v%d.%d.%d-eksbuild.%d", n[0], n[1], n[2], n[3])) }
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		if got := Compare(spell(a), spell(b)); got != slices.Compare(a, b) {
			t.Fatalf("Compare is %d", got)
		}
	})
}

func FuzzParseSpec(f *testing.F) {
	for _, seed := range []string{"latest", "1.20", "v1.19.2-eksbuild.14", ">=1.12 <1.14", "~1 || ^2.x", "0.0.100009020260723", "99999999999999999999.1", "${V}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := ParseSpec(text)
		if err != nil {
			return
		}
		got, err := offer.Resolve(spec, "")
		if err == nil && !offer.Has(got) {
			t.Errorf("%q gave %s, which is not offered", text, got)
		}
		if again, _ := offer.Resolve(spec, got); err == nil && again != got {
			t.Errorf("%q gave %s and then %s", text, got, again)
		}
	})
}

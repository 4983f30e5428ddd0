package values

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// awkwardTexts are those that YAML quotes, folds or writes as a complex key.
var awkwardTexts = []string{"", "a", "b", "on", "012", "<<", "a: #b", "{ # c", "&x", "a\n b\n", "é", strings.Repeat("long ", 40)}

func randomMapping(dice *rand.Rand, depth int) map[string]any {
	mapping := map[string]any{}
	for range dice.IntN(4) {
		mapping[awkwardTexts[dice.IntN(len(awkwardTexts))]] = randomValue(dice, depth)
	}
	return mapping
}

func randomValue(dice *rand.Rand, depth int) any {
	switch kind := dice.IntN(6); {
	case kind == 0 && depth > 0:
		return []any{randomValue(dice, depth-1), randomValue(dice, depth-1)}[:dice.IntN(3)]
	case kind <= 2 && depth > 0:
		return randomMapping(dice, depth-1)
	case kind == 3:
		return []any{nil, true, json.Number("1.50"), json.Number("12345678901234567890")}[dice.IntN(4)]
	}
	return awkwardTexts[dice.IntN(len(awkwardTexts))]
}

func TestAnyMarkedValuesKeepTheirMeaningAndStayHidden(t *testing.T) {
	for seed := range uint64(2000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		tree, key := randomMapping(dice, 3), awkwardTexts[dice.IntN(len(awkwardTexts))]
		tree[key] = []any{"hunter2", []any{randomValue(dice, 2), "hunter2"}, map[string]any{"x": "hunter2", "y": randomValue(dice, 2)}}[dice.IntN(3)]
		m := marksOf()
		m.keys[[]keyPath{rootPath, rootPath.child(key)}[dice.IntN(2)]] = true
		if text := m.encode(tree); !Same(text, JSON(tree)) || strings.Contains(Redact(text), "hunter2") {
			t.Fatalf("seed %d: %s became\n%s", seed, JSON(tree), text)
		}
	}
}

func TestAMarkedKeyIsSecretWhateverIsPutThere(t *testing.T) {
	for marked, other := range map[string]string{
		"dsn: CHANGEME # password":               `{"dsn": "hunter2"}`,
		"env: # passwords\n  a: CHANGEME":        `{"env": {"b": "hunter2"}}`,
		"args: # passwords\n- CHANGEME":          `{"args": ["hunter2"]}`,
		allSecretHeader + "a: CHANGEME\nb: true": `{"c": {"d": "hunter2"}}`,
	} {
		const plain = `{"z": "plain"}`
		for _, merged := range []string{Merge(marked, other), Merge(Merge(marked, plain), other), Merge(other, marked)} {
			if shown := Redact(merged); strings.Contains(shown, "hunter2") {
				t.Errorf("%q is shown as %s", merged, shown)
			}
		}
		if shown := Redact(Merge(marked, plain)); strings.Contains(shown, "plain") == strings.HasPrefix(marked, allSecretHeader) {
			t.Errorf("%q with another key is shown as %s", marked, shown)
		}
		for _, d := range Diff(mustParse(t, other), mustParse(t, marked), other, marked) {
			if strings.Contains(d.From, "hunter2") {
				t.Errorf("the diff to %q shows %v", marked, d)
			}
		}
	}
}

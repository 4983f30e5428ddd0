package values

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) Tree {
	t.Helper()
	tree, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestSame(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"", "{}", true},
		{"# nothing\n", "{}", true},
		{`{"a":1,"b":{"c":"\/"}}`, "b: {c: /}\na: 1.0", true},
		{"{\n\t\"a\": \"2012-10-17\"\n}", "a: 2012-10-17", true},
		{`{"id":"012345678901"}`, "id: 012345678901", true},
		{"base: &b {x: 1}\nc: {<<: *b}", `{"base":{"x":1},"c":{"x":1}}`, true},
		{`{"a":"1"}`, "a: 1", false},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, false},
		{`{"a":null}`, `{}`, false},
	} {
		if got := Same(c.a, c.b); got != c.want {
			t.Errorf("Same(%q, %q) = %v", c.a, c.b, got)
		}
	}
}

func TestParseRefusesWhatIsNotOneMapping(t *testing.T) {
	for _, text := range []string{"[1]", "text", "a: 1\n---\nb: 2", "a: 1\na: 2", `{"a": 1`} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestDiffGoesByKeyAndHidesSecrets(t *testing.T) {
	got := Diff(
		mustParse(t, `{env: {A: "1", B: "2"}, credentials: {user: u}, gone: [1]}`),
		mustParse(t, `{env: {A: "1", B: "3"}, credentials: {user: v}, extra: [{name: DB_PASSWORD, value: p}], url: "https://u:p@host", useToken: true}`))
	want := []Difference{
		{"credentials", Hidden, Hidden}, {"env.B", `"2"`, `"3"`}, {"extra", "", `[{"name":"(hidden)","value":"(hidden)"}]`},
		{"gone", "[1]", ""}, {"url", "", `"(hidden)"`}, {"useToken", "", "true"},
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestWhichKeysLookSecret(t *testing.T) {
	for key, want := range map[string]bool{
		"db_pass": true, "dbPass": true, "PWD": true, "apiKey": true, "AWS_SECRET_ACCESS_KEY": true, "bypass": false, "passthrough": false, "key": false,
	} {
		if LooksSecret(key) != want {
			t.Errorf("LooksSecret(%s) is not %v", key, want)
		}
	}
	if got := Diff(Tree{}, mustParse(t, "{password:hunter2}")); got[0].Key != "password:"+Hidden {
		t.Errorf("a mistyped pair is told as %v", got)
	}
}

func TestRedactAndScrub(t *testing.T) {
	const document = "config: |\n  output:\n    api_key: abcd1234\ndb: {Password: hunter2}"
	if got := Redact(document); got != `{"config":"(hidden)","db":{"Password":"(hidden)"}}` {
		t.Error(got)
	}
	if got := Redact("a: 1 # as typed"); got != "a: 1 # as typed" {
		t.Error(got)
	}
	if got := Scrub("$.db.Password: 'hunter2' is too short", document); got != "$.db.Password: '(hidden)' is too short" {
		t.Error(got)
	}
}

func TestASecretIsHiddenInAnySyntax(t *testing.T) {
	const secret = "hunter2XYZ"
	for _, document := range []string{
		`{"conf": "[OUTPUT]\n    Splunk_Token hunter2XYZ\n"}`, `{"conf": "Header Authorization Bearer hunter2XYZ"}`,
		`{args: [--api-key, hunter2XYZ]}`, `{args: [--password=hunter2XYZ]}`, `{env: [{Name: API_TOKEN, Value: hunter2XYZ}]}`,
		`{url: "https://hunter2XYZ@example.com"}`, `{inner: '{"a":{"token":"hunter2XYZ"}}'}`, `{"a": "pass\u0077ord hunter2XYZ"}`,
		`{PGPASS: hunter2XYZ}`, `{url: "postgres://u:a/hunter2XYZ@host"}`, `{a: &p hunter2XYZ, password: *p}`, `{a: {header: Authorization, value: hunter2XYZ}}`,
		"a: hunter2XYZ\n# that is the password\n",
		"a: 1 # the password is hunter2XYZ", "a: hunter2XYZ # password", "# token\na: hunter2XYZ", `{a: [{"password:hunter2XYZ": null}]}`,
		`{"hunter2XYZ is the password": 1}`,
	} {
		shown := fmt.Sprint(Redact(document), Diff(Tree{}, mustParse(t, document), document))
		if strings.Contains(shown, secret) || !HoldsSecret(document) {
			t.Errorf("%s is shown as %s", document, shown)
		}
		if got := Scrub("cannot use '"+secret+"' here", document); got != "cannot use '"+Hidden+"' here" {
			t.Errorf("with %s, an echo is %s", document, got)
		}
	}
	for _, echo := range []string{"bad value password=hunter2XYZ", `in {"token":"hunter2XYZ"}`, "dial https://u:hunter2XYZ@host"} {
		if got := ScrubEcho(echo); strings.Contains(got, secret) {
			t.Error(got)
		}
	}
	if got := Scrub("pod coredns-5", "secretName: coredns"); got != "pod coredns-5" {
		t.Error(got)
	}
	if plain := `secret "db" not found, and secretsmanager:GetSecretValue was denied`; ScrubEcho(plain) != plain {
		t.Error(ScrubEcho(plain))
	}
}

func TestValuesThatACommentMarksKeepTheirMeaning(t *testing.T) {
	for _, value := range []string{`"yes"`, `"012"`, `"1e3"`, `1.5`, `"a\n b\n"`, `"a: #b"`, `"\u202e"`, `"::add-mask::"`, `"2012-10-17"`, `[x, {"on": null}]`, `""`} {
		text := "a: " + value + " # token\nb: " + value
		merged := Merge(text, `{"c": true}`)
		if !Same(merged, text+"\nc: true") || !HoldsSecret(merged) {
			t.Errorf("%q became %q", text, merged)
		}
	}
	if got := Merge("a: '12:30' # token", "b: 1"); got != "\"a\": \"12:30\" # secret value\n\"b\": 1\n" {
		t.Errorf("%q", got)
	}
	if got := Merge("a: 1 # token\nb: 2", "a: null"); got != `{"b":2}` {
		t.Error(got)
	}
}

func TestAliasesInValuesAreBounded(t *testing.T) {
	text := "a: &a [x, x, x, x, x, x, x, x]\nb: &b [*a, *a, *a, *a, *a, *a, *a, *a]\n"
	mustParse(t, text)
	if _, err := Parse(text + "c: &c [*b, *b, *b, *b, *b, *b, *b, *b]\nd: [*c, *c, *c, *c]"); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}

func TestJSONHasTheLimitsOfYAML(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for _, comment := range []string{"", " # which makes it YAML"} {
		mustParse(t, nested(64)+comment)
		for text, want := range map[string]string{nested(65): "64 levels", `{"a":[` + strings.Repeat("1,", 400_000) + "1]}": "keys and items"} {
			if _, err := Parse(text + comment); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestSchemaCheck(t *testing.T) {
	const body = `","additionalProperties":false,"properties":{"replicas":{"type":"integer"},"token":{"enum":["a"]},"mode":{"pattern":"^x"}}}`
	for _, draft := range []string{
		"http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-06/schema#", "http://json-schema.org/draft-07/schema",
		"https://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2019-09/schema",
	} {
		faults, err := NewSchema(`{"$schema":"` + draft + body).Check(mustParse(t, "{replica: 1, replicas: two, token: hunter2, mode: y}"))
		want := "mode: must match ^x|replica: no such key (did you mean replicas?)|replicas: got string, want integer|token: breaks the rule enum"
		if got := strings.Join(faults, "|"); got != want || err != nil {
			t.Errorf("%s: %s, %v", draft, got, err)
		}
	}
}

func TestASchemaFaultNeverQuotesASecretInAKey(t *testing.T) {
	schema := NewSchema(`{"additionalProperties":false,"properties":{"env":{"additionalProperties":{"type":"string"}}}}`)
	faults, err := schema.Check(mustParse(t, "{hunter2 token: 1, env: {password:hunter2}}"))
	if got := strings.Join(faults, "|"); got != "(hidden): no such key|env.password:(hidden): got null, want string" || err != nil {
		t.Errorf("%s, %v", got, err)
	}
}

func TestASchemaCannotReadFiles(t *testing.T) {
	if _, err := NewSchema(`{"$ref":"file:///schema.json"}`).Check(Tree{}); err == nil || !strings.Contains(err.Error(), "no URLLoader") {
		t.Errorf("got %v", err)
	}
}

func TestCommentsDoNotCountAsGrowth(t *testing.T) {
	mustParse(t, "a: &a\n"+strings.Repeat("  # "+strings.Repeat("why ", 20)+"\n", 10)+"  b: 1\nc: ["+strings.Repeat("*a, ", 50)+"]")
}

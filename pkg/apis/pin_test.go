package apis

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const pinned = "v1.2.3-eksbuild.4"

func pinAll(t *testing.T, text string) (string, error) {
	t.Helper()
	configs, err := Load("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	pins := Pins{}
	for _, config := range configs {
		pins[config.Position()] = map[string]string{"a": pinned, "b": pinned}
	}
	edited, err := Pin("f.yaml", []byte(text), pins)
	return string(edited), err
}

func TestPinChangesNoOtherByte(t *testing.T) {
	savedAs := map[string]func(string) string{
		"LF":       func(text string) string { return text },
		"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-8BOM": func(text string) string { return "\ufeff" + text },
		"UTF-16":   func(text string) string { return utf16(text, unicode.BigEndian) },
		"twice":    func(text string) string { return "apiVersion: v1\nkind: Secret\n---\n" + text + "\n---\n" + text },
	}
	for before, after := range map[string]string{
		"addons:\n-   name: a  # é\n    version: latest  # why\n":       "addons:\n-   name: a  # é\n    version: V  # why\n",
		"addons: [{tags: {é: 😀}, name: a, version: '>=1 <2'}]":          "addons: [{tags: {é: 😀}, name: a, version: 'V'}]",
		"addons:\n  - name: a # c\n    tags: {}\n  - name: b":           "addons:\n  - name: a # c\n    version: V\n    tags: {}\n  - name: b\n    version: V",
		"addons:\n- name: a\n  version:\n- name: b\n  version: ~ # c\n": "addons:\n- name: a\n  version: V\n- name: b\n  version: V # c\n",
		"addons: [{name: a}, {name: 'b', version: \"\"}]":               "addons: [{name: a, version: V}, {name: 'b', version: \"V\"}]",
		`addons: [{"name": "a"}, {"name": "b", "version": 1.2}]`:        `addons: [{"name": "a", "version": "V"}, {"name": "b", "version": "V"}]`,
		"x: &x {version: latest}\naddons:\n- <<: *x\n  name: a\n":       "x: &x {version: latest}\naddons:\n- <<: *x\n  name: a\n  version: V\n",
		"addons: [{name: a, version: &v 1}, {name: b, version: *v}]":    "addons: [{name: a, version: &v V}, {name: b, version: V}]",
	} {
		for form, save := range savedAs {
			got, err := pinAll(t, save(header+before))
			if want := save(header + strings.ReplaceAll(after, "V", pinned)); got != want || err != nil {
				t.Errorf("%s: got %q, %v\nwant %q", form, got, err, want)
			}
		}
	}
}

func TestPinRefusesWhatWouldChangeSomethingElse(t *testing.T) {
	for _, body := range []string{"addons: [{name: a, version: &v '1', tags: {built: *v}}]", "addons:\n- name: a\n  version: >-\n    latest\n"} {
		if got, err := pinAll(t, header+body); err == nil {
			t.Errorf("it wrote %q", got)
		}
	}
}

package values

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/addonctl/addonctl/internal/suggest"
)

const schemaURL = "addon:///schema.json"

// Schema is an add-on version's JSON Schema. It compiles on first use.
type Schema struct {
	Text     string
	compiled func() (*compiled, error)
}

type compiled struct {
	*jsonschema.Schema
	compiler *jsonschema.Compiler
	mu       sync.Mutex // guards compiler
}

// NewSchema wraps the text that EKS returns.
func NewSchema(text string) *Schema {
	return &Schema{Text: text, compiled: sync.OnceValues(func() (*compiled, error) { return compile(text) })}
}

func compile(text string) (*compiled, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref must not read files
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	return &compiled{Schema: schema, compiler: compiler}, err
}

// Check lists how values break the schema, without quoting any of them. An
// error means that the schema itself is unusable.
func (s *Schema) Check(tree Tree) ([]string, error) {
	schema, err := s.compiled()
	if err != nil {
		return nil, err
	}
	invalid, isInvalid := errors.AsType[*jsonschema.ValidationError](schema.Validate(map[string]any(tree)))
	if !isInvalid {
		return nil, nil
	}
	faults := schema.explain(invalid)
	slices.Sort(faults)
	return slices.Compact(faults), nil
}

func (c *compiled) explain(err *jsonschema.ValidationError) (faults []string) {
	for _, cause := range err.Causes {
		faults = append(faults, c.explain(cause)...)
	}
	if len(faults) > 0 {
		return faults
	}
	unknown, isUnknown := err.ErrorKind.(*kind.AdditionalProperties)
	if !isUnknown {
		return []string{strings.TrimPrefix(safePath(err.InstanceLocation...)+": "+describe(err), ": ")}
	}
	for _, key := range unknown.Properties {
		fault := safePath(append(slices.Clone(err.InstanceLocation), key)...) + ": no such key"
		if closest := suggest.Closest(key, c.keysAt(err.SchemaURL)); closest != "" {
			fault += " (did you mean " + closest + "?)"
		}
		faults = append(faults, fault)
	}
	return faults
}

func safePath(keys ...string) string {
	safe := make([]string, len(keys))
	for i, key := range keys {
		safe[i] = safeKey(key)
	}
	return strings.Join(safe, ".")
}

func (c *compiled) keysAt(url string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema, err := c.compiler.Compile(url)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(schema.Properties))
}

func describe(err *jsonschema.ValidationError) string {
	switch fault := err.ErrorKind.(type) {
	case *kind.Type:
		text := fmt.Sprintf("got %s, want %s", fault.Got, strings.Join(fault.Want, " or "))
		if slices.Contains(fault.Want, "string") && (fault.Got == "number" || fault.Got == "boolean") {
			text += " (put it in quotes)"
		}
		return text
	case *kind.Pattern:
		return "must match " + fault.Want
	case *kind.Format:
		return "must be a valid " + fault.Want
	}
	if slices.ContainsFunc(err.InstanceLocation, LooksSecret) {
		return "breaks the rule " + strings.Join(err.ErrorKind.KeywordPath(), ".")
	}
	return err.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

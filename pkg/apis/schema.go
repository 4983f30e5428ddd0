package apis

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns a JSON Schema of the config, for editors.
func Schema() (json.RawMessage, error) {
	schema, err := jsonschema.For[ClusterConfig](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Text]():           {Types: []string{"string", "object"}},
		reflect.TypeFor[PolicyDocument](): {Types: []string{"object", "string"}},
		reflect.TypeFor[Ignored]():        {Description: "Ignored: it is for eksctl."},
	}})
	if err != nil {
		return nil, err
	}
	loosen(schema)
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", "addonctl "+Kind
	schema.Type, schema.Types = "object", nil
	schema.AdditionalProperties = nil // other sections are eksctl's
	schema.Properties["apiVersion"].Enum = []any{APIVersion}
	schema.Properties["kind"].Enum = []any{Kind}
	schema.Properties["addons"].Items.Properties["resolveConflicts"].Enum =
		[]any{"none", "overwrite", "preserve", "NONE", "OVERWRITE", "PRESERVE", "None", "Overwrite", "Preserve", "", nil}
	return json.Marshal(schema)
}

// loosen admits what the loader does: null anywhere, and unquoted text such as 1.20.
func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.Type == "string" {
		schema.Types = []string{"string", "number", "boolean"}
	} else if schema.Type != "" {
		schema.Types = []string{schema.Type}
	}
	if schema.Type = ""; schema.Types != nil && !slices.Contains(schema.Types, "null") {
		schema.Types = append(slices.Clone(schema.Types), "null")
	}
	for _, property := range schema.Properties {
		loosen(property)
	}
	loosen(schema.Items)
	loosen(schema.AdditionalProperties)
}

package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"go.yaml.in/yaml/v4"
)

const (
	draft04          = "http://json-schema.org/draft-04/schema#"
	draft06          = "http://json-schema.org/draft-06/schema#"
	draft07          = "http://json-schema.org/draft-07/schema#"
	draft07Respelled = "https://json-schema.org/draft-07/schema"
	draft2019        = "https://json-schema.org/draft/2019-09/schema"

	closedObject = `"type": "object", "additionalProperties": false, "properties": `
)

// schema describes the configuration values of an add-on's version.
type schema struct {
	text     string
	compiled func() (*jsonschema.Schema, error)
}

// newSchema returns the schema of an object that admits only the given keys.
func newSchema(draft string, keys ...string) *schema {
	text := fmt.Sprintf(`{"$schema": %q, %s{%s}}`, draft, closedObject, strings.Join(keys, ", "))
	text = strings.Join(strings.Fields(text), " ")
	return &schema{text, sync.OnceValues(func() (*jsonschema.Schema, error) {
		const location = "urn:sandbox:values"
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return nil, err
		}
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource(location, document); err != nil {
			return nil, err
		}
		return compiler.Compile(location)
	})}
}

func objectKey(name string, keys ...string) string {
	return fmt.Sprintf(`%q: {%s{%s}}`, name, closedObject, strings.Join(keys, ", "))
}

// check validates configuration values. A nil schema admits any that parse.
func (s *schema) check(values string) error {
	text, err := toJSON(values)
	if err != nil {
		return eksInvalidParameter.with("The ConfigurationValues provided is not in valid YAML or JSON format.")
	}
	if s == nil {
		return nil
	}
	compiled, err := s.compiled()
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	err = compiled.Validate(document)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return eksInvalidParameter.with("ConfigurationValue provided in request is not supported: "+
			"Json schema validation failed with error: [%s]", firstCause(invalid))
	}
	return err
}

func firstCause(e *jsonschema.ValidationError) string {
	for len(e.Causes) > 0 {
		e = e.Causes[0]
	}
	path := strings.Join(append([]string{"$"}, e.InstanceLocation...), ".")
	switch cause := e.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		return path + "." + cause.Properties[0] + ": is not defined in the schema and the schema does not allow additional properties"
	case *kind.Type:
		return path + ": " + cause.Got + " found, " + strings.Join(cause.Want, " or ") + " expected"
	default:
		return path + ": does not satisfy " + strings.Join(cause.KeywordPath(), ".")
	}
}

// toJSON converts a JSON or YAML document that is not empty.
func toJSON(text string) ([]byte, error) {
	if json.Valid([]byte(text)) {
		return []byte(text), nil
	}
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if document == nil {
		return nil, errors.New("the document is empty")
	}
	return json.Marshal(document)
}

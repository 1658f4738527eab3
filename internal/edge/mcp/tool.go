package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

const (
	defaultPageSize  = 20
	maxAddressLength = 320
)

// effect classifies what a tool does. The tool's MCP annotations are derived from it.
type effect int

const (
	reads    effect = iota // changes nothing
	adds                   // changes something without losing data, if only by marking a message read
	reaches                // contacts somebody outside this server
	replaces               // overwrites or removes a setting, a label or a place
	destroys               // deletes something
)

// location is where an argument goes in a request. The first three are OpenAPI's words.
type location string

const (
	inPath   location = "path"
	inQuery  location = "query"
	inHeader location = "header"
	inBody   location = "body"
	inTool   location = "tool" // used by the tool itself, and not sent to the API
)

type argument struct {
	name     string
	in       location
	field    []string // its name in the API; several for a field that is nested in the body
	schema   *jsonschema.Schema
	required bool
	// preset is the value if the caller gives none. A hidden argument cannot be given.
	preset json.RawMessage
	hidden bool
	// takesNull is set if null is a value of its own, and does not mean "not given".
	takesNull bool
}

// entry is a line of the catalogue.
type entry struct {
	name, operationID string
	effect            effect
	about             string
	options           []option
}

func define(name, operationID string, effect effect, about string, options ...option) entry {
	return entry{name, operationID, effect, about, options}
}

// tool is an entry joined with its operation, for keys of one scope.
type tool struct {
	entry
	operation operation
	arguments []*argument
	untrusted bool
	// unrepeatable is set if a second call has an effect of its own, which the method does not show.
	unrepeatable bool
	listing      listing
	doc          document
	run          runner
}

// runner makes a call and shapes its answer.
type runner func(context.Context, call) (json.RawMessage, error)

func (e entry) derive(doc document, scope access.Scope) (*tool, error) {
	op, err := doc.find(e.operationID)
	if err != nil {
		return nil, err
	}
	t := &tool{entry: e, operation: op, doc: doc, run: callOnce}
	for _, p := range op.Parameters {
		schema, err := doc.inline(p.Schema, 0)
		if err != nil {
			return nil, err
		}
		t.arguments = append(t.arguments, &argument{name: p.Name, in: p.In, field: []string{p.Name}, schema: schema, required: p.Required})
	}
	body, err := doc.inline(op.body(), 0)
	if err != nil {
		return nil, err
	}
	if body != nil {
		for _, name := range slices.Sorted(maps.Keys(body.Properties)) {
			t.arguments = append(t.arguments, &argument{
				name: name, in: inBody, field: []string{name}, schema: body.Properties[name], required: slices.Contains(body.Required, name),
			})
		}
	}
	t.applyConventions(scope)
	for _, apply := range e.options {
		if err := apply(t); err != nil {
			return nil, err
		}
	}
	for _, a := range t.arguments {
		if t.argument(a.name) != a {
			return nil, fmt.Errorf("two arguments are named %s", a.name)
		}
	}
	return t, nil
}

// applyConventions makes the changes that every tool shares.
func (t *tool) applyConventions(scope access.Scope) {
	for _, a := range t.arguments {
		// The list is in a model's context at every turn. The API's errors explain lengths, addresses and numbers below 1.
		walk(a.schema, func(s *jsonschema.Schema) {
			if s.MaxLength != nil && *s.MaxLength == maxAddressLength {
				s.Description = ""
			}
			s.MaxLength = nil
			if s.Minimum != nil && *s.Minimum <= 1 {
				s.Minimum = nil
			}
		})
		switch {
		case a.in == inHeader && a.name == "Idempotency-Key":
			a.name = "idempotency_key"
			a.schema.Description = "Any unique text, which makes repeating this call safe."
		case a.namesAgent() && scope == access.ScopeAgent:
			a.required = false
			a.schema.Description = "Omit it."
		case a.in == inQuery && a.name == "limit":
			a.setPreset(fmt.Sprint(defaultPageSize))
			t.run = fitted(callOnce)
		case a.name == "confirm" && t.operation.method == http.MethodDelete:
			a.required = true
			a.schema.Enum = []any{confirmation}
			a.schema.Description = ""
		case a.name == "permanent" && scope == access.ScopeAgent: // it needs an account key
			a.hidden = true
		}
	}
}

func (a *argument) namesAgent() bool { return a.in == inPath && a.field[0] == "email" }

func (a *argument) setPreset(value string) {
	a.preset = json.RawMessage(value)
	a.schema.Default = json.RawMessage(value)
	a.required = false
}

func (t *tool) argument(name string) *argument {
	for _, a := range t.arguments {
		if a.name == name {
			return a
		}
	}
	return nil
}

func (t *tool) describe() *sdk.Tool {
	input := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}, // written as false
	}
	for _, a := range t.arguments {
		if a.hidden {
			continue
		}
		input.Properties[a.name] = a.schema
		input.PropertyOrder = append(input.PropertyOrder, a.name)
		if a.required {
			input.Required = append(input.Required, a.name)
		}
	}
	hints := &sdk.ToolAnnotations{
		ReadOnlyHint:   t.effect == reads,
		IdempotentHint: t.effect == reads || t.operation.method != http.MethodPost && !t.unrepeatable,
		OpenWorldHint:  new(t.effect == reaches || t.untrusted),
	}
	if t.effect != reads { // it has a meaning only then
		hints.DestructiveHint = new(t.effect == replaces || t.effect == destroys)
	}
	return &sdk.Tool{Name: t.name, Description: t.about, InputSchema: input, Annotations: hints}
}

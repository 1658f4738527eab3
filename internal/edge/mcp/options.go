package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// option customises a tool after it has been derived from its API operation.
type option func(*tool) error

func change(name string, apply func(*argument)) option {
	return func(t *tool) error {
		a := t.argument(name)
		if a == nil {
			return fmt.Errorf("%s has no argument %s", t.operationID, name)
		}
		apply(a)
		return nil
	}
}

func all(options ...option) option {
	return func(t *tool) error {
		for _, apply := range options {
			if err := apply(t); err != nil {
				return err
			}
		}
		return nil
	}
}

func rename(from, to string) option { return change(from, func(a *argument) { a.name = to }) }

func require(name string) option { return change(name, func(a *argument) { a.required = true }) }

func optional(name string) option { return change(name, func(a *argument) { a.required = false }) }

func hide(names ...string) option {
	var each []option
	for _, name := range names {
		each = append(each, change(name, func(a *argument) { a.hidden = true }))
	}
	return all(each...)
}

func explain(name, text string) option {
	return change(name, func(a *argument) { a.schema.Description = text })
}

// preset gives an argument a default, written as JSON.
func preset(name, value string) option { return change(name, func(a *argument) { a.setPreset(value) }) }

// fix gives an argument a value that the caller cannot change.
func fix(name, value string) option { return all(preset(name, value), hide(name)) }

// nullIfOmitted is for a field that the API requires and whose null has a meaning, since a null argument counts as not given.
func nullIfOmitted(name string) option {
	return change(name, func(a *argument) {
		a.preset = json.RawMessage("null")
		a.required = false
		a.schema = &jsonschema.Schema{Type: "string", Format: a.schema.Format}
	})
}

// onlyFields hides the body's other fields, to keep the list of tools short.
func onlyFields(names ...string) option {
	return func(t *tool) error {
		for _, a := range t.arguments {
			a.hidden = a.hidden || a.in == inBody && !slices.Contains(names, a.name)
		}
		return nil
	}
}

// briefly leaves out the descriptions of all but some arguments, for a tool that shares the rest with another.
func briefly(except ...string) option {
	return func(t *tool) error {
		for _, a := range t.arguments {
			if !a.namesAgent() && !slices.Contains(except, a.name) {
				walk(a.schema, func(s *jsonschema.Schema) { s.Description = "" })
			}
		}
		return nil
	}
}

// walk visits a schema and all those within it.
func walk(schema *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if schema == nil {
		return
	}
	visit(schema)
	for _, inner := range slices.Concat([]*jsonschema.Schema{schema.Items}, schema.AnyOf, slices.Collect(maps.Values(schema.Properties))) {
		walk(inner, visit)
	}
}

// extra adds an argument that the API does not have.
func extra(name string, schema jsonschema.Schema) option {
	return func(t *tool) error {
		t.arguments = append(t.arguments, &argument{name: name, in: inTool, schema: &schema, preset: schema.Default})
		return nil
	}
}

// flag adds a switch that the API does not have.
func flag(name, about string) option {
	return extra(name, jsonschema.Schema{Type: "boolean", Description: about})
}

// borrow adds parameters of another operation, without their descriptions, for the tool to use itself.
func borrow(operationID string, names ...string) option {
	return func(t *tool) error {
		lender, err := t.doc.find(operationID)
		for _, p := range lender.Parameters {
			if slices.Contains(names, p.Name) {
				schema := &jsonschema.Schema{Type: p.Schema.Type, Format: p.Schema.Format, Enum: p.Schema.Enum}
				t.arguments = append(t.arguments, &argument{name: p.Name, in: inTool, schema: schema})
			}
		}
		return err
	}
}

func unrepeatable(t *tool) error {
	t.unrepeatable = true
	return nil
}

func runs(run runner) option {
	return func(t *tool) error {
		t.run = run
		return nil
	}
}

// untrusted marks a tool whose results contain text from outside senders.
func untrusted(t *tool) error {
	t.untrusted = true
	return nil
}

// flattened turns nested body fields into optional arguments such as inbound_gate_policy.
func flattened(t *tool) error {
	var flat []*argument
	var visit func(*argument)
	visit = func(a *argument) {
		if a.in != inBody {
			flat = append(flat, a)
			return
		}
		if len(a.schema.Properties) == 0 {
			a.name = strings.Join(a.field, "_")
			a.required = false
			flat = append(flat, a)
		}
		for _, name := range slices.Sorted(maps.Keys(a.schema.Properties)) {
			visit(&argument{in: inBody, field: append(slices.Clone(a.field), name), schema: a.schema.Properties[name]})
		}
	}
	for _, a := range t.arguments {
		visit(a)
	}
	t.arguments = flat
	return nil
}

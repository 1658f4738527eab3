package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// withETags returns a copy of a model in which If-Match is the parameter if_match, and an answer's ETag
// is its field etag. That suits the clients whose answers are plain JSON, with no place for headers.
func withETags(plain *model) *model {
	m := *plain
	m.schemas, m.operations = maps.Clone(plain.schemas), slices.Clone(plain.operations)
	for i := range m.operations {
		op := &m.operations[i]
		if op.takesIfMatch() {
			op.params = strings.ToUpper(op.OperationID[:1]) + op.OperationID[1:] + "Params"
			m.schemas[op.params] = withField(m.schemas[op.params], "if_match", "An earlier answer's etag. If there has been a write since, this one gets 412.")
		}
		if answer := nameOf(op.result.AnyOf[0]); op.givesETag() && m.schemas[answer].Properties["etag"] == nil {
			tagged := withField(m.schemas[answer], "etag", "Pass it as if_match to write only if nobody else has.")
			tagged.Required = append(tagged.Required, "etag")
			m.schemas["Tagged"+answer] = tagged
			op.result = &huma.Schema{Ref: "#/components/schemas/Tagged" + answer}
		}
	}
	return &m
}

// withField returns a copy of an object, or of none, with one more string.
func withField(object *huma.Schema, name, description string) *huma.Schema {
	wider := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{name: {Type: huma.TypeString, Description: description}}}
	if object != nil {
		maps.Copy(wider.Properties, object.Properties)
		wider.Required = slices.Clone(object.Required)
	}
	return wider
}

func (op operation) takesIfMatch() bool {
	return slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.In == "header" && strings.EqualFold(p.Name, "If-Match") })
}

func (op operation) givesETag() bool {
	for _, response := range op.Responses {
		if slices.ContainsFunc(sortedKeys(response.Headers), func(name string) bool { return strings.EqualFold(name, "ETag") }) {
			return true
		}
	}
	return false
}

// etagTraits names the flags by which a route tells the transport of those headers.
func (op operation) etagTraits() (traits []string) {
	if op.takesIfMatch() {
		traits = append(traits, "conditional")
	}
	if op.givesETag() {
		traits = append(traits, "tagged")
	}
	return traits
}

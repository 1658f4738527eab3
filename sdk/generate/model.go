package main

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// repeatablePosts take no idempotency key, and yet do nothing more when they are repeated.
var repeatablePosts = []string{"completeClaim", "extendClaim", "validateTemplate", "verifyDomain"}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// model is what both clients are written from: the operations of /v1, and the schemas that they reach.
type model struct {
	registry   huma.Registry
	operations []operation
	schemas    map[string]*huma.Schema
	errors     []errorKind
}

type operation struct {
	*huma.Operation
	pathParams []*huma.Param
	query      []string
	// params names the object that holds the query, the body's fields and the headers, if there are any.
	params                                  string
	paramsRequired                          bool
	hasBody, keyed, conditional, repeatable bool
	result                                  *huma.Schema
}

// errorKind is a group of error codes that share their details.
type errorKind struct {
	name, details string
	codes         []any
}

func newModel(document *huma.OpenAPI) *model {
	m := &model{registry: document.Components.Schemas, schemas: map[string]*huma.Schema{}}
	for _, route := range sortedKeys(document.Paths) {
		item := document.Paths[route]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil && strings.HasPrefix(route, "/v1/") {
				m.addOperation(op)
			}
		}
	}
	m.reach(&huma.Schema{Ref: "#/components/schemas/EventPayload"})
	for _, choice := range m.registry.Map()["ErrorBody"].OneOf {
		fields := m.registry.SchemaFromRef(choice.Ref).Properties
		if details := fields["details"]; details.Ref != "" {
			m.reach(details)
			m.errors = append(m.errors, errorKind{strings.TrimSuffix(nameOf(choice), "Body"), nameOf(details), fields["code"].Enum})
		}
	}
	return m
}

func (m *model) addOperation(spec *huma.Operation) {
	op := operation{Operation: spec, hasBody: spec.RequestBody != nil, result: resultOf(spec)}
	params := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}}
	if op.hasBody {
		body := spec.RequestBody.Content["application/json"].Schema
		body = cmp.Or(m.registry.SchemaFromRef(body.Ref), body)
		maps.Copy(params.Properties, body.Properties)
		params.Required = slices.Clone(body.Required)
	}
	for _, match := range pathParameter.FindAllStringSubmatch(spec.Path, -1) {
		i := slices.IndexFunc(spec.Parameters, func(p *huma.Param) bool { return p.In == "path" && p.Name == match[1] })
		op.pathParams = append(op.pathParams, spec.Parameters[i])
	}
	for _, p := range spec.Parameters {
		switch {
		case p.Name == "Idempotency-Key":
			op.keyed = true
			params.Properties["idempotency_key"] = &huma.Schema{Type: huma.TypeString, Description: "By default a new one, which this call's retries share."}
		case p.Name == "If-Match":
			op.conditional = true
			params.Properties["if_match"] = &huma.Schema{Type: huma.TypeString, Description: p.Description}
		case p.In == "query" && params.Properties[p.Name] == nil: // what either can hold goes in the body
			op.query = append(op.query, p.Name)
			params.Properties[p.Name] = p.Schema
			if p.Required {
				params.Required = append(params.Required, p.Name)
			}
		}
	}
	op.repeatable = op.keyed || spec.Method == http.MethodGet || spec.Method == http.MethodPut || slices.Contains(repeatablePosts, spec.OperationID)
	if len(params.Properties) > 0 {
		op.params = strings.ToUpper(spec.OperationID[:1]) + spec.OperationID[1:] + "Params"
		op.paramsRequired = len(params.Required) > 0
		m.schemas[op.params] = params
	}
	m.reach(params)
	m.reach(op.result)
	m.operations = append(m.operations, op)
}

// resultOf returns the choice among an operation's successful answers, in which 204 is null.
func resultOf(op *huma.Operation) *huma.Schema {
	result := &huma.Schema{}
	for _, status := range sortedKeys(op.Responses) {
		answer := &huma.Schema{Type: "null"}
		if media := op.Responses[status].Content["application/json"]; media != nil {
			answer = media.Schema
		}
		if status[0] == '2' && !slices.ContainsFunc(result.AnyOf, func(s *huma.Schema) bool { return s.Ref == answer.Ref }) {
			result.AnyOf = append(result.AnyOf, answer)
		}
	}
	return result
}

// reach adds the named schemas that a schema refers to.
func (m *model) reach(s *huma.Schema) {
	if s == nil {
		return
	}
	if s.Ref != "" && m.schemas[nameOf(s)] == nil {
		m.schemas[nameOf(s)] = m.registry.SchemaFromRef(s.Ref)
		m.reach(m.schemas[nameOf(s)])
	}
	for _, child := range slices.Concat(choicesOf(s), slices.Collect(maps.Values(s.Properties)), []*huma.Schema{s.Items, valuesOf(s)}) {
		m.reach(child)
	}
}

func nameOf(ref *huma.Schema) string { return path.Base(ref.Ref) }

func choicesOf(s *huma.Schema) []*huma.Schema { return slices.Concat(s.AnyOf, s.OneOf) }

// valuesOf returns the schema of a map's values, or nil.
func valuesOf(s *huma.Schema) *huma.Schema {
	values, _ := s.AdditionalProperties.(*huma.Schema)
	return values
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// traits names those of a route's flags that are set.
func (op operation) traits() []string {
	set := map[string]bool{"body": op.hasBody, "conditional": op.conditional, "keyed": op.keyed, "repeatable": op.repeatable}
	return slices.DeleteFunc(sortedKeys(set), func(trait string) bool { return !set[trait] })
}

func (op operation) pathNames() string {
	return join(op.pathParams, ", ", func(p *huma.Param) string { return p.Name })
}

package api

import (
	"bytes"
	"cmp"
	_ "embed" // the page's template
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
)

//go:embed reference.html
var referenceHTML string

// reference is the OpenAPI document, arranged for reading.
type reference struct {
	Info                      *huma.Info
	URL, SharedDomain, Limits string
	Subjects                  []referenceSubject
	Shapes                    map[string][]referenceField
}

type referenceSubject struct {
	Name       string
	Operations []referenceOperation
}

// firstSubjects are those that a newcomer needs. The others follow by name, with the operator's last.
var firstSubjects = []string{"messages", "agents", "claims", "drafts", "reviews", "webhooks"}

func subjectRank(name string) int {
	if name == "admin" {
		return len(firstSubjects) + 1
	}
	if rank := slices.Index(firstSubjects, name); rank >= 0 {
		return rank
	}
	return len(firstSubjects)
}

type referenceOperation struct {
	*huma.Operation
	Key, Example string
	Inputs       []referenceField
	Answers      []referenceField
}

// referenceField is a parameter, a property or an answer. Shape is the named schema in its type, if any.
type referenceField struct {
	Name, Place, Type, Shape, Notes string
	Required                        bool
	// Unless says what can take the place of a field that is otherwise required.
	Unless string
}

// serveDocument serves a document that is rendered at its first use.
func (s *server) serveDocument(path, contentType string, render func() ([]byte, error)) {
	render = sync.OnceValues(render)
	s.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		body, err := render()
		if err != nil {
			s.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		_, _ = w.Write(body) // it fails only if the client has gone
	})
}

func (s *server) renderReference() ([]byte, error) {
	var page bytes.Buffer
	arranged := arrange(s.api.OpenAPI())
	arranged.URL, arranged.SharedDomain, arranged.Limits = s.Info.PublicURL, s.Info.SharedDomain, send.LimitsInWords()
	err := template.Must(template.New("reference").Parse(referenceHTML)).Execute(&page, arranged)
	return page.Bytes(), err
}

func arrange(document *huma.OpenAPI) reference {
	page := reference{Info: document.Info, Shapes: map[string][]referenceField{}}
	shapes, bySubject := document.Components.Schemas, map[string][]referenceOperation{}
	for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
		item := document.Paths[route]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil {
				subject := cmp.Or(strings.Join(op.Tags, ", "), "other")
				bySubject[subject] = append(bySubject[subject], arrangeOperation(op, shapes))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(bySubject)) {
		page.Subjects = append(page.Subjects, referenceSubject{name, bySubject[name]})
	}
	slices.SortStableFunc(page.Subjects, func(a, b referenceSubject) int { return subjectRank(a.Name) - subjectRank(b.Name) })
	for name, schema := range shapes.Map() {
		page.Shapes[name] = fieldsOf(schema, "")
	}
	return page
}

func arrangeOperation(op *huma.Operation, shapes huma.Registry) referenceOperation {
	scope, _ := op.Extensions["x-key-scope"].(string)
	arranged := referenceOperation{Operation: op, Example: exampleOf(op, scope), Key: map[string]string{
		"none": "No key", "agent": "An account key or an agent key", "account": "An account key", "admin": "The admin key",
	}[scope]}
	for _, parameter := range op.Parameters {
		field := fieldOf(parameter.Name, parameter.Schema)
		field.Place = parameter.In
		field.Required = parameter.Required
		field.Notes = cmp.Or(field.Notes, parameter.Description)
		arranged.Inputs = append(arranged.Inputs, field)
	}
	if op.RequestBody != nil {
		body := jsonSchemaOf(op.RequestBody.Content)
		if body != nil && body.Ref != "" {
			body = shapes.SchemaFromRef(body.Ref)
		}
		for _, field := range fieldsOf(body, "body") {
			field.Unless = requiredUnless[op.OperationID][field.Name]
			arranged.Inputs = append(arranged.Inputs, field)
		}
	}
	optional := func(f referenceField) int { return map[bool]int{true: 1}[!f.Required && f.Unless == ""] }
	slices.SortStableFunc(arranged.Inputs, func(a, b referenceField) int { return optional(a) - optional(b) })
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		answer := fieldOf(strings.Replace(status, "default", "otherwise", 1), jsonSchemaOf(op.Responses[status].Content))
		answer.Notes = op.Responses[status].Description
		arranged.Answers = append(arranged.Answers, answer)
	}
	return arranged
}

func jsonSchemaOf(content map[string]*huma.MediaType) *huma.Schema {
	if media := content["application/json"]; media != nil {
		return media.Schema
	}
	return nil
}

func fieldsOf(object *huma.Schema, place string) (fields []referenceField) {
	if object == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := fieldOf(name, object.Properties[name])
		field.Place, field.Required = place, slices.Contains(object.Required, name)
		fields = append(fields, field)
	}
	for _, variant := range object.OneOf {
		fields = append(fields, fieldOf("one of", variant))
	}
	return fields
}

func fieldOf(name string, schema *huma.Schema) referenceField {
	field := referenceField{Name: name}
	if schema != nil {
		field.Type, field.Shape = typeOf(schema)
		field.Notes = notesOn(schema)
	}
	return field
}

func typeOf(schema *huma.Schema) (text, shape string) {
	values, isMap := schema.AdditionalProperties.(*huma.Schema)
	switch choices := slices.Concat(schema.AnyOf, schema.OneOf); {
	case schema.Ref != "":
		text = path.Base(schema.Ref)
		shape = text
	case len(choices) > 0:
		var texts []string
		for _, choice := range choices {
			choiceText, choiceShape := typeOf(choice)
			texts = append(texts, choiceText)
			shape = cmp.Or(shape, choiceShape)
		}
		text = strings.Join(texts, " or ")
	case schema.Items != nil:
		text, shape = typeOf(schema.Items)
		text = "list of " + text
	case isMap:
		text, shape = typeOf(values)
		text = "map of " + text
	case schema.Format == "date-time":
		text = "RFC 3339 time"
	case schema.ContentEncoding != "":
		text = schema.ContentEncoding + " string"
	default:
		text = cmp.Or(schema.Type, "anything")
	}
	if schema.Nullable {
		text += " or null"
	}
	return text, shape
}

func notesOn(schema *huma.Schema) string {
	var notes []string
	note := func(format string, value any) { notes = append(notes, fmt.Sprintf(format, value)) }
	if schema.Description != "" {
		note("%s.", strings.TrimSuffix(schema.Description, "."))
	}
	choices := schema.Enum
	if schema.Items != nil {
		choices = schema.Items.Enum
	}
	if len(choices) > 0 {
		note("Values: %s.", strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[] "), " ", ", "))
	}
	if schema.Default != nil {
		note("By default %v.", schema.Default)
	}
	if schema.Minimum != nil {
		note("At least %.16g.", *schema.Minimum)
	}
	if schema.Maximum != nil {
		note("At most %.16g.", *schema.Maximum)
	}
	if schema.MaxLength != nil {
		note("At most %d characters.", *schema.MaxLength)
	}
	if schema.MaxItems != nil {
		note("At most %d items.", *schema.MaxItems)
	}
	return strings.Join(notes, " ")
}

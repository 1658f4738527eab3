package template

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/stencil"
)

const maxSubjectLength = 2000

// Content holds the three parts of a template, before or after rendering.
type Content struct {
	Subject string `json:"subject"`
	Text    string `json:"text"`
	HTML    string `json:"html,omitempty"`
}

// PartError is what is wrong with one part.
type PartError struct {
	Part    string `json:"part" doc:"subject, text or html"`
	Message string `json:"message"`
}

// render returns the rendered parts, the variable names that they use, and an error for each part
// that failed.
func (c Content) render(values stencil.Values) (rendered Content, names []string, problems []PartError) {
	problems = []PartError{}
	for _, part := range []struct {
		name, source string
		into         *string
	}{{"subject", c.Subject, &rendered.Subject}, {"text", c.Text, &rendered.Text}, {"html", c.HTML, &rendered.HTML}} {
		parsed, err := stencil.Parse(part.source)
		if err == nil {
			names = append(names, parsed.Names()...)
			*part.into, err = parsed.Render(values, part.name == "html")
		}
		if err == nil && part.name == "subject" && (strings.ContainsAny(rendered.Subject, "\r\n") || utf8.RuneCountInString(rendered.Subject) > maxSubjectLength) {
			err = fmt.Errorf("a subject has at most %d characters and no line break (CR or LF)", maxSubjectLength)
		}
		if err != nil {
			problems = append(problems, PartError{part.name, err.Error()})
		}
	}
	return rendered, names, problems
}

// Use holds the fields of a send request that choose a template and supply its data.
type Use struct {
	TemplateID    string                     `json:"template_id,omitempty"`
	TemplateAlias string                     `json:"template_alias,omitempty"`
	TemplateData  map[string]json.RawMessage `json:"template_data,omitempty"`
}

// NamesTemplate reports whether any of the template fields is set.
func (u Use) NamesTemplate() bool {
	return u.TemplateID != "" || u.TemplateAlias != "" || u.TemplateData != nil
}

// Render fills one of an account's templates.
func (u Use) Render(ctx context.Context, q db.Querier, accountID string) (Content, error) {
	if (u.TemplateID == "") == (u.TemplateAlias == "") {
		return Content{}, fault.Invalid("body.template_id", "a send from a template takes either template_id or template_alias")
	}
	t, err := db.One(ctx, q, db.Fields[Template], selectTemplates+` AND (id = $2 OR alias_key = $3)`,
		accountID, strings.TrimSpace(u.TemplateID), aliasKey(u.TemplateAlias))
	if errors.Is(err, db.ErrNoRows) {
		return Content{}, fault.TemplateNotFound.New("no such template")
	}
	if err != nil {
		return Content{}, err
	}
	values, err := stencil.Flatten(u.TemplateData)
	if err != nil {
		return Content{}, fault.TemplateRenderFailed.New("template_data: %v", err)
	}
	rendered, _, problems := t.render(values)
	switch {
	case len(problems) > 0:
		return Content{}, fault.TemplateRenderFailed.New("%s: %s", problems[0].Part, problems[0].Message)
	case strings.TrimSpace(rendered.Subject) == "" || strings.TrimSpace(rendered.Text) == "":
		return Content{}, fault.TemplateRenderedEmpty.New("with this template_data the subject or the text is empty")
	}
	return rendered, nil
}

// ValidateTemplateRequest is a template to try out.
type ValidateTemplateRequest struct {
	Subject  string                     `json:"subject,omitempty"`
	Text     string                     `json:"text,omitempty"`
	HTML     string                     `json:"html,omitempty"`
	TestData map[string]json.RawMessage `json:"test_data,omitempty"`
}

// Validation is the result of trying a template out.
type Validation struct {
	Valid         bool           `json:"valid"`
	Errors        []PartError    `json:"errors"`
	Rendered      *Content       `json:"rendered,omitempty"`
	SuggestedData map[string]any `json:"suggested_data,omitempty" doc:"Data of the shape that the tags ask for."`
}

// Validate parses and renders a template without storing it.
func Validate(request ValidateTemplateRequest) (Validation, error) {
	values, err := stencil.Flatten(request.TestData)
	if err != nil {
		return Validation{}, fault.Invalid("body.test_data", "%v", err)
	}
	rendered, names, problems := Content{request.Subject, request.Text, request.HTML}.render(values)
	v := Validation{Valid: len(problems) == 0, Errors: problems, SuggestedData: map[string]any{}}
	if v.Valid {
		v.Rendered = &rendered
	}
	for _, name := range names {
		suggest(v.SuggestedData, strings.SplitN(name, ".", stencil.MaxDepth))
	}
	return v, nil
}

// suggest adds a sample value at a dotted name's path. If a name is used both as a value and as an
// object, the object wins.
func suggest(object map[string]any, path []string) {
	inner, isObject := object[path[0]].(map[string]any)
	switch {
	case len(path) == 1 && !isObject:
		object[path[0]] = path[0] + "_value"
	case len(path) > 1:
		if !isObject {
			inner = map[string]any{}
			object[path[0]] = inner
		}
		suggest(inner, path[1:])
	}
}

package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/spelling"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// mayBeEmpty are the parameters that choose nothing, so that an empty one safely means its default.
var mayBeEmpty = []string{"cursor", "limit", "sort", "wait", "raw", "format"}

// filters are the query parameters of a list, a wait or a claim. Each one that is given must be applied or
// refused, because one that was dropped would widen the answer in silence.
type filters map[string]*huma.Schema

// filtersOf returns nil for an operation that does not choose among things.
func filtersOf(op *huma.Operation, chooses bool) filters {
	isList := slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.Name == "cursor" })
	if !isList && !chooses {
		return nil
	}
	known := filters{}
	for _, p := range op.Parameters {
		if p.In == "query" {
			known[p.Name] = p.Schema
		}
	}
	return known
}

// checkFilters refuses a request whose filters cannot all be applied.
func (s *server) checkFilters(r *http.Request, op *huma.Operation, known filters) error {
	if err := known.check(r); err != nil || op.RequestBody == nil {
		return err
	}
	return s.checkFiltersInBody(r, op)
}

// check refuses a query that cannot be applied whole. Since huma reads only a name's first value, it
// then rewrites the query with each name once.
func (known filters) check(r *http.Request) error {
	if r.URL.RawQuery == "" {
		return nil
	}
	given, problems := url.Values{}, []string(nil)
	// url.ParseQuery would drop a pair with a semicolon, and take a bare name for an empty value.
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if pair == "" {
			continue
		}
		name, value, hasValue := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name) // intake.CheckTarget has checked the escapes
		value, _ = url.QueryUnescape(value)
		schema := known[name]
		switch {
		case schema == nil:
			return fault.InvalidFilter.New("this route has no parameter %.64q; %s", name, spelling.Advice(name, slices.Sorted(maps.Keys(known))))
		case schema.Type == huma.TypeBoolean && !hasValue:
			value = "true"
		}
		if problem := add(given, name, value, schema); problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if problems != nil {
		return fault.InvalidFilter.New("%s", strings.Join(problems, "; "))
	}
	r.URL.RawQuery = given.Encode()
	return nil
}

// add puts a value among those that are given, or says why it cannot.
func add(given url.Values, name, value string, schema *huma.Schema) (problem string) {
	isBlank := address.Clean(value) == ""
	switch {
	case isBlank && slices.Contains(mayBeEmpty, name):
	case value == "" && schema.Type == huma.TypeArray: // how clients write an empty list
	case isBlank:
		return name + " is empty: give it a value, or leave it out"
	case !given.Has(name):
		given.Set(name, value)
	case schema.Type == huma.TypeArray:
		given.Set(name, given.Get(name)+","+value)
	case given.Get(name) != value:
		return name + " is given twice with different values, and takes only one"
	}
	return ""
}

// checkFiltersInBody applies the same rules to a body that may hold filters too, together with the
// query. It leaves malformed JSON and wrong types for huma to report.
func (s *server) checkFiltersInBody(r *http.Request, op *huma.Operation) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(stateOf(r.Context()).body, &fields)
	known := s.api.OpenAPI().Components.Schemas.SchemaFromRef(op.RequestBody.Content["application/json"].Schema.Ref).Properties
	given := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if known[name] == nil {
			return fault.SchemaViolation.At("body."+fmt.Sprintf("%.64s", name), "there is no such field; %s", spelling.Advice(name, slices.Sorted(maps.Keys(known))))
		}
		var text *string
		if json.Unmarshal(fields[name], &text) != nil {
			text = new(string(fields[name])) // a number, a boolean or a list
		}
		if text == nil {
			continue
		}
		if problem := add(given, name, *text, known[name]); problem != "" {
			return fault.InvalidFilter.New("%s", problem)
		}
	}
	return nil
}

const (
	unknownParametersHeader = "X-Unknown-Parameters"
	maxUnknownParameters    = 10
	maxParameterNameBytes   = 64
)

// nameUnknownParameters lists in a header the query parameters that an operation ignores. It is for
// operations that take no filters, where programs have always been free to send them.
func nameUnknownParameters(w http.ResponseWriter, r *http.Request, op *huma.Operation) {
	if r.URL.RawQuery == "" {
		return
	}
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		known := slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.In == "query" && p.Name == name })
		if !known && len(unknown) < maxUnknownParameters {
			unknown = append(unknown, url.QueryEscape(name[:min(len(name), maxParameterNameBytes)]))
		}
	}
	if len(unknown) > 0 {
		w.Header().Set(unknownParametersHeader, strings.Join(unknown, ", "))
	}
}

// optionalBool is a query parameter for which false is not the same as leaving it out.
type optionalBool struct{ Value, IsSet bool }

// Schema implements huma.SchemaProvider.
func (*optionalBool) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeBoolean} }

// Receiver implements huma.ParamWrapper.
func (o *optionalBool) Receiver() reflect.Value { return reflect.ValueOf(&o.Value).Elem() }

// OnParamSet implements huma.ParamReactor.
func (o *optionalBool) OnParamSet(isSet bool, _ any) { o.IsSet = isSet }

func (o *optionalBool) pointer() *bool {
	if !o.IsSet {
		return nil
	}
	return &o.Value
}

package main

import (
	"cmp"
	"fmt"
	"go/format"
	"log"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
)

// sharedParams are structs for the parameters that several operations have in common, so that one set of flags
// can serve them all. Each takes what the ones before it have left.
var sharedParams = []struct {
	name       string
	operations []string
}{
	{"MessageFilter", []string{"listMessages", "listThreads", "claimMessage"}},
	{"ListFilter", []string{"listMessages", "listThreads"}},
	{"Sending", []string{"sendMessage", "replyToMessage", "forwardMessage", "answerInvitation", "sendDraft"}},
	{"EventFilter", []string{"listEvents", "listOperatorEvents"}},
	{"ChangeFilter", []string{"listOwnChanges", "listChanges"}},
	{"DeliveryFilter", []string{"listWebhookDeliveries", "listOperatorWebhookDeliveries"}},
	{"StatementFilter", []string{"listStatements", "listAccountStatements", "listAllStatements"}},
}

// goBodies are the bodies that borrow another type's schema.
var goBodies = map[string]reflect.Type{"updateDraft": reflect.TypeFor[draft.Changes]()}

// builtIn are the parameters that package call sets itself.
var builtIn = []string{"cursor", "limit", "confirm", "Idempotency-Key"}

var (
	// A boolean is a pointer, because false is not always the same as leaving it out.
	goScalars    = map[string]string{"string": "string", "integer": "int", "boolean": "*bool", "array": "[]string"}
	callName     = regexp.MustCompile(`\bcall\.([A-Z]\w*)`)
	goInitialism = regexp.MustCompile(`(Id|Url|Api)([A-Z]|$)`)
)

// goClient writes package call. Its bodies and answers are the server's own types, of which the document was made.
type goClient struct {
	source
	registry huma.Registry
	// used has the names that the command line mentions. Nothing else is written.
	used    map[string]bool
	imports map[string]bool
	// params has the parameters of each operation that no shared struct holds, and embedded has those structs.
	params   map[string][]*huma.Param
	embedded map[string][]string
}

func goOperations(document *huma.OpenAPI) string {
	g := &goClient{
		registry: document.Components.Schemas, used: namesUsedIn("../../internal/edge/cli/*.go"),
		imports: map[string]bool{}, params: map[string][]*huma.Param{}, embedded: map[string][]string{},
	}
	operations := map[string]*huma.Operation{}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil && g.used[goName(op.OperationID)] {
				operations[op.OperationID] = op
				g.params[op.OperationID] = slices.DeleteFunc(slices.Clone(op.Parameters), func(p *huma.Param) bool {
					return p.In == "path" || slices.Contains(builtIn, p.Name)
				})
			}
		}
	}
	for _, shared := range sharedParams {
		g.share(shared.name, shared.operations)
	}
	for _, id := range sortedKeys(operations) {
		g.writeOperation(operations[id])
	}
	text, err := format.Source(fmt.Appendf(nil, "// Code generated from the OpenAPI document by `go generate ./sdk/...`. DO NOT EDIT.\n\n"+
		"package call\n\nimport (\n%s\n)\n%s", join(sortedKeys(g.imports), "\n", literal), g.String()))
	if err != nil {
		log.Fatal(err)
	}
	return string(text)
}

// namesUsedIn reads the files as text, because they do not compile until the client has been written.
func namesUsedIn(pattern string) map[string]bool {
	used := map[string]bool{}
	names, _ := filepath.Glob(pattern) // the pattern is well formed
	for _, name := range names {
		text, err := os.ReadFile(name) //nolint:gosec // it is the project's own source
		if err != nil {
			log.Fatal(err)
		}
		for _, match := range callName.FindAllSubmatch(text, -1) {
			used[string(match[1])] = true
		}
	}
	return used
}

// goName spells an id such as listApiKeys, thread_id or If-Match as an exported name.
func goName(id string) string {
	words := strings.FieldsFunc(id, func(r rune) bool { return r == '_' || r == '-' })
	name := join(words, "", func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	return goInitialism.ReplaceAllStringFunc(name, strings.ToUpper)
}

// share moves the parameters that all of some operations have into a struct.
func (g *goClient) share(name string, ids []string) {
	common := slices.Clone(g.params[ids[0]])
	for _, id := range ids {
		common = slices.DeleteFunc(common, func(p *huma.Param) bool { return !hasParam(g.params[id], p.Name) })
	}
	for _, id := range ids {
		g.params[id] = slices.DeleteFunc(g.params[id], func(p *huma.Param) bool { return hasParam(common, p.Name) })
		g.embedded[id] = append(g.embedded[id], name)
	}
	g.writeParams(name, nil, common)
}

func hasParam(params []*huma.Param, name string) bool {
	return slices.ContainsFunc(params, func(p *huma.Param) bool { return p.Name == name })
}

func (g *goClient) writeParams(name string, embedded []string, params []*huma.Param) {
	g.line("\ntype %s struct {\n%s", name, strings.Join(embedded, "\n"))
	for _, p := range params {
		g.line("%s %s `%s:%q`", goName(p.Name), goScalars[p.Schema.Type], p.In, p.Name)
	}
	g.line("}")
}

func (g *goClient) writeOperation(op *huma.Operation) {
	id, name := op.OperationID, goName(op.OperationID)
	result := g.resultType(op)
	var arguments, segments []string
	for _, segment := range strings.Split(op.Path, "/")[1:] {
		if match := pathParameter.FindStringSubmatch(segment); match != nil {
			argument := strings.ReplaceAll(match[1], "_id", "ID")
			if strings.Contains(result, argument+".") { // It would hide the answer's package.
				argument += "Name"
			}
			arguments, segments = append(arguments, argument+" string"), append(segments, argument)
		} else {
			segments = append(segments, literal(segment))
		}
	}
	value := fmt.Sprintf("to[%s](%q, %s)", result, op.Method, strings.Join(segments, ", "))
	if g.used[name+"Params"] {
		g.writeParams(name+"Params", g.embedded[id], g.params[id])
		arguments, value = append(arguments, "params "+name+"Params"), value+".where(params)"
	} else if len(g.embedded[id]) == 1 {
		arguments, value = append(arguments, "params "+g.embedded[id][0]), value+".where(params)"
	}
	if op.RequestBody != nil {
		body := cmp.Or(goBodies[id], g.typeOf(op, op.RequestBody.Content["application/json"].Schema))
		arguments, value = append(arguments, "body "+g.spell(body)), value+".with(body)"
	}
	if hasParam(op.Parameters, "confirm") {
		value += ".confirmed()"
	}
	if hasParam(op.Parameters, "Idempotency-Key") {
		value += `.Once("")`
	}
	g.line("\nfunc %s(%s) Call[%s] {\nreturn %s\n}", name, strings.Join(arguments, ", "), result, value)
}

// resultType is a pointer if the answer may be empty. Every list is a page of its items, whatever else it holds.
func (g *goClient) resultType(op *huma.Operation) string {
	answers := resultOf(op).AnyOf
	result := g.typeOf(op, answers[0])
	if fields := g.registry.SchemaFromRef(answers[0].Ref).Properties; fields["items"] != nil && fields["next_cursor"] != nil {
		g.imports[reflect.TypeFor[page.Request]().PkgPath()] = true
		return "page.Page[" + g.spell(g.typeOf(op, fields["items"].Items)) + "]"
	}
	if len(answers) > 1 {
		return "*" + g.spell(result)
	}
	return g.spell(result)
}

func (g *goClient) typeOf(op *huma.Operation, s *huma.Schema) reflect.Type {
	if s.Ref == "" || g.registry.TypeFromRef(s.Ref) == nil {
		log.Fatalf("the body and the answer of %s must be exported structs", op.OperationID)
	}
	return g.registry.TypeFromRef(s.Ref)
}

func (g *goClient) spell(t reflect.Type) string {
	g.imports[t.PkgPath()] = true
	return path.Base(t.PkgPath()) + "." + t.Name()
}

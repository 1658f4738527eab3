package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

var typeScriptScalars = map[string]string{"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}

func typeScriptType(s *huma.Schema) string {
	var text string
	switch {
	case s == nil:
		return "unknown"
	case s.Ref != "":
		text = nameOf(s)
	case len(choicesOf(s)) > 0:
		text = join(choicesOf(s), " | ", typeScriptType)
	case len(s.Enum) > 0:
		text = join(s.Enum, " | ", literal)
	case s.Type == huma.TypeArray:
		text = "Array<" + typeScriptType(s.Items) + ">"
	case s.Type == huma.TypeObject:
		text = "Record<string, " + typeScriptType(valuesOf(s)) + ">"
	default:
		text = cmp.Or(typeScriptScalars[s.Type], "unknown")
	}
	if s.Nullable {
		text += " | null"
	}
	return text
}

func writeDoc(out *source, text string) {
	if text != "" {
		out.line("  /** %s */", strings.ReplaceAll(text, "*/", `*\/`))
	}
}

func typeScriptDeclarations(m *model) string {
	var out source
	out.line("// %s\n\nimport type { CallOptions, ClientOptions } from \"./index.js\";\n", notice)
	out.line("/** A method for each operation of /v1. */\nexport class Client {\n  constructor(options?: ClientOptions);")
	for _, op := range m.operations {
		var signature string
		for _, p := range op.pathParams {
			signature += p.Name + ": " + typeScriptType(p.Schema) + ", "
		}
		if op.paramsRequired {
			signature += "params: " + op.params + ", "
		} else if op.params != "" {
			signature += "params?: " + op.params + ", "
		}
		writeDoc(&out, op.Summary+".")
		out.line("  %s(%soptions?: CallOptions): Promise<%s>;", op.OperationID, signature, typeScriptType(op.result))
	}
	out.line("}\n\n/** The details of each error code that has any. */\nexport interface ErrorDetails {")
	for _, kind := range m.errors {
		for _, code := range kind.codes {
			out.line("  %s: %s;", code, kind.details)
		}
	}
	out.line("}")
	for _, name := range sortedKeys(m.schemas) {
		writeInterface(&out, name, m.schemas[name])
	}
	return out.String()
}

// isAlias reports whether a named schema is a choice, a map, a list or a scalar, and so has no fields to declare.
func isAlias(s *huma.Schema) bool {
	isMap := len(s.Properties) == 0 && (valuesOf(s) != nil || s.AdditionalProperties == true)
	return len(choicesOf(s)) > 0 || s.Type != huma.TypeObject || isMap
}

func writeInterface(out *source, name string, s *huma.Schema) {
	if isAlias(s) {
		out.line("\nexport type %s = %s;", name, typeScriptType(s))
		return
	}
	out.line("\nexport interface %s {", name)
	for _, field := range sortedKeys(s.Properties) {
		writeDoc(out, s.Properties[field].Description)
		if slices.Contains(s.Required, field) {
			out.line("  %s: %s;", field, typeScriptType(s.Properties[field]))
		} else {
			out.line("  %s?: %s;", field, typeScriptType(s.Properties[field]))
		}
	}
	out.line("}")
}

func javaScriptOperations(m *model) string {
	var out source
	out.line("// %s\n\nimport { Transport } from \"./transport.js\";\n\nexport class Client extends Transport {", notice)
	for _, op := range m.operations {
		route := "method: " + literal(op.Method) + ", path: " + literal(pathParameter.ReplaceAllString(op.Path, "{}"))
		if len(op.query) > 0 {
			route += ", query: [" + join(op.query, ", ", literal) + "]"
		}
		for _, trait := range op.traits() {
			route += ", " + trait + ": true"
		}
		signature, params := op.pathNames(), "{}"
		if op.params != "" {
			signature += ", params"
			params = "params"
		}
		out.line("  %s(%s) {", op.OperationID, strings.TrimLeft(signature+", options", ", "))
		out.line("    return this.call({ %s }, [%s], %s, options);\n  }", route, op.pathNames(), params)
	}
	out.line("}")
	return out.String()
}

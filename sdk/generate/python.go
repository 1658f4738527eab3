package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

var (
	pythonScalars  = map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
	pythonKeywords = []string{"from", "class", "in", "is", "for", "global", "import", "pass", "with"}
	wordStart      = regexp.MustCompile(`[A-Z]+`)
)

// pythonType spells a schema, with a prefix before each name.
func pythonType(s *huma.Schema, prefix string) string {
	var text string
	switch {
	case s == nil:
		return "Any"
	case s.Ref != "":
		text = prefix + nameOf(s)
	case len(choicesOf(s)) > 0:
		text = join(choicesOf(s), " | ", func(choice *huma.Schema) string { return pythonType(choice, prefix) })
	case len(s.Enum) > 0:
		text = "Literal[" + join(s.Enum, ", ", literal) + "]"
	case s.Type == huma.TypeArray:
		text = "list[" + pythonType(s.Items, prefix) + "]"
	case s.Type == huma.TypeObject:
		text = "dict[str, " + pythonType(valuesOf(s), prefix) + "]"
	default:
		text = cmp.Or(pythonScalars[s.Type], "Any")
	}
	if s.Nullable {
		text += " | None"
	}
	return text
}

func pythonTypes(m *model) string {
	var out, aliases source
	out.line("# %s\n\"\"\"The shapes of requests, answers and events. Times are RFC 3339 strings.\"\"\"\n", notice)
	out.line("from __future__ import annotations\n\nfrom typing import Any, Literal, NotRequired, TypeAlias, TypedDict")
	for _, name := range sortedKeys(m.schemas) {
		if s := m.schemas[name]; isAlias(s) {
			aliases.line("%s: TypeAlias = %s", name, pythonType(s, ""))
		} else {
			writeTypedDict(&out, name, s)
		}
	}
	// An alias is evaluated when the module loads, so it must follow its members.
	return out.String() + "\n\n" + aliases.String()
}

func writeTypedDict(out *source, name string, s *huma.Schema) {
	fields := sortedKeys(s.Properties)
	typeOf := func(field string) string {
		if slices.Contains(s.Required, field) {
			return pythonType(s.Properties[field], "")
		}
		return "NotRequired[" + pythonType(s.Properties[field], "") + "]"
	}
	isKeyword := func(field string) bool { return slices.Contains(pythonKeywords, field) }
	// An answer's keys must be spelt as they arrive, which only the functional form allows for a keyword.
	if !strings.HasSuffix(name, "Params") && slices.ContainsFunc(fields, isKeyword) || len(fields) == 0 {
		out.line("\n\n%s = TypedDict(%q, {", name, name)
		for _, field := range fields {
			out.line("    %q: %q,", field, typeOf(field))
		}
		out.line("})")
		return
	}
	out.line("\n\nclass %s(TypedDict):", name)
	for _, field := range fields {
		spelling := field
		if isKeyword(field) {
			spelling += "_"
		}
		out.line("    %s: %s", spelling, typeOf(field))
		if description := s.Properties[field].Description; description != "" {
			out.line(`    ""%q""`, description)
		}
	}
}

func pythonErrors(m *model) string {
	var out, table source
	out.line("# %s\n\"\"\"The errors whose codes have details.\"\"\"\n\nfrom . import types\nfrom ._error import APIError", notice)
	for _, kind := range m.errors {
		out.line("\n\nclass %s(APIError):\n    details: types.%s | None", kind.name, kind.details)
		for _, code := range kind.codes {
			table.line("    %q: %s,", code, kind.name)
		}
	}
	out.line("\n\nBY_CODE: dict[str, type[APIError]] = {\n%s}", table.String())
	return out.String()
}

func pythonOperations(m *model) string {
	var out source
	out.line("# %s\n\nfrom typing import Unpack, cast\n\nfrom . import types\nfrom ._transport import AsyncTransport, Route, Transport", notice)
	out.line("\n\nclass Client(Transport):\n    \"\"\"A method for each operation of /v1. One client can serve many threads.\"\"\"")
	writePythonMethods(&out, m, "def", "self._call")
	out.line("\n\nclass AsyncClient(AsyncTransport):\n    \"\"\"A coroutine for each operation of /v1. One client can serve many tasks, and needs no closing.\"\"\"")
	writePythonMethods(&out, m, "async def", "await self._call")
	return out.String()
}

func writePythonMethods(out *source, m *model, define, call string) {
	for _, op := range m.operations {
		signature, params := "self", "{}"
		for _, p := range op.pathParams {
			signature += ", " + p.Name + ": " + pythonType(p.Schema, "")
		}
		signature += ", /"
		if op.params != "" {
			signature += ", **params: Unpack[types." + op.params + "]"
			params = "params"
		}
		route := literal(op.Method) + ", " + literal(pathParameter.ReplaceAllString(op.Path, "{}"))
		if len(op.query) > 0 {
			route += ", query=[" + join(op.query, ", ", literal) + "]"
		}
		for _, trait := range op.traits() {
			route += ", " + trait + "=True"
		}
		result := pythonType(op.result, "types.")
		out.line("\n    %s %s(%s) -> %s:", define, strings.ToLower(wordStart.ReplaceAllString(op.OperationID, "_$0")), signature, result)
		out.line(`        ""%q""`, op.Summary+".")
		out.line("        route = Route(%s)", route)
		out.line("        return cast(%q, %s(route, [%s], %s))", result, call, op.pathNames(), params)
	}
}

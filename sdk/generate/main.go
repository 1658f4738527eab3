// Command generate writes the types and methods of the Python and TypeScript clients, and the command line's Go
// client, from the OpenAPI document. Run it with `go generate ./sdk/...`.
package main

//go:generate go run .

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/postmeter/postmeter/internal/edge/api"
)

const notice = "Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit."

func main() {
	for name, text := range files() {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil { //nolint:gosec // source files are public
			log.Fatal(err)
		}
	}
}

// files returns the text of each generated file, by its path from this folder.
func files() map[string]string {
	m := newModel(api.Document())
	return map[string]string{
		"../python/postmeter/types.py":       pythonTypes(m),
		"../python/postmeter/errors.py":      pythonErrors(m),
		"../python/postmeter/_operations.py": pythonOperations(m),
		"../typescript/src/operations.d.ts":  typeScriptDeclarations(m),
		"../typescript/src/operations.js":    javaScriptOperations(m),

		"../../internal/edge/client/call/operations.go": goOperations(api.Document()),
	}
}

// source is a file that is being written.
type source struct{ strings.Builder }

func (s *source) line(format string, args ...any) { fmt.Fprintf(&s.Builder, format+"\n", args...) }

// join formats each item and puts a separator between them.
func join[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

// literal writes a string or a number, which both languages spell as Go does.
func literal[T any](value T) string { return fmt.Sprintf("%#v", value) }

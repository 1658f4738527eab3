package cli

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/danielgtaylor/huma/v2"

	"github.com/postmeter/postmeter/internal/edge/api"
)

// mark is in every sample value, so that it shows where a flag's value has gone.
const mark = "2031"

type sendingCommands struct {
	Send    sendCommand    `cmd:""`
	Reply   replyCommand   `cmd:""`
	Forward forwardCommand `cmd:""`
	Drafts  draftsCommand  `cmd:""`
}

// posted is a request as the server saw it.
type posted struct {
	operation string
	fields    map[string]json.RawMessage
}

// recordSends serves the document's sends, and passes on what they are given. It returns their bodies' schemas.
func recordSends(document *huma.OpenAPI, mux *http.ServeMux, requests chan<- posted) map[string]*huma.Schema {
	schemas, bodies := document.Components.Schemas, map[string]*huma.Schema{}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Patch} {
			if op == nil || op.RequestBody == nil || op.RequestBody.Content["application/json"] == nil {
				continue
			}
			// Whatever sends mail, at once or later, can ask for a review.
			if body := schemas.SchemaFromRef(op.RequestBody.Content["application/json"].Schema.Ref); body != nil && body.Properties["require_review"] != nil {
				bodies[op.OperationID] = body
				mux.HandleFunc(op.Method+" "+op.Path, func(w http.ResponseWriter, r *http.Request) {
					request := posted{operation: op.OperationID}
					_ = json.NewDecoder(r.Body).Decode(&request.fields)
					requests <- request
					_, _ = io.WriteString(w, "{}")
				})
			}
		}
	}
	return bodies
}

// The flags of the commands that send are all tried, and must between them fill every field that the OpenAPI document has.
func TestEveryFieldOfASendHasAFlag(t *testing.T) {
	document, requests, mux := api.Document(), make(chan posted, 1), http.NewServeMux()
	schemas, bodies := document.Components.Schemas, recordSends(document, mux, requests)
	server := httptest.NewServer(mux)
	defer server.Close()
	run := func(args ...string) (posted, bool) {
		args = append(args, "--url", server.URL, "--key", "key", "--agent", "desk@agents.test")
		if Run(t.Context(), &sendingCommands{}, args, io.Discard, io.Discard) != exitOK {
			return posted{}, false
		}
		return <-requests, true
	}

	file := filepath.Join(t.TempDir(), mark+".txt")
	if err := os.WriteFile(file, []byte(mark), 0o600); err != nil {
		t.Fatal(err)
	}
	samples := []string{file, mark + "-03-10", "X-Year: " + mark, `{"year":` + mark + `}`}
	arrived := map[string]bool{}
	for _, line := range []string{
		"send --to a --subject a --text a", "send --to a --template a", "send --to a --template-id a", "reply id --text a", "forward id --to a --text a",
		"drafts create --text a", "drafts edit id --text a", "drafts send id",
	} {
		args := strings.Fields(line)
		before, ok := run(args...)
		if !ok {
			t.Errorf("postmeter %s fails", line)
			continue
		}
		command, _ := kong.Trace(kong.Must(&sendingCommands{}), args) // It has just run.
		for _, flag := range command.Selected().Flags {
			for _, sample := range samples {
				typed := "--" + flag.Name + when(!flag.IsBool(), "="+sample)
				after, ok := run(append(args, typed)...)
				noteChanges(arrived, before, after, flag.IsBool())
				if ok {
					break
				}
			}
		}
	}

	for _, operation := range slices.Sorted(maps.Keys(bodies)) {
		for _, field := range fieldsOf(schemas, operation+": ", bodies[operation]) {
			if !arrived[field] {
				t.Errorf("%s gets its value from no flag", field)
			}
		}
	}
}

// noteChanges records the fields that hold a flag's sample, or that a switch has added.
func noteChanges(arrived map[string]bool, before, after posted, isSwitch bool) {
	for name, value := range after.fields {
		if strings.Contains(string(value), mark) || isSwitch && before.fields[name] == nil {
			noteFields(arrived, after.operation+": "+name, value)
		}
	}
}

// noteFields records a field, and those of the object or objects in it.
func noteFields(arrived map[string]bool, name string, value json.RawMessage) {
	arrived[name] = true
	objects := make([]map[string]json.RawMessage, 1)
	if json.Unmarshal(value, &objects[0]) != nil && json.Unmarshal(value, &objects) != nil {
		return
	}
	for _, object := range objects {
		for inner, value := range object {
			noteFields(arrived, name+"."+inner, value)
		}
	}
}

// fieldsOf names the fields of a schema as noteFields does.
func fieldsOf(schemas huma.Registry, prefix string, s *huma.Schema) (names []string) {
	switch {
	case s.Ref != "":
		return fieldsOf(schemas, prefix, schemas.SchemaFromRef(s.Ref))
	case s.Items != nil:
		return fieldsOf(schemas, prefix, s.Items)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		names = slices.Concat(names, []string{prefix + name}, fieldsOf(schemas, prefix+name+".", s.Properties[name]))
	}
	return names
}

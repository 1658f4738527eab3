package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/base/spelling"
	"github.com/postmeter/postmeter/internal/edge/client"
)

const confirmation = "DELETE"

// object is JSON whose shape only the OpenAPI document knows.
type object = map[string]any

// call is one use of a tool.
type call struct {
	api     *client.Client
	request client.Request
	// toolArguments holds the arguments that the tool uses itself and does not send to the API.
	toolArguments map[string]string
}

func (t *tool) handle(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	who := ctx.Value(callerKey{}).(*caller)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(who.connected, cancel)()

	c, err := t.bind(who, request.Params.Arguments)
	var answer json.RawMessage
	if err == nil {
		answer, err = t.run(ctx, c)
	}
	if err == nil && t.untrusted {
		answer, err = markUntrusted(answer)
	}
	if err != nil {
		return refusalResult(err, c.request.IdempotencyKey)
	}
	return result(answer), nil
}

// bind builds the API request from a tool's arguments. It leaves validating the values to the API.
func (t *tool) bind(who *caller, arguments json.RawMessage) (call, error) {
	c := call{api: who.api, request: client.To(t.operation.method, slices.Clone(t.operation.path)...), toolArguments: map[string]string{}}
	given, err := t.parse(arguments)
	if err != nil {
		return c, err
	}
	if t.operation.body() != nil {
		c.request.Body = object{}
	}
	for _, a := range t.arguments {
		value := given[a.name]
		if value == nil {
			value = a.preset
		}
		switch {
		case value != nil:
			err = c.setArgument(a, value)
		case a.required:
			err = client.Invalid("%s needs the argument %s", t.name, a.name)
		case a.namesAgent():
			c.fillPath(a, who.agent)
		case a.name == "idempotency_key" && who.api.Retries():
			c.request = c.request.Once("")
		}
		if err != nil {
			return c, err
		}
	}
	if t.operation.method == http.MethodDelete && t.argument("confirm") != nil && c.request.Query.Get("confirm") != confirmation {
		return c, client.Invalid("confirm must be %q", confirmation)
	}
	return c, nil
}

// parse refuses unknown arguments and drops null ones, which models write for "not given".
func (t *tool) parse(arguments json.RawMessage) (given map[string]json.RawMessage, err error) {
	if len(arguments) > 0 && (json.Unmarshal(arguments, &given) != nil || !utf8.Valid(arguments)) {
		return nil, client.Invalid("the arguments must be a JSON object in UTF-8")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		a := t.argument(name)
		if a == nil || a.hidden {
			return nil, client.Invalid("%s has no argument %.100q; %s", t.name, name, spelling.Advice(name, t.argumentNames()))
		}
		if string(given[name]) == "null" && !a.takesNull {
			delete(given, name)
		}
	}
	return given, nil
}

func (t *tool) argumentNames() (names []string) {
	for _, a := range t.arguments {
		if !a.hidden {
			names = append(names, a.name)
		}
	}
	return names
}

func (c *call) setArgument(a *argument, value json.RawMessage) error {
	if a.in == inBody {
		parent := c.request.Body.(object)
		last := len(a.field) - 1
		for _, name := range a.field[:last] {
			if parent[name] == nil {
				parent[name] = object{}
			}
			parent = parent[name].(object)
		}
		parent[a.field[last]] = value
		return nil
	}
	text, ok := asText(value, a.schema.Type == "array")
	if !ok {
		return client.Invalid("%s must be of type %s", a.name, a.schema.Type)
	}
	switch a.in {
	case inPath:
		c.fillPath(a, text)
	case inQuery:
		c.request = c.request.Where(a.field[0], text)
		c.request.Query.Set(a.field[0], text) // even if it is empty, which the API refuses in a filter
		if seconds, err := strconv.ParseUint(text, 10, 16); err == nil && a.field[0] == "wait" {
			c.request.Wait = time.Duration(seconds) * time.Second
		}
	case inHeader:
		if a.field[0] == "If-Match" {
			c.request.Header = http.Header{"If-Match": {text}}
		} else {
			c.request = c.request.Once(text)
		}
	default:
		c.toolArguments[a.name] = text
	}
	return nil
}

func (c *call) fillPath(a *argument, text string) {
	// Search from the end: earlier segments are already filled in, and a value there could look like
	// this placeholder.
	for i, segment := range slices.Backward(c.request.Path) {
		if segment == "{"+a.field[0]+"}" {
			c.request.Path[i] = text
			return
		}
	}
}

// asText writes a value as a URL or a header carries it.
func asText(value json.RawMessage, isList bool) (string, bool) {
	var text string
	var list []string
	switch {
	case json.Unmarshal(value, &text) == nil:
		return text, true
	case isList && json.Unmarshal(value, &list) == nil:
		return strings.Join(list, ","), true
	}
	return string(value), !bytes.ContainsAny(value, "[{")
}

// flag reads a switch among the tool's own arguments.
func (c call) flag(name string) (bool, error) {
	text, given := c.toolArguments[name]
	if given && text != "true" && text != "false" {
		return false, client.Invalid("%s must be true or false", name)
	}
	return text == "true", nil
}

func callOnce(ctx context.Context, c call) (json.RawMessage, error) { return c.api.Do(ctx, c.request) }

// callAndEdit answers with the fields of the API's answer that T has, as edit leaves them.
func callAndEdit[T any](ctx context.Context, c call, edit func(*T)) (json.RawMessage, error) {
	answer, err := client.Fetch[T](ctx, c.api, c.request)
	if err != nil {
		return nil, err
	}
	edit(&answer)
	return client.Encode(answer)
}

// fitted runs a call for one page of a list or a thread. If the result is too large it asks again with a
// smaller limit, because dropping items here would make the cursor skip them.
func fitted(run runner) runner {
	return func(ctx context.Context, c call) (json.RawMessage, error) {
		for {
			answer, err := run(ctx, c)
			if err != nil || len(answer) <= maxResultBytes {
				return answer, err
			}
			page, err := client.Decode[struct{ Items, Messages []json.RawMessage }](answer)
			size := len(page.Items) + len(page.Messages)
			if err != nil || size <= 1 {
				return answer, err
			}
			c.request = c.request.Where("limit", strconv.Itoa(size/2))
		}
	}
}

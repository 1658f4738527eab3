package api

import (
	"bytes"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"
	json "github.com/go-json-experiment/json/v1"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
)

// configureHuma sets what the library offers only as package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false
	huma.ValidateStrictCasing = true // Otherwise "Subject" would be decoded as "subject" without validation.
	// Every bound is a whole number, and the default prints a large one as 3.1536e+07.
	validation.MsgExpectedMaximumNumber = "expected number <= %.0f"
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		return envelope("", fromHuma(status, message, causes))
	}
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, causes ...error) huma.StatusError {
		return envelope(stateOf(ctx.Context()).id, fromHuma(status, message, causes))
	}
})

func humaConfig(version string) huma.Config {
	configureHuma()
	config := huma.DefaultConfig("Postmeter", version)
	config.Info.Description = "An email gateway for AI agents, with exact metering."
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.Transformers = []huma.Transformer{encodeWhole}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
	schemas := config.Components.Schemas
	schemas.RegisterTypeAlias(reflect.TypeFor[ledger.Cap](), reflect.TypeFor[capSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[send.Mailbox](), reflect.TypeFor[mailboxSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[event.Type](), reflect.TypeFor[eventTypeSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[send.ReplyTo](), reflect.TypeFor[replyToSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[draft.Changes](), reflect.TypeFor[send.DraftFields]())
	schemas.RegisterTypeAlias(reflect.TypeFor[contact.NextAction](), reflect.TypeFor[nextActionSchema]())
	return config
}

// allowNullObjects marks the authentication property as nullable in the OpenAPI document. Struct tags
// cannot express that for an object.
func allowNullObjects(document *huma.OpenAPI) {
	for _, schema := range document.Components.Schemas.Map() {
		if object, ok := schema.Properties["authentication"]; ok {
			schema.Properties["authentication"] = &huma.Schema{AnyOf: []*huma.Schema{object, {Type: "null"}}}
		}
	}
}

// capSchema and the types below supply the schemas of core's types, so that core need not import
// huma.
type capSchema struct{}

func (capSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Nullable: true, Minimum: new(0.0), Maximum: new(float64(ledger.Unlimited))}
}

type mailboxSchema struct{}

func (mailboxSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, MaxLength: new(320), Description: "An address, with or without a display name."}
}

type eventTypeSchema struct{}

func (eventTypeSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Enum: each.Map(event.Types(), func(kind event.Type) any { return string(kind) })}
}

type replyToSchema struct{}

func (replyToSchema) Schema(registry huma.Registry) *huma.Schema {
	one := mailboxSchema{}.Schema(registry)
	return &huma.Schema{AnyOf: []*huma.Schema{one, {Type: huma.TypeArray, Items: one}}}
}

// maxPooledBytes keeps the buffer of a large answer from staying in memory.
const maxPooledBytes = 1 << 20

var answerBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// jsonFormat reads with encoding/json as Go 1.27 has it, which is twice as fast. It writes what encodeWhole made.
var jsonFormat = huma.Format{
	Unmarshal: json.Unmarshal,
	Marshal: func(w io.Writer, body any) error {
		answer, encoded := body.(*bytes.Buffer)
		if !encoded {
			return huma.DefaultJSONFormat.Marshal(w, body)
		}
		_, err := answer.WriteTo(w)
		if answer.Cap() <= maxPooledBytes {
			answer.Reset()
			answerBuffers.Put(answer)
		}
		return err
	},
}

// encodeWhole encodes an answer before its headers are written. With its length among them it is
// not sent in chunks, which saves a system call.
func encodeWhole(ctx huma.Context, status string, body any) (any, error) {
	if status == strconv.Itoa(http.StatusNoContent) {
		return body, nil
	}
	answer := answerBuffers.Get().(*bytes.Buffer)
	err := huma.DefaultJSONFormat.Marshal(answer, body)
	ctx.SetHeader("Content-Length", strconv.Itoa(answer.Len()))
	return answer, err
}

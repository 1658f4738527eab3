package main

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

type scalars struct{}

func (scalars) Schema(registry huma.Registry) *huma.Schema {
	values := &huma.Schema{AnyOf: []*huma.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}, {Type: "null"}}}
	registry.Map()["Scalars"] = &huma.Schema{Type: huma.TypeObject, AdditionalProperties: values}
	return &huma.Schema{Ref: "#/components/schemas/Scalars"}
}

func TestAConditionalPutWithMetadata(t *testing.T) {
	type Card struct {
		Metadata scalars `json:"metadata"`
	}
	type input struct {
		ID      string `path:"id"`
		IfMatch string `header:"If-Match"`
		Body    Card
	}
	type output struct {
		ETag string `header:"ETag"`
		Body Card
	}
	server := humago.New(http.NewServeMux(), huma.Config{OpenAPI: &huma.OpenAPI{}})
	huma.Register(server, huma.Operation{OperationID: "putCard", Method: http.MethodPut, Path: "/v1/cards/{id}"},
		func(context.Context, *input) (*output, error) { return &output{}, nil })
	put := server.OpenAPI().Paths["/v1/cards/{id}"].Put
	put.Responses["201"] = put.Responses["200"]
	m := &model{registry: server.OpenAPI().Components.Schemas, schemas: map[string]*huma.Schema{}}
	m.addOperation(put)
	m = withETags(m)

	written := pythonTypes(m) + pythonOperations(m) + typeScriptDeclarations(m) + javaScriptOperations(m)
	for _, want := range []string{
		"Scalars: TypeAlias = dict[str, str | float | bool | None]", "if_match: NotRequired[str]", "class TaggedCard(TypedDict):\n    etag: str",
		"async def put_card(self, id: str, /, **params: Unpack[types.PutCardParams]) -> types.TaggedCard:", "conditional=True, tagged=True",
		"type Scalars = Record<string, string | number | boolean | null>;", "if_match?: string;", "Promise<TaggedCard>;", "conditional: true, tagged: true",
	} {
		if !strings.Contains(written, want) {
			t.Errorf("the clients lack %q", want)
		}
	}
}

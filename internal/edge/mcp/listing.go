package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/internal/edge/client"
)

// listing says when an agent key is shown a tool, since the list is in a model's context at every turn.
// The key can call the tool either way.
type listing int

const (
	always listing = iota
	// withOutreach is once its agent has an outreach record.
	withOutreach
	never
)

func listedForAgents(when listing) option {
	return func(t *tool) error {
		t.listing = when
		return nil
	}
}

// shortenList takes out of an agent key's list the tools that it is not to be shown.
func shortenList(listings map[string]listing) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, request)
			if list, isList := result.(*sdk.ListToolsResult); isList && err == nil {
				shown := map[listing]bool{always: true, withOutreach: mayHaveOutreach(ctx)}
				list.Tools = slices.DeleteFunc(list.Tools, func(t *sdk.Tool) bool { return !shown[listings[t.Name]] })
			}
			return result, err
		}
	}
}

// mayHaveOutreach is true if that cannot be learnt, because a longer list does less harm than a missing tool.
func mayHaveOutreach(ctx context.Context) bool {
	who := ctx.Value(callerKey{}).(*caller)
	request := client.To(http.MethodGet, "v1", "agents", who.agent, "contacts").Where("limit", "1")
	first, err := client.Fetch[page.Page[json.RawMessage]](api.Uncounted(ctx), who.api, request)
	return err != nil || len(first.Items) > 0
}

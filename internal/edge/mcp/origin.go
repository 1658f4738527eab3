package mcp

import (
	"net/http"
	"slices"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/client"
)

// answerBrowser applies the transport's rule on Origin, which only browsers send, and reports whether
// it has answered the request. It does not compare with Host, which DNS rebinding would make equal.
func (e *endpoint) answerBrowser(w http.ResponseWriter, r *http.Request) (answered bool) {
	header, origin := w.Header(), r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	if origin == "" {
		return false
	}
	if !slices.Contains(e.Origins, origin) {
		e.refuse(w, r, client.Refusal{
			Status: fault.Forbidden.Status, Code: fault.Forbidden.Name,
			Message: "pages of this Origin may not use MCP here, unless the server lists it in --mcp-origins",
		})
		return true
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After, X-Request-Id")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Headers", "Authorization, *") // the wildcard alone leaves Authorization out
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}

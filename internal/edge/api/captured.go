package api

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/capture"
)

func (s *server) routeCaptured() {
	type capturedPage struct {
		capture.Filter
		page.Request
	}
	handle(s, anyKey, operation{id: "listCaptured", route: "GET /v1/captured", summary: "List the copies that --relay capture:// kept from leaving"},
		func(ctx context.Context, caller access.Caller, in *capturedPage) (page.Page[capture.CapturedCopy], error) {
			return s.Captured.List(ctx, caller, in.Filter, in.Request)
		})

	handle(s, anyKey, operation{id: "getCaptured", route: "GET /v1/captured/{id}", summary: "Get a captured copy, as it would have left"},
		func(ctx context.Context, caller access.Caller, in *IDPath) (capture.CapturedMail, error) {
			return s.Captured.Get(ctx, caller, in.ID)
		})
}

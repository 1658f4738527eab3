package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/upkeep/attention"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type attentionCommand struct {
	keyFlags
	showConcerns
}

// showConcerns serves an account and, under admin, the operator.
type showConcerns struct{}

func (showConcerns) Run(ctx context.Context, s *session) error {
	return show(ctx, s, either(s, call.ListConcerns, call.ListOperatorConcerns)(), func(p *sheet, concerns attention.Concerns) {
		if len(concerns.Items) == 0 {
			p.line("Nothing needs attention.")
		}
		for _, c := range concerns.Items {
			p.line("%s: %s", c.Severity, c.Summary)
			for _, more := range []string{c.Detail, c.Advice} {
				if more != "" {
					p.line("  %s", more)
				}
			}
		}
	})
}

package cli

import (
	"context"
	"strings"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client/call"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

type reviewsCommand struct {
	keyFlags
	List    listReviews   `cmd:"" default:"1" help:"List held messages."`
	Get     getReview     `cmd:"" help:"Show a held message."`
	Approve approveReview `cmd:"" help:"Let a held message through."`
	Reject  rejectReview  `cmd:"" help:"Reject a held message."`
}

type namedReview struct {
	ID string `arg:"" help:"The held message."`
}

type listReviews struct{}

func (listReviews) Run(ctx context.Context, s *session) error {
	heading := []string{"ID", "EXPIRES", "DIRECTION", "FROM", "TO", "SUBJECT"}
	return showList(ctx, s, call.ListReviews(), heading, func(r review.Review) []string {
		to := r.AgentEmail
		if r.Direction == "outbound" {
			to = strings.Join(r.To, ", ")
		}
		return []string{r.ID, formatTime(r.ApprovalExpiresAt), r.Direction, truncateCell(plain.OrZero(r.HeaderFrom)), truncateCell(to), truncateCell(r.Subject)}
	})
}

type getReview struct{ namedReview }

func (c *getReview) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetReview(c.ID), func(p *sheet, r review.ReviewDetail) {
		if len(r.Thread) > 0 {
			p.line("Earlier in its thread:")
			drawThread(p, r.Thread)
			p.line("\nThe held message:")
		}
		drawMessage(p, r.MessageView, true)
		if len(r.Later) > 0 {
			p.line("\nSince it was held:")
			drawThread(p, r.Later)
		}
	})
}

type approveReview struct {
	namedReview
	To             []string `sep:"none" placeholder:"ADDRESS" help:"Send it to these instead."`
	Subject        *string  `help:"Send it with this subject instead."`
	Text           *string  `xor:"text" help:"Send it with this body instead."`
	TextFile       string   `xor:"text" placeholder:"FILE" help:"A file with the new body; - is standard input."`
	IdempotencyKey string   `placeholder:"KEY" help:"Makes running the same command again safe. By default a new one."`
}

func (c *approveReview) Run(ctx context.Context, s *session) error {
	edits := send.Edits{To: mailboxes(c.To), Subject: c.Subject}
	if c.To != nil && edits.To == nil {
		return misuse("--to names nobody")
	}
	if c.Text != nil || c.TextFile != "" {
		text, err := s.readText(plain.OrZero(c.Text), c.TextFile)
		if err != nil {
			return err
		}
		edits.Text = &text
	}
	return submit(ctx, s, call.ApproveReview(c.ID, edits), c.IdempotencyKey)
}

type rejectReview struct {
	namedReview
	Reason  string          `help:"Why, for the agent to read."`
	Handler message.Handler `enum:"agent,person," default:"" placeholder:"agent|person" help:"Who is to answer instead. By default nobody."`
}

func (c *rejectReview) Run(ctx context.Context, s *session) error {
	return showConfirmation(ctx, s, call.RejectReview(c.ID, review.RejectRequest{Reason: c.Reason, Handler: c.Handler}), "Rejected %s.", c.ID)
}

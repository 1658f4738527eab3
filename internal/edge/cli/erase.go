package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/postmeter/postmeter/internal/core/upkeep/erasure"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

// erasureWait is as long as the server keeps a request open.
const erasureWait = 15 * time.Minute

type eraseCommand struct {
	keyFlags
	Address string `arg:"" help:"The person's address."`
	Yes     bool   `help:"Confirm that all mail which holds it is deleted for good."`
}

func (c *eraseCommand) Run(ctx context.Context, s *session) error {
	if !c.Yes {
		return misuse("this deletes for good every message and draft that holds the address; add --yes to go ahead")
	}
	request := call.EraseAddress(erasure.ErasureRequest{Address: c.Address}).Waiting(erasureWait)
	return show(ctx, s, request, func(p *sheet, e erasure.Erasure) {
		p.field("Messages deleted", strconv.Itoa(e.Messages))
		p.field("Drafts deleted", strconv.Itoa(e.Drafts))
		p.field("Blocks lifted", strconv.Itoa(e.BlockedSenders))
		p.field("Records redacted", strconv.Itoa(e.Events+e.Records))
		p.field("Suppressions kept", strconv.Itoa(e.Suppressions))
	})
}

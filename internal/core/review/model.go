package review

import (
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
)

// refuseOwnSend keeps a model from approving what it sent. That includes turning another's hold into a
// send of its own by editing it, since an edited message is not gated or screened again.
func refuseOwnSend(reviewer access.Reviewer, m *message.Message, edits send.Edits) error {
	holder, isModel := reviewer.Model()
	switch {
	case !isModel || m.Box != message.Outbound:
		return nil
	case m.Review.SentBy == holder:
		return fault.Forbidden.New("through MCP a key cannot approve what it sent; the message stays held until a person decides")
	case m.Review.SentBy == "":
		return fault.Forbidden.New("an earlier version held this message without recording which key sent it, so a person must approve it")
	case !edits.IsEmpty():
		return fault.Forbidden.New("through MCP a hold is approved only as it is; reject it and send a message of your own, or let a person edit it")
	}
	return nil
}

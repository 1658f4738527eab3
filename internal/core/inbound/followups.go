package inbound

import (
	"slices"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// FollowUps queues the reads of what waits for a reply to an agent. It returns what cancels the sends in these
// conversations that a reply cancels, and what counts a message in the agent's outreach to these parties.
type FollowUps func(tx *db.Tx, agentID string, conversationIDs, parties []string) (cancel, count func(*ledger.Tx, *message.Message))

// load returns what to call once a message of these conversations is stored. That acts on their follow-ups
// if the message is new, neither held nor junk, and was written by somebody else, by hand. A mailbox's owner is somebody else.
func (f FollowUps) load(tx *db.Tx, agentID string, m *message.Message, conversationIDs ...string) func(*ledger.Tx, *message.Message) {
	parties := []string{m.HeaderFrom}
	if m.Box == message.Outbound {
		parties = slices.Concat(m.Addressing.To, m.Addressing.Cc)
	}
	cancel, count := f(tx, agentID, conversationIDs, parties)
	return func(tx *ledger.Tx, reply *message.Message) {
		if reply.Box == message.Hidden || reply.Addressing.Diverted || reply.Addressing.IsHistory || !isFromAnotherPerson(reply) {
			return
		}
		cancel(tx, reply)
		if reply.Box == message.Outbound || reply.Addressing.VerifiedDomain != "" {
			count(tx, reply)
		}
	}
}

func isFromAnotherPerson(m *message.Message) bool {
	if m.Box == message.Outbound {
		return m.Addressing.Automated == ""
	}
	if m.Addressing.Automated == parse.List {
		// A group also sends the agent its own mail. One that rewrites From moves the author to Reply-To.
		return m.HeaderFrom != m.AgentEmail && !slices.Contains(m.Addressing.ReplyTo, m.AgentEmail)
	}
	return m.Addressing.Automated == "" && m.HeaderFrom != m.AgentEmail
}

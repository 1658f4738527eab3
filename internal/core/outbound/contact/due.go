package contact

import (
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/event"
	"github.com/postmeter/postmeter/internal/db"
)

const dueBatch = 200

// DueData is the payload of contact.due.
type DueData struct {
	AgentEmail         string     `json:"agent_email"`
	Address            string     `json:"address"`
	Contact            Person     `json:"contact"`
	Stage              string     `json:"stage"`
	NextActionAt       time.Time  `json:"next_action_at"`
	Replied            bool       `json:"replied"`
	OutboundCount      int64      `json:"outbound_count"`
	LastOutboundAt     *time.Time `json:"last_outbound_at,omitempty"`
	LastConversationID string     `json:"last_conversation_id,omitempty"`
}

const markDue = `UPDATE outreach SET came_due_at = due_at, due_at = NULL WHERE `

// isActionable is the condition that a record's agent is live, and may write to its address.
var isActionable = db.ExistsByIndex(`agents WHERE agents.id = outreach.agent_id AND deleted_at IS NULL`) + ` AND NOT ` + db.ExistsByIndex(itsSuppression)

// AnnounceDue emits contact.due for a batch of records whose time has come, each in the transaction that marks it.
// It needs no lease: servers that pick the same record meet under its account's lock, and the second finds it marked.
func (s *Service) AnnounceDue(ctx context.Context) (more bool, err error) {
	return background.Sweep(ctx, func(failed *background.Failed) (bool, error) {
		type record struct{ ID, AccountID string }
		due, err := db.All(ctx, s.DB, db.Fields[record], `SELECT id, account_id FROM outreach
			WHERE due_at <= (SELECT now FROM clock) AND NOT (account_id = ANY($2)) ORDER BY due_at LIMIT $1`, dueBatch, failed.Accounts)
		byAccount := map[string][]string{}
		for _, r := range due {
			byAccount[r.AccountID] = append(byAccount[r.AccountID], r.ID)
		}
		for accountID, ids := range byAccount {
			failed.Note(accountID, s.Ledger.ForAccount(ctx, accountID, func(ctx context.Context, tx *ledger.Tx) error {
				return announce(ctx, tx, accountID, ids)
			}))
		}
		return len(due) == dueBatch, err
	})
}

// announce marks those of the records that are still due. Nobody is told of one that cannot be acted on.
func announce(ctx context.Context, tx *ledger.Tx, accountID string, ids []string) error {
	stillDue := `id = ANY($1) AND ` + db.UnindexedInt("due_at") + ` <= $2`
	due, err := db.All(ctx, tx.Tx, scanOutreach,
		`SELECT `+outreachColumns+` FROM outreach WHERE `+stillDue+` AND `+isActionable+` ORDER BY next_action_at, address`, ids, tx.Now)
	if err != nil {
		return err
	}
	tx.Exec(markDue+stillDue, ids, tx.Now)
	for _, o := range due {
		tx.Emit(event.ContactDue, event.Subject{AccountID: accountID, AgentEmail: o.AgentEmail, ConversationID: o.LastConversationID}, DueData{
			o.AgentEmail, o.Address, o.Contact, o.Stage, *o.NextActionAt, o.Replied, o.OutboundCount, o.LastOutboundAt, o.LastConversationID,
		})
	}
	return nil
}

// PassOverdue marks what came due while an agent that is being restored was in the trash, if no server has yet.
func PassOverdue(tx *ledger.Tx, a agent.Agent) {
	tx.Exec(markDue+`agent_id = $1 AND `+db.UnindexedInt("due_at")+` <= $2`, a.ID, tx.Now)
}

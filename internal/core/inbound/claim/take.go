package claim

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/store/conversation"
	"github.com/postmeter/postmeter/internal/core/store/folder"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// candidates is how many messages a claim chooses among, so that workers who ask together each get one.
const candidates = 32

// The conditions under which a row of messages can be claimed.
var (
	isUntouched = `NOT ` + message.IsSetAside + ` AND NOT ` +
		db.ExistsByIndex(`claims WHERE claims.agent_id = messages.agent_id AND claims.conversation_id = `+conversation.IDOfMessage) +
		` AND NOT ` + db.ExistsByIndex(`claims WHERE claims.thread_id = messages.thread_id`)
	hasComeBack = db.ExistsByIndex(`claims WHERE message_id = messages.id AND claims.due_at <= (SELECT now FROM clock) AND NOT ` + isSpent)
)

var errNothing = fault.NotFound.New("there is no message to claim")

// Filter chooses among the messages that can be claimed, as a list's does.
type Filter struct {
	Query           string   `json:"q,omitempty" query:"q" doc:"A search, as in a list."`
	Expression      string   `json:"filter,omitempty" query:"filter" doc:"Comparisons, as in a list."`
	From            string   `json:"from,omitempty" query:"from" doc:"Part of the sender's address."`
	To              string   `json:"to,omitempty" query:"to" doc:"Part of an address in To or Cc."`
	ThreadID        string   `json:"thread_id,omitempty" query:"thread_id"`
	Automated       string   `json:"automated,omitempty" query:"automated" enum:"true,false,auto_reply,bounce,list,notification"`
	SubjectContains string   `json:"subject_contains,omitempty" query:"subject_contains"`
	ConversationID  string   `json:"conversation_id,omitempty" query:"conversation_id"`
	Labels          []string `json:"labels,omitempty" query:"labels"`
	DeliveredTo     string   `json:"delivered_to,omitempty" query:"delivered_to"`
	HasAttachment   *bool    `json:"has_attachment,omitempty"`
	HasCode         *bool    `json:"has_code,omitempty"`
	Since           string   `json:"since,omitempty" query:"since" doc:"An RFC 3339 time, included."`
	Until           string   `json:"until,omitempty" query:"until" doc:"An RFC 3339 time, excluded."`
}

func (f Filter) ofList() message.Filter {
	return message.Filter{
		ReadStatus: "unread", Query: f.Query, Expression: f.Expression, From: f.From, To: f.To, DeliveredTo: f.DeliveredTo,
		SubjectContains: f.SubjectContains, ConversationID: f.ConversationID, ThreadID: f.ThreadID, Labels: f.Labels, Automated: f.Automated,
		HasAttachment: f.HasAttachment, HasCode: f.HasCode, Period: page.Period{Since: f.Since, Until: f.Until},
	}
}

// ClaimRequest asks for the next message.
type ClaimRequest struct { //nolint:revive // it is the name of a schema in the API
	ExtendClaimRequest
	Wait int `json:"wait,omitempty" minimum:"0" maximum:"120" doc:"If there is nothing, wait up to this many seconds until there is."`
	Filter
}

// Claim is one worker's right to a message, for a time.
type Claim struct {
	ID        string              `json:"id"`
	Attempt   int                 `json:"attempt" doc:"From 1 to 5."`
	ExpiresAt time.Time           `json:"expires_at"`
	Note      string              `json:"note,omitempty" doc:"What a person said in giving the message back, such as why its reply was rejected."`
	Message   message.MessageView `json:"message"`
}

// Options say how a claim is to be answered.
type Options struct {
	Once idempotency.Key
	// Raw includes the message's raw_message.
	Raw bool
}

// Take leases the oldest message that matches and can be claimed. It returns nil if there is none.
func (s *Service) Take(ctx context.Context, caller access.Caller, email string, request ClaimRequest, options Options) (*Claim, error) {
	a, err := agent.Resolve(ctx, s.DB, caller, email)
	if err != nil {
		return nil, err
	}
	var taken ClaimState
	if err = options.Once.ReplayOr(ctx, s.DB, a.AccountID, &taken, errNothing); errors.Is(err, errNothing) {
		taken, err = s.takeNext(ctx, caller, a, request, options.Once)
	}
	if errors.Is(err, errNothing) {
		return nil, nil //nolint:nilnil // having nothing to do is no error
	}
	if err != nil {
		return nil, err
	}
	view, err := s.Messages.Get(ctx, caller, message.Ref{Email: email, ID: taken.MessageID}, message.ReadOptions{Raw: options.Raw})
	if err != nil {
		s.undo(context.WithoutCancel(ctx), a, taken.ID, options.Once)
		return nil, err
	}
	return &Claim{taken.ID, taken.Attempt, *taken.ExpiresAt, view.Note, view}, nil
}

// undo gives back a message that its worker never saw, without counting the attempt. With an
// idempotency key the claim stands, for the retry to find. If this fails, the lease lapses.
func (s *Service) undo(ctx context.Context, a agent.Agent, claimID string, once idempotency.Key) {
	if once.IsSet() {
		return
	}
	_ = s.Ledger.ForAccount(ctx, a.AccountID, func(_ context.Context, tx *ledger.Tx) error {
		tx.Exec(`UPDATE claims SET lease = NULL, due_at = $3, attempts = attempts - 1 WHERE message_id = $1 AND lease = $2`, messageOf(claimID), claimID, tx.Now)
		tx.Signal(agent.Topic(a.ID))
		return nil
	})
}

// takeNext searches without a lock, since that can be slow, and then takes the first message that is still free.
func (s *Service) takeNext(ctx context.Context, caller access.Caller, a agent.Agent, request ClaimRequest, once idempotency.Key) (taken ClaimState, err error) {
	deadline := time.Now().Add(time.Duration(request.Wait) * time.Second)
	for {
		var ids []string
		look := func() (found bool, err error) {
			if ids, err = s.search(ctx, a, request.Filter); err == nil && len(ids) == 0 {
				// A twin with the same key may have taken the last one.
				err = once.ReplayOr(ctx, s.DB, a.AccountID, &taken, nil)
			}
			return len(ids) > 0 || taken.ID != "", err
		}
		if request.Wait == 0 {
			_, err = look()
		} else {
			err = s.await(ctx, caller, a, request.Filter, deadline, look)
		}
		switch {
		case err != nil || taken.ID != "":
			return taken, err
		case len(ids) == 0:
			return taken, errNothing
		}
		var key idempotency.Loaded
		err = s.Ledger.Grouped(ctx, ledger.Op{
			Scopes: []ledger.Scope{{AccountID: a.AccountID}},
			Load:   func(tx *db.Tx) { key = once.Load(tx, a.AccountID) },
			Apply: func(ctx context.Context, tx *ledger.Tx) error {
				return key.Do(tx.Now, &taken, func() (err error) {
					taken, err = lease(ctx, tx, a, caller.KeyID, ids, request.endsAt(tx.Now))
					return err
				})
			},
		})
		if !errors.Is(err, errNothing) {
			return taken, err
		}
	}
}

// await looks until it finds something or the deadline has passed. Workers who wait for the same mail
// stand in a line, and only the first looks, so hundreds cost no more than one.
func (s *Service) await(ctx context.Context, caller access.Caller, a agent.Agent, filter Filter, deadline time.Time, look func() (bool, error)) error {
	wanted, err := json.Marshal(filter)
	if err != nil {
		return err
	}
	inLine, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// A worker whose time ends in the line still looks once.
	if leave, err := s.Lines.Enter(inLine, caller.KeyID+a.ID+string(wanted), 1); err == nil {
		defer leave()
	}
	return s.Messages.Await(ctx, caller, a, deadline, func() (bool, time.Duration, error) {
		if _, err := agent.Resolve(ctx, s.DB, caller, a.Email); err != nil {
			return false, 0, err
		}
		if found, err := look(); found || err != nil {
			return found, 0, err
		}
		// No signal says that a lease has lapsed, so it looks often while the agent has any.
		hasClaims, err := db.Exists(ctx, s.DB, `claims WHERE agent_id = $1`, a.ID)
		if hasClaims {
			return false, background.PollInterval, err
		}
		return false, message.SlowPoll, err
	})
}

// search returns the oldest messages that can be claimed. Unread mail is read in order from its index, so
// the cost depends on how much of it is passed over, such as a claimed conversation.
func (s *Service) search(ctx context.Context, a agent.Agent, filter Filter) ([]string, error) {
	if err := s.setAsideSpent(ctx, `agent_id = $1`, a.ID); err != nil {
		return nil, err
	}
	return s.Messages.Oldest(ctx, a, filter.ofList(), candidates, s.Searches, func(m *message.Matches, window *page.Window) string {
		unread := `agent_id = $1 AND box = 'unread' AND ` + folder.AtHome
		if m.ByIndex {
			unread = db.Unindexed("agent_id") + ` = $1 AND ` + db.Unindexed("box") + ` = 'unread' AND ` + message.IsInInbox
		}
		matching, order := `SELECT `+message.RankedColumns+` FROM messages WHERE `, window.Order(&m.Args, "created_at", "id")
		return `SELECT * FROM (
			SELECT * FROM (` + matching + unread + m.Conditions + ` AND ` + isUntouched + order + `) AS untouched
			UNION ALL ` + matching + `id = ANY(ARRAY(
				SELECT message_id FROM claims WHERE agent_id = $1 AND due_at <= (SELECT now FROM clock) AND NOT ` + isSpent + `))` + m.Conditions + `
		) AS claimable` + order
	})
}

// lease claims for a key the oldest of some messages that is still free.
func lease(ctx context.Context, tx *ledger.Tx, a agent.Agent, keyID string, messageIDs []string, until time.Time) (ClaimState, error) {
	c := ClaimState{Status: Claimed, ExpiresAt: &until}
	var conversationID, threadID string
	err := tx.Query(ctx, func(row db.Row) error { return row.Scan(&c.MessageID, &conversationID, &threadID, &c.Attempt) },
		`SELECT id, `+conversation.IDOfMessage+`, thread_id, 1 + COALESCE((SELECT attempts FROM claims WHERE message_id = messages.id), 0)
		FROM messages WHERE id = ANY($1) AND `+message.IsInInbox+`
			AND (`+db.Unindexed("box")+` = 'unread' AND `+isUntouched+` AND NOT `+message.IsPersons+` OR `+hasComeBack+`)
				ORDER BY created_at, id LIMIT 1`, messageIDs)
	if err != nil {
		return c, err
	}
	if c.MessageID == "" {
		return c, errNothing
	}
	c.ID = newID(c.MessageID)
	tx.Exec(`INSERT INTO claims (message_id, account_id, agent_id, conversation_id, attempts, lease, due_at, key_id, thread_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (message_id) DO UPDATE SET attempts = excluded.attempts, lease = excluded.lease, due_at = excluded.due_at, key_id = excluded.key_id`,
		c.MessageID, a.AccountID, a.ID, conversationID, c.Attempt, c.ID, until, keyID, threadID)
	agent.NoteClaims(tx.Tx, a.ID)
	return c, nil
}

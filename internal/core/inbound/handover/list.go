package handover

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/member"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	// Patience is how long a person's thread may wait for an answer before it needs attention.
	Patience = 4 * time.Hour
	// Nobody is the assignee by which a list chooses the threads that have none.
	Nobody = "none"
	// NoticesTopic is signalled when an assignee is to be told of a thread.
	NoticesTopic = "assignees"
)

// Handover is a thread that is a person's.
type Handover struct {
	ThreadID     string     `json:"thread_id"`
	AgentEmail   string     `json:"agent_email"`
	Subject      string     `json:"subject"`
	From         string     `json:"from" doc:"The sender of its latest incoming message."`
	Assignee     string     `json:"assignee,omitempty"`
	Note         string     `json:"note,omitempty"`
	CreatedAt    time.Time  `json:"created_at"`
	WaitingSince *time.Time `json:"waiting_since" doc:"Null once a person has answered, until more mail comes."`
}

// isShown is the condition that a row's agent is live, and its thread has mail outside the trash.
var isShown = db.ExistsByIndex(`agents WHERE agents.id = handovers.agent_id AND agents.deleted_at IS NULL`) +
	` AND ` + db.ExistsByIndex(shownMail)

const (
	shownMail       = `messages WHERE messages.thread_id = handovers.thread_id AND box <> 'hidden' AND messages.deleted_at + 0 IS NULL`
	selectHandovers = `SELECT thread_id, (SELECT email FROM agents WHERE agents.id = agent_id),
			COALESCE((SELECT subject FROM ` + shownMail + ` ORDER BY created_at, id LIMIT 1), ''),
			COALESCE((SELECT header_from FROM ` + shownMail + ` AND box <> 'outbound' AND junk_reason = '' ORDER BY created_at DESC, id DESC LIMIT 1), ''),
			COALESCE((SELECT email FROM members WHERE members.id = assignee_id), ''), note, created_at, waiting_since
		FROM handovers WHERE `
)

// ListRequest chooses among an account's hand-overs.
type ListRequest struct {
	Assignee string `query:"assignee" doc:"A member's address, or none."`
	page.Request
}

// List returns the account's threads that are a person's, the latest to be handed over first.
func (s *Service) List(ctx context.Context, owner access.Owner, request ListRequest) (page.Page[Handover], error) {
	args := db.Args{owner.AccountID}
	whose := `account_id = $1`
	switch request.Assignee {
	case "":
	case Nobody:
		whose += ` AND assignee_id IS NULL`
	default:
		m, err := member.Find(ctx, s.DB, owner.AccountID, request.Assignee)
		if fault.NotFound.Is(err) {
			err = fault.InvalidFilter.New("assignee takes a member's address, or %s", Nobody)
		}
		if err != nil {
			return page.Page[Handover]{}, err
		}
		whose += ` AND assignee_id = ` + args.Add(m.ID)
	}
	return page.Newest(ctx, s.DB, request.Request, db.Fields[Handover], "created_at", "thread_id", selectHandovers+whose+` AND `+isShown, args...)
}

// Waiting counts an account's threads that wait for a person's answer.
type Waiting struct {
	// Mine are those of the member who asks, and Overdue anybody's that have waited longer than Patience.
	Mine, Unassigned, Overdue int
}

// CountWaiting returns what waits for the owner's people.
func CountWaiting(ctx context.Context, q db.Querier, owner access.Owner) (Waiting, error) {
	return db.One(ctx, q, db.Fields[Waiting], `SELECT COUNT(*) FILTER (WHERE assignee_id = $2), COUNT(*) FILTER (WHERE assignee_id IS NULL),
			COUNT(*) FILTER (WHERE waiting_since <= (SELECT now FROM clock) - $3)
		FROM handovers WHERE account_id = $1 AND waiting_since IS NOT NULL AND `+isShown, owner.AccountID, owner.KeyID, Patience)
}

// Waiting is CountWaiting outside any transaction.
func (s *Service) Waiting(ctx context.Context, owner access.Owner) (Waiting, error) {
	return CountWaiting(ctx, s.DB, owner)
}

// isUntold is the condition of the index handovers_untold.
const isUntold = `untold_since IS NOT NULL AND assignee_id IS NOT NULL`

// ToBeTold returns the ids of some members who have threads of which they have not been told, and may be now.
func ToBeTold(ctx context.Context, q db.Querier, limit int) ([]string, error) {
	return db.All(ctx, q, db.Column[string], `SELECT DISTINCT assignee_id FROM handovers WHERE `+isUntold+`
		AND `+db.ExistsByIndex(`members WHERE members.id = assignee_id AND `+member.MayBeTold)+` LIMIT $1`, limit)
}

// Untold returns the first of the threads of which a member was to be told by a time.
func Untold(ctx context.Context, q db.Querier, memberID string, upTo time.Time, limit int) ([]Handover, error) {
	return db.All(ctx, q, db.Fields[Handover], selectHandovers+isUntold+` AND assignee_id = $1 AND untold_since <= $2 AND `+isShown+`
		ORDER BY untold_since LIMIT $3`, memberID, upTo, limit)
}

// NoteTold records that the member has been told of those threads.
func NoteTold(ctx context.Context, database *db.DB, memberID string, upTo time.Time) error {
	return database.Exec(ctx, `UPDATE handovers SET untold_since = NULL WHERE `+isUntold+` AND assignee_id = $1 AND untold_since <= $2`, memberID, upTo)
}

// AsAssignee lets a member who otherwise only reviews work on a thread that is assigned to them. It is named by its own id or a message's.
func (s *Service) AsAssignee(ctx context.Context, reviewer access.Reviewer, id string) (access.Owner, error) {
	owner := reviewer.AsAssignee()
	isTheirs, err := db.Exists(ctx, s.DB, `handovers
		WHERE thread_id = COALESCE((SELECT thread_id FROM messages WHERE id = $1), $1) AND `+db.Unindexed("assignee_id")+` = $2`, id, owner.KeyID)
	if !isTheirs {
		return access.Owner{}, cmp.Or(err, error(fault.Forbidden.New("a reviewer sees only held mail, and the threads that are assigned to them")))
	}
	return owner, nil
}

package send

import (
	"cmp"
	"context"
	"time"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/id"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound/handover"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/compose"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// RescheduleRequest gives a scheduled send another time.
type RescheduleRequest struct {
	SendAt *time.Time `json:"send_at" nullable:"true" doc:"Up to 90 days ahead. Null or a past time sends it now."`
}

// Reschedule moves a scheduled send, or queues it now. If a cap refuses that, it keeps its old time.
// It takes the same locks as FireDue, so whichever comes second sees what the first did.
func (s *Service) Reschedule(ctx context.Context, caller access.Caller, messageID string, request RescheduleRequest) (ScheduledMessage, error) {
	found, raw, err := s.readScheduled(ctx, caller, messageID)
	if err != nil {
		return ScheduledMessage{}, err
	}
	sendAt := storable(request.SendAt)
	date := dateOf(sendAt)
	raw = compose.Redate(raw, date)
	redated, err := s.Contents.Pack(ctx, content.Content{ID: id.New("content"), Raw: raw, Attachments: content.Index(parse.Attachments(raw))})
	if err != nil {
		return ScheduledMessage{}, err
	}
	defer redated.Close(ctx)

	var m *message.Message
	var sender *agent.Current
	err = s.Ledger.Alone(ctx, ledger.Op{
		Scopes: []ledger.Scope{found.Scope()},
		Load: func(tx *db.Tx) {
			m = message.Lock(tx, found.AccountID, found.ID)
			sender = agent.Load(tx, found.AgentID)
		},
		Apply: func(ctx context.Context, tx *ledger.Tx) error {
			if err := cmp.Or(sender.RequireLive(), requireScheduled(m)); err != nil {
				return err
			}
			// An agent cannot move a send while a person has its thread.
			if _, err := (handling{threadID: m.ThreadID, actor: handover.ActorOf(caller)}).requireTurn(ctx, tx); err != nil {
				return err
			}
			m.Date = new(date.UTC().Truncate(time.Second))
			return move(ctx, tx, sender, m, sendAt, redated)
		},
	})
	if err != nil {
		return ScheduledMessage{}, err
	}
	return ScheduledMessage{m.AgentEmail, m.Summary()}, nil
}

// readScheduled returns a scheduled send that the caller may move, and its bytes.
func (s *Service) readScheduled(ctx context.Context, caller access.Caller, messageID string) (*message.Message, []byte, error) {
	for lastContentID := ""; ; {
		m, err := message.Find(ctx, s.DB, caller.AccountID, messageID)
		if err != nil {
			return nil, nil, err
		}
		if _, err := agent.Resolve(ctx, s.DB, caller, m.AgentEmail); err != nil {
			return nil, nil, err
		}
		if err := requireScheduled(m); err != nil {
			return nil, nil, err
		}
		if caller.AgentID != "" && m.Review.Hold != nil {
			return nil, nil, fault.Forbidden.New("a person approved this message with its time, so only an account key can move it")
		}
		// Another move may replace the content while it is being read.
		c, err := s.Contents.Read(ctx, m.ID)
		if !fault.NotFound.Is(err) || m.ContentID == lastContentID {
			return m, c.Raw, err
		}
		lastContentID = m.ContentID
	}
}

func requireScheduled(m *message.Message) error {
	switch {
	case m.Box != message.Outbound || m.DeletedAt != nil:
		return fault.NotFound.New("no such message")
	case m.Send.Stage == message.Held:
		return fault.MessageHeld.New("the message is waiting for review; it can be moved once it is approved")
	case m.Send.Stage != message.Scheduled:
		return fault.MessageNotScheduled.New("the message is not waiting for its time: it is leaving, has left or was cancelled")
	}
	return nil
}

func move(ctx context.Context, tx *ledger.Tx, sender *agent.Current, m *message.Message, sendAt *time.Time, redated *content.Packed) error {
	m.Send.ScheduledAt = nil
	if sendAt != nil && sendAt.After(tx.Now) {
		m.Send.ScheduledAt = sendAt
	}
	if err := checkSchedule(m, tx.Now); err != nil {
		return err
	}
	growth := int64(len(redated.Raw)) - m.SizeBytes
	m.SizeBytes += growth
	if err := scheduleOrQueue(tx, sender, m, growth); err != nil {
		return err
	}
	outbox.Save(tx, m)
	return message.SwapContent(ctx, tx, m, redated)
}

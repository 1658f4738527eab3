package send

import (
	"context"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/template"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
)

// DraftFields are a send's fields as a draft keeps them. Any may be missing until it is sent.
type DraftFields struct {
	To      []Mailbox `json:"to,omitempty"`
	Subject string    `json:"subject,omitempty" maxLength:"2000"`
	Text    string    `json:"text,omitempty" maxLength:"1048576"`
	template.Use
	Common
	ReplyToMessageID string `json:"reply_to_message_id,omitempty" maxLength:"200" doc:"Makes it a reply, which needs no to or subject."`
	ReplyAll         bool   `json:"reply_all,omitempty"`
	QuoteHistory     bool   `json:"quote_history,omitempty" doc:"Quote the original below the reply."`
	AllowAutomated   bool   `json:"allow_automated,omitempty" doc:"Reply even to an automatic reply or a bounce."`
	Acknowledging
}

// Check refuses what is wrong with the fields that are there. What is missing counts only when they are sent.
func (f DraftFields) Check() error {
	f.CancelOnReply = false // its send_at may come later
	d, err := f.outgoing(Edits{To: f.To, Subject: &f.Subject, Text: &f.Text})
	if err != nil {
		return err
	}
	return d.checkSize()
}

// Source is the stored draft that a send is made from. The send uses it up in its own transaction.
type Source interface {
	// Load queues the read of how it stands.
	Load(tx *db.Tx)
	// Check refuses the send if the source has changed or gone. It writes nothing.
	Check() error
	// SizeBytes is the storage that it takes, which passes to the message.
	SizeBytes() int64
	// Consume removes it once the send has been admitted.
	Consume(tx *ledger.Tx, messageID string)
}

// SendDraft accepts the new message or the reply that a draft describes.
func (s *Service) SendDraft(ctx context.Context, caller access.Caller, email string, f DraftFields, source Source, options Options) (SendResult, error) {
	options.source = source
	if f.ReplyToMessageID == "" {
		if f.ReplyAll || f.QuoteHistory || f.KeepWaiting {
			return SendResult{}, fault.Invalid("body.reply_to_message_id", "a draft with reply_all, quote_history or keep_waiting needs one")
		}
		return s.Send(ctx, caller, email, f.request(), options)
	}
	return s.submitAbout(ctx, caller, message.Ref{Email: email, ID: f.ReplyToMessageID}, message.TypeReply, func(o original) (outgoing, error) {
		return f.reply(ctx, s.DB, o)
	}, options)
}

func (f DraftFields) request() SendRequest {
	return SendRequest{To: f.To, Subject: f.Subject, Text: f.Text, Use: f.Use, Common: f.Common}
}

func (f DraftFields) reply(ctx context.Context, q db.Querier, o original) (outgoing, error) {
	request := f.request()
	if err := request.fillFromTemplate(ctx, q, o.AccountID); err != nil {
		return outgoing{}, err
	}
	reply := ReplyRequest{
		Text: request.Text, ReplyAll: f.ReplyAll, QuoteHistory: f.QuoteHistory, AllowAutomated: f.AllowAutomated,
		Acknowledging: f.Acknowledging, Common: request.Common,
	}
	d, err := reply.addressedTo(f.To, o)
	if err != nil || request.Subject == "" {
		return d, err
	}
	err = d.apply(Edits{Subject: &request.Subject})
	return d, err
}

func (s *Service) draftOutgoing(ctx context.Context, sender agent.Agent, f DraftFields) (outgoing, error) {
	if f.ReplyToMessageID != "" {
		o, err := s.readOriginal(ctx, sender, f.ReplyToMessageID)
		if err != nil {
			return outgoing{}, err
		}
		return f.reply(ctx, s.DB, o)
	}
	return f.request().outgoing(ctx, s.DB, sender.AccountID)
}

// admitFromSource is admit for a message that may have a source. Only the difference between their
// sizes is judged, so that a draft need not fit into storage twice.
func admitFromSource(tx *ledger.Tx, sender *agent.Current, m *message.Message, p *Prepared) error {
	if p.source == nil {
		return admit(tx, sender, m, p, m.SizeBytes)
	}
	if err := p.source.Check(); err != nil {
		return err
	}
	if err := admit(tx, sender, m, p, m.SizeBytes-p.source.SizeBytes()); err != nil {
		return err
	}
	p.source.Consume(tx, m.ID)
	return nil
}

package mailbox

import (
	"context"
	"errors"
	"time"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/outbound/delivery"
	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/imap"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

// Submission returns a mailbox's, if this server works it.
func (s *Service) Submission(mailboxID string) (*delivery.Submission, bool) {
	found, ok := s.working.Load(mailboxID)
	if !ok {
		return nil, false
	}
	w := found.(*worker)
	return &delivery.Submission{
		Config: s.smtpConfig(w.servers), SendsMinute: w.MaxSendsMinute, FilesSent: w.servers.provider.FilesSent,
		LoginRetryWait: loginRetryWait, Working: w.active, Report: w.reportSMTP,
	}, true
}

const smtpWatchInterval = 10 * time.Second

// watchSMTP notices that the SMTP server has recovered when no mail is left to find that out.
func (w *worker) watchSMTP(ctx context.Context) {
	for db.Pause(ctx, smtpWatchInterval); ctx.Err() == nil; db.Pause(ctx, smtpWatchInterval) {
		if w.reportedStatus(smtpSide) == Active {
			continue
		}
		if waiting, err := queue.HasDeliveries(ctx, w.DB, queue.Mailbox.For(w.ID)); err != nil || waiting {
			continue
		}
		err := w.checkSMTP(ctx, w.servers)
		if ctx.Err() != nil {
			return
		}
		switch w.reportSMTP(ctx, err); {
		case errors.Is(err, relay.ErrCredentials):
			db.Pause(ctx, loginRetryWait)
		case err != nil:
			db.Pause(ctx, time.Minute)
		}
	}
}

// FileInSent has a message that has left put into its mailbox's Sent folder.
func (*Service) FileInSent(tx *db.Tx, m *message.Message) {
	tx.Exec(`INSERT INTO mailbox_unfiled (mailbox_id, message_id) SELECT id, $2 FROM mailboxes WHERE id = $1 ON CONFLICT DO NOTHING`, m.AgentID, m.ID)
	tx.Signal(agent.Topic(m.AgentID))
}

const (
	fileBatch = 20
	// maxFileFailures is how many sessions may end over one sent message before it is left unfiled.
	maxFileFailures = 5
)

// fileSent files a batch of sent messages.
func (y *syncer) fileSent(ctx context.Context) (bool, error) {
	ids, err := db.All(ctx, y.DB, db.Column[string], `SELECT message_id FROM mailbox_unfiled WHERE mailbox_id = $1 ORDER BY message_id LIMIT $2`, y.ID, fileBatch)
	if err != nil {
		return false, local(err)
	}
	for _, messageID := range ids {
		y.lookAgain()
		if err := y.fileOne(ctx, messageID); err != nil {
			return true, err
		}
		if err := y.DB.Exec(ctx, `DELETE FROM mailbox_unfiled WHERE mailbox_id = $1 AND message_id = $2`, y.ID, messageID); err != nil {
			return true, local(err)
		}
	}
	return len(ids) > 0, nil
}

func (y *syncer) fileOne(ctx context.Context, messageID string) error {
	sent, err := y.Contents.Read(ctx, messageID)
	switch {
	case content.IsLost(err): // there is nothing left to file
		return nil
	case err != nil:
		return local(err)
	case !y.lease.Valid():
		return errNotOurs
	}
	path, err := y.pathOf(ctx, imap.Sent)
	if err == nil {
		_, err = y.session.Examine(path)
	}
	if err == nil {
		_, err = y.session.Add(sent.Raw, parse.MessageID(sent.Raw), false)
	}
	if imap.UnlessRefusal(err) != nil {
		if y.fileFailures++; y.fileFailures < maxFileFailures {
			return err
		}
	}
	if y.fileFailures = 0; err != nil {
		// The mail has left, and asking again would only hold up what arrives.
		y.Log.Warn("a sent message was not filed in its mailbox", "mailbox_id", y.ID, "message_id", messageID, "error", err)
	}
	return nil
}

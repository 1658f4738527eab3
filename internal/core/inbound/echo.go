package inbound

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// maxEchoCandidates bounds the sends that are read for one message, since a program can give many the same Message-ID.
const maxEchoCandidates = 5

// echoOf returns the id of the agent's send that mail is a copy of, or "". Every recipient knows a send's
// Message-ID, so outside Sent mail that only shares it is no copy. It is marked as an automatic reply,
// because a list or a filter may have changed our own words, and answering those would start a loop.
func (s *Service) echoOf(ctx context.Context, to agent.Agent, mail *parse.Mail, inSent bool) (string, error) {
	sends, err := s.sendsNamed(ctx, to, mail.MessageID, inSent)
	switch {
	case len(sends) == 1 && inSent:
		return sends[0].ID, nil
	case len(sends) > 0:
		mail.Automated = parse.AutoReply
	case err == nil && len(mail.References) > 0:
		// Our own mail names itself last in References, which outlasts a provider's change of its Message-ID.
		if last := mail.References[len(mail.References)-1]; !slices.Contains(mail.InReplyTo, last) {
			sends, err = s.sendsNamed(ctx, to, last, inSent)
		}
	}
	if err != nil {
		return "", err
	}
	return s.sameAs(ctx, mail, sends)
}

// sameAs returns the id of the first of some sends that says what mail does, or "".
func (s *Service) sameAs(ctx context.Context, mail *parse.Mail, sends []*message.Message) (string, error) {
	for _, m := range sends {
		switch sent, err := s.Contents.Read(ctx, m.ID); {
		case content.IsLost(err):
		case err != nil:
			return "", err
		case saysTheSame(mail, parse.Read(sent.Raw)):
			return m.ID, nil
		}
	}
	return "", nil
}

// sendsNamed returns the agent's sends that have a Message-ID, whether we wrote it or a program did.
func (s *Service) sendsNamed(ctx context.Context, a agent.Agent, messageID string, withTests bool) (sends []*message.Message, err error) {
	if messageID == "" {
		return nil, nil
	}
	if id := message.OwnID(messageID); id != "" {
		sends, err = message.Select(ctx, s.DB, `id = $1`, id)
	}
	if len(sends) == 0 && err == nil { // The program may be another Postmeter, which writes ids of our form.
		sends, err = message.Select(ctx, s.DB, `agent_id = $1 AND message_key <> '' AND message_key = $2 AND digest = '' LIMIT $3`,
			a.ID, message.KeyOf([]byte(messageID)), maxEchoCandidates)
	}
	return slices.DeleteFunc(sends, func(m *message.Message) bool {
		// A test message is sent in order to be seen arriving.
		return m.AgentID != a.ID || m.Box != message.Outbound || m.Send.Type == message.TypeTest && !withTests
	}), err
}

// saysTheSame compares what a reader gets. Servers on the way add headers, fold lines and change encodings.
func saysTheSame(a, b *parse.Mail) bool {
	sameWords := func(x, y string) bool { return x == y || slices.Equal(strings.Fields(x), strings.Fields(y)) }
	sameAddress := func(x, y address.Mailbox) bool { return strings.EqualFold(x.Address, y.Address) }
	sameFile := func(x, y parse.Attachment) bool { return x.Filename == y.Filename && bytes.Equal(x.Data(), y.Data()) }
	return !a.Truncated && !b.Truncated &&
		slices.EqualFunc(a.From, b.From, sameAddress) &&
		sameWords(a.Subject, b.Subject) &&
		sameWords(a.Text, b.Text) &&
		sameWords(a.HTML, b.HTML) &&
		slices.EqualFunc(a.Attachments, b.Attachments, sameFile)
}

package bounce

import (
	"cmp"
	"slices"

	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
	"github.com/postmeter/postmeter/internal/mail/parse"
)

// Read returns what a report to this path says about m, if it says anything. The path names the
// recipient, so the report need not: it may name an alias's target, or hide the address (RFC 6590).
// One that names only another recipient of the message is not believed.
func (p Path) Read(m *message.Message, report *parse.Report) (Finding, bool) {
	if !p.Genuine || report == nil || p.recipient >= len(m.Send.Recipients) {
		return Finding{}, false
	}
	to := m.Send.Recipients[p.recipient]
	named := indexOf(report, to)
	if named < 0 && slices.ContainsFunc(m.Send.Recipients, func(r message.Recipient) bool { return indexOf(report, r) >= 0 }) {
		return Finding{}, false
	}
	if report.Complaint {
		return Finding{
			recipient: p.recipient, status: message.Complained, suppress: suppression.Complaint, detail: "the recipient reported it as " + report.FeedbackType,
		}, report.FeedbackType != "not-spam" && report.FeedbackType != "auth-failure"
	}
	r := report.Recipients[max(named, 0)]
	f := Finding{recipient: p.recipient, detail: r.Summary()}
	switch r.Action {
	case parse.Failed:
		evidence := diagnosis.Evidence{InReport: true, Status: r.Status, Text: r.Diagnostic, Notice: r.Notice, Addresses: []string{to.Address}}
		f = bounced(p.recipient, f.detail, evidence)
		if named < 0 && cmp.Or(r.Final, r.Original) != "" {
			f.suppress = "" // the dead address may be one of many behind a list or an alias
		}
	case parse.Delayed:
		f.status = message.Deferred
	case parse.Delivered:
		f.status = message.Delivered
	case parse.Relayed:
		f.status = message.Sent
	}
	return f, true
}

// indexOf returns where a report names a recipient, or -1.
func indexOf(report *parse.Report, recipient message.Recipient) int {
	key := address.Key(recipient.Address)
	return slices.IndexFunc(report.Recipients, func(r parse.ReportedRecipient) bool {
		return address.Key(r.Final) == key || address.Key(r.Original) == key
	})
}

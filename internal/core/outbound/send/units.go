package send

import (
	"slices"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/mail/address"
)

// storeForLater admits a message that will leave later. It pays for storage and asks for no units.
func storeForLater(tx *ledger.Tx, sender *agent.Current, m *message.Message, bytes int64, rates ...ledger.Rate) error {
	_, err := demand(tx, sender, m, ledger.Demand{Bytes: bytes, Rates: rates})
	return err
}

// demand asks the ledger for what a send needs, adding who it is from and how many of its recipients are outside.
func demand(tx *ledger.Tx, sender *agent.Current, m *message.Message, d ledger.Demand) (ledger.Charge, error) {
	if err := sender.RequireProven(); err != nil {
		return ledger.Charge{}, err
	}
	d.Sender, d.MessageID = sender.Sender(), m.ID
	for _, r := range m.Send.Recipients {
		if isOutside(tx, m, r) {
			d.Outside++
		}
	}
	return tx.Book.Admit(d)
}

func isOutside(tx *ledger.Tx, m *message.Message, r message.Recipient) bool {
	return r.Outside && address.Key(r.Address) != tx.Book.ConfirmedOwner(m.AccountID)
}

// scheduleOrQueue has a message wait for its time if that is still ahead, and otherwise leave now.
func scheduleOrQueue(tx *ledger.Tx, sender *agent.Current, m *message.Message, bytes int64, rates ...ledger.Rate) error {
	if m.Send.ScheduledAt == nil || !m.Send.ScheduledAt.After(tx.Now) {
		return reserve(tx, sender, m, bytes, slices.DeleteFunc(rates, func(p ledger.Rate) bool { return p == ledger.StoredForLater })...)
	}
	outbox.Wait(m, message.Scheduled)
	return storeForLater(tx, sender, m, bytes, rates...)
}

// reserve takes a message's units and queues it. Every send that leaves comes through here, once.
func reserve(tx *ledger.Tx, sender *agent.Current, m *message.Message, bytes int64, rates ...ledger.Rate) error {
	if m.Send.Loopback {
		bytes += m.SizeBytes // the copy in its own inbox
	}
	charge, err := demand(tx, sender, m, ledger.Demand{Units: int64(len(m.Send.Recipients)), Bytes: bytes, Rates: append(rates, ledger.Queued)})
	if err != nil {
		return err
	}
	m.Send.Charge, m.Send.AdmittedAt = charge, &tx.Now
	for _, r := range m.Send.Waiting {
		if r.Outside && !isOutside(tx, m, *r) {
			r.Outside, r.Unsaved = false, true
		}
	}
	outbox.Wait(m, message.Queued)
	if !m.Send.Loopback { // see saveAdmitted
		m.CountStep(tx, message.StepQueued)
		for i := range m.Send.Recipients {
			outbox.Enqueue(tx, m, i)
		}
	}
	return nil
}

// saveAdmitted saves a send that the ledger has admitted. A self-send ends in the transaction that reserves its unit.
func saveAdmitted(tx *ledger.Tx, m *message.Message) {
	if m.Send.Loopback && m.Send.Stage == message.Queued {
		outbox.Record(tx, m, &m.Send.Recipients[0], message.Sent, "", message.StepLoopback)
		contact.Presume(m.AgentID, m.Send.Recipients[0].Address).Count(tx, m)
	}
	outbox.Settle(tx, m)
}

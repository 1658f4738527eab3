package outbound

import (
	"time"

	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/quota"
)

const (
	retryPeriod = 72 * time.Hour
	maxBackoff  = time.Hour
)

// park admits a message that will leave later. It pays for storage and asks for no units.
func park(b *quota.Book, sender *agent.Current, m *message.Message, bytes int64, paces ...quota.Pace) error {
	_, err := b.Admit(quota.Demand{Sender: sender.Sender(), MessageID: m.ID, Bytes: bytes, Paces: paces})
	return err
}

// launch has a message wait for its time if that is still ahead, and otherwise leave now.
func launch(b *quota.Book, sender *agent.Current, m *message.Message, bytes int64, parkingPaces ...quota.Pace) error {
	if m.ScheduledAt == nil || !m.ScheduledAt.After(b.Now) {
		return reserve(b, sender, m, bytes)
	}
	m.WaitFor(message.Scheduled, *m.ScheduledAt)
	return park(b, sender, m, bytes, parkingPaces...)
}

// reserve takes a message's units and queues it. Every send that leaves comes through here, once.
func reserve(b *quota.Book, sender *agent.Current, m *message.Message, bytes int64) error {
	if m.Delivery.Loopback {
		bytes += m.SizeBytes // the copy in its own inbox
	}
	charge, err := b.Admit(quota.Demand{
		Sender: sender.Sender(), MessageID: m.ID, Units: int64(len(m.Delivery.Recipients)),
		Bytes: bytes, Paces: []quota.Pace{quota.Leaving},
	})
	if err != nil {
		return err
	}
	m.Delivery.Charge, m.Delivery.DeferredUntil, m.GiveUpAt = charge, nil, new(b.Now.Add(retryPeriod))
	explain(m, "")
	switch {
	case m.Delivery.Loopback:
		m.Delivery.Recipients[0].Status = message.Sent
		resolve(b, m)
	case m.Delivery.Awaits(message.Local):
		m.WaitFor(message.Local, b.Now)
	default:
		m.WaitFor(message.Relay, b.Now)
	}
	return nil
}

// resolve brings a message's charge into line with its recipients, and ends the message if none waits.
func resolve(b *quota.Book, m *message.Message) {
	var pending, charged int64
	for _, r := range m.Delivery.Recipients {
		switch {
		case r.Pending():
			pending++
		case r.Status != message.Failed || r.MayHaveLeft:
			charged++
		}
	}
	if charge := &m.Delivery.Charge; charge.Reserved > 0 {
		settled := charged - charge.Settled
		b.Resolve(m.ID, quota.Sender{AccountID: m.AccountID, Agent: m.AgentEmail}, charge, settled, charge.Reserved-pending-settled)
	}
	if pending == 0 {
		m.Finish()
	}
}

// suspect marks the recipients that a vanished worker may already have handed the message to.
func suspect(m *message.Message) {
	for i, r := range m.Delivery.Recipients {
		if r.Pending() && r.Route == message.Relay {
			m.Delivery.Recipients[i].MayHaveLeft = true
		}
	}
}

// explain says why the recipients who still wait do so.
func explain(m *message.Message, detail string) {
	for i, r := range m.Delivery.Recipients {
		if r.Pending() {
			m.Delivery.Recipients[i].Detail = detail
		}
	}
}

func failPending(m *message.Message, reason func(lastDetail string) string) {
	for i, r := range m.Delivery.Recipients {
		if r.Pending() {
			m.Delivery.Recipients[i].Status, m.Delivery.Recipients[i].Detail = message.Failed, reason(r.Detail)
		}
	}
}

// Cancel fails what is left of a locked message that is scheduled or queued, and releases the units
// of the recipients to whom it cannot have gone.
func Cancel(b *quota.Book, m *message.Message, reason string) {
	if m.LeaseLapsed || m.Lease != "" && m.Stage == message.Relay {
		suspect(m)
	}
	failPending(m, func(string) string { return reason })
	resolve(b, m)
	message.SaveProgress(b, m)
}

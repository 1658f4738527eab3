package outbound

import (
	"errors"

	"github.com/postmeter/postmeter/internal/core/agent"
	"github.com/postmeter/postmeter/internal/core/fault"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/message"
	"github.com/postmeter/postmeter/internal/core/quota"
	"github.com/postmeter/postmeter/internal/db"
)

// deliverLocally stores the copies for agents here in the transaction that settles their units.
func (w *worker) deliverLocally(life lifetimes, j *job) settlement {
	arrival, err := w.readLocally(life, j)
	var agents map[string]agent.Agent
	if err == nil {
		agents, err = agent.Receiving(life.starting, w.DB, pendingOn(message.Local, j.Message)...)
	}
	if err != nil {
		w.logSetback(j, err)
		return settlement{}
	}

	current := map[string]*agent.Current{}
	outcome := settlement{
		bytes: int(j.SizeBytes) * len(agents),
		load: func(tx *db.Tx) {
			for recipient, a := range agents {
				current[recipient] = agent.Load(tx, a.ID)
			}
		},
		record: func(b *quota.Book, m *message.Message) {
			served := map[string]bool{} // by agent, which two addresses with different tags can share
			for i, r := range m.Delivery.Recipients {
				if r.Pending() && r.Route == message.Local {
					m.Delivery.Recipients[i].Status, m.Delivery.Recipients[i].Detail = deliverCopy(b, m, arrival, r.Address, current[r.Address], served)
				}
			}
		},
	}
	for _, a := range agents {
		outcome.scopes = append(outcome.scopes, quota.Scope{AccountID: a.AccountID})
	}
	return outcome
}

func (w *worker) readLocally(life lifetimes, j *job) (inbound.Arrival, error) {
	weight := min(j.SizeBytes, localBytes)
	if err := w.localMemory.Acquire(life.starting, weight); err != nil {
		return inbound.Arrival{}, err
	}
	defer w.localMemory.Release(weight)
	raw, err := w.leases.begin(life.starting, j)
	if err != nil {
		return inbound.Arrival{}, err
	}
	return arrivalOf(j.Message, raw), nil
}

func deliverCopy(b *quota.Book, m *message.Message, arrival inbound.Arrival, recipient string, to *agent.Current, served map[string]bool) (message.Status, string) {
	switch {
	case to == nil || !to.Live():
		return message.Failed, "550 5.1.1 there is no such agent"
	case served[to.ID]:
		return message.Sent, ""
	case b.Take(to.AccountID, quota.StorageBytes, m.SizeBytes) != nil:
		// The refusal itself would show the sender another account's limits.
		return message.Accepted, "452 4.2.2 the recipient's mailbox is full"
	}
	if to.AccountID != m.AccountID {
		arrival.ConversationID = "" // one account does not name another's conversations
	}
	arrival.Store(b, to, recipient, &message.Content{StoredAs: m.ID})
	served[to.ID] = true
	return message.Sent, ""
}

func pendingOn(route message.Stage, m *message.Message) []string {
	var addresses []string
	for _, r := range m.Delivery.Recipients {
		if r.Pending() && r.Route == route {
			addresses = append(addresses, r.Address)
		}
	}
	return addresses
}

func (w *worker) logSetback(j *job, err error) {
	if !errors.Is(err, errWithdrawn) {
		fault.From(err).Log(w.Log, "could not begin a delivery", "message_id", j.ID)
	}
}

package message

import (
	"slices"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/db"
)

// Type is how an outbound message came about.
type Type string

// The types.
const (
	TypeSend    Type = "send"
	TypeReply   Type = "reply"
	TypeForward Type = "forward"
	TypeTest    Type = "test"
)

// Stage is what a send waits for.
type Stage string

// The stages.
const (
	Done      Stage = ""
	Held      Stage = "held"      // a reviewer
	Scheduled Stage = "scheduled" // its time, and then its units
	Queued    Stage = "queued"    // its deliveries; it holds reserved units
)

// Send is what is read with an outbound message of its rows in sends and recipients. Package outbox writes those.
type Send struct {
	Type        Type `json:"type"`
	Loopback    bool `json:"loopback"`
	Unsubscribe bool `json:"unsubscribe"`
	// Awaited says that a request is waiting to hear how it ends.
	Awaited       bool       `json:"awaited"`
	CancelOnReply bool       `json:"cancel_on_reply"`
	Stage         Stage      `json:"stage"`
	ScheduledAt   *time.Time `json:"scheduled_at"`
	// DueAt is when a scheduled send is next looked at, unless it is Paused.
	DueAt  *time.Time   `json:"due_at"`
	Paused ledger.Pause `json:"paused"`
	// DeferredUntil is set while a cap delays it.
	DeferredUntil *time.Time `json:"deferred_until"`
	// AdmittedAt is when its units were reserved.
	AdmittedAt *time.Time  `json:"admitted_at"`
	Recipients []Recipient `json:"recipients"`
	// Charge is the ledger's, and is read only while the send is queued.
	Charge ledger.Charge `json:"charge"`
	// Leased and Withheld are true if any of its deliveries is. Lock reads neither.
	Leased   bool `json:"leased"`
	Withheld bool `json:"withheld"`
}

// These are SQL for the Send of a row of messages: as lists need it, as Lock does, and whole.
var (
	listedSend = sendWith(recipientsWith("address", "status", "detail", "transport"), isLeased, isWithheld)
	lockedSend = sendWith(storedSend...)
	wholeSend  = sendWith(append(storedSend, isLeased, isWithheld)...)

	isLeased   = inQueue("leased", `lease IS NOT NULL`)
	isWithheld = inQueue("withheld", db.Unindexed("deliveries.paused")+` = 'restore'`)
	storedSend = []string{
		"type", "loopback", "unsubscribe", "awaited", "cancel_on_reply", "due_at", "admitted_at",
		recipientsWith("address", "status", "detail", "transport", "may_have_left", "outside", "history: "+db.Nested("history")),
		"charge: " + db.Nested(`CASE WHEN stage = 'queued' THEN `+ledger.ChargeOf("messages.id")+` END`),
	}
)

func sendWith(members ...string) string {
	send := db.Object(append([]string{"stage", "scheduled_at", "paused", "deferred_until"}, members...)...)
	return `CASE WHEN box = 'outbound' THEN (SELECT CAST(` + send + ` AS TEXT) FROM sends WHERE sends.message_id = messages.id) END`
}

func recipientsWith(members ...string) string {
	return "recipients: " + db.Nested(db.Objects(`SELECT * FROM recipients WHERE recipients.message_id = messages.id ORDER BY number`, members...))
}

// inQueue is a member that says whether any of the send's deliveries meets a condition.
func inQueue(name, condition string) string {
	return name + `: CASE WHEN stage = 'queued' THEN ` + db.ExistsByIndex(DeliveriesOf("messages.id")+` AND `+condition) + ` END`
}

// DeliveriesOf returns the FROM and WHERE that find a message's deliveries. messageID is an SQL
// expression. Their ids all begin with it and a dot, so they are one range of the primary key.
func DeliveriesOf(messageID string) string {
	return `deliveries WHERE deliveries.id > ` + messageID + ` AND deliveries.id < ` + messageID + ` || '/'` // '/' follows '.'
}

// Status is how far mail has got.
type Status string

// The statuses. The last four come from reports about mail that was sent.
const (
	Accepted   Status = "accepted"
	Sending    Status = "sending"
	Sent       Status = "sent"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Delivered  Status = "delivered"
	Deferred   Status = "deferred"
	Bounced    Status = "bounced"
	Complained Status = "complained"
)

// Shown returns the status as the API has it, where a recipient who was cancelled has failed.
func (s Status) Shown() Status {
	if s == Cancelled {
		return Failed
	}
	return s
}

// Recipient is one unit of a send, from its acceptance to its last report.
type Recipient struct {
	Address   string `json:"address"`
	Transport string `json:"transport"`
	Status    Status `json:"status"`
	Detail    string `json:"detail"`
	// MayHaveLeft is set after an attempt of unknown outcome. The unit is then never refunded.
	MayHaveLeft bool   `json:"may_have_left"`
	History     []Step `json:"history"`
	// Outside is false for an agent of the same account and, once the send is admitted, for its owner's confirmed address.
	Outside bool `json:"outside"`
	// Unsaved is set by whoever makes or changes the recipient, so that the others are not written again.
	Unsaved bool `json:"-"`
}

// Pending reports whether the recipient still waits for the message.
func (r Recipient) Pending() bool { return r.Status == Accepted }

// CaptureTransport is the Transport of a recipient whose copy is captured in place of being sent.
const CaptureTransport = "capture"

func (r Recipient) captured() bool { return r.Transport == CaptureTransport }

// Copy returns what the ledger needs to know of the recipient's copy.
func (r Recipient) Copy(accountID string) ledger.Copy {
	return ledger.Copy{AccountID: accountID, Outside: r.Outside}
}

// WasSent reports whether the recipient's copy is known to have left.
func (r Recipient) WasSent() bool { return !r.Pending() && r.Status.Shown() != Failed }

var bestToWorst = []Status{Delivered, Sent, Deferred, Bounced, Complained, Cancelled, Failed, Accepted}

// Worst returns the recipient who fared worst. Of those who wait, that is one who has been tried.
func (s Send) Worst() (worst Recipient) {
	for _, r := range s.Recipients {
		isFirstTried := r.Pending() && r.Detail != "" && worst.Detail == ""
		if isFirstTried || slices.Index(bestToWorst, r.Status) > slices.Index(bestToWorst, worst.Status) {
			worst = r
		}
	}
	return worst
}

// Left reports whether the send has gone to any of its recipients.
func (s Send) Left() bool { return slices.ContainsFunc(s.Recipients, Recipient.WasSent) }

// Captured reports whether the send's copies for the outside are captured.
func (s Send) Captured() bool { return slices.ContainsFunc(s.Recipients, Recipient.captured) }

// IsWithheld reports whether the send waits for the operator after a restore.
func (s Send) IsWithheld() bool { return s.Withheld || s.Paused == ledger.ByRestore }

// detailOf returns a recipient's detail as the API shows it.
func (s Send) detailOf(r Recipient) string {
	if s.IsWithheld() && r.Pending() {
		return "waiting for the operator: the server was restored from a backup, and this may have been sent already"
	}
	return r.Detail
}

// Addresses returns those of all recipients.
func (s Send) Addresses() []string {
	return each.Map(s.Recipients, func(r Recipient) string { return r.Address })
}

// Waiting yields the recipients who still wait, for changing.
func (s Send) Waiting(yield func(int, *Recipient) bool) {
	for i := range s.Recipients {
		if r := &s.Recipients[i]; r.Pending() && !yield(i, r) {
			return
		}
	}
}

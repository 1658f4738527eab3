package ingest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/core/inbound/provider"
	"github.com/postmeter/postmeter/internal/core/outbound/bounce"
	"github.com/postmeter/postmeter/internal/mail/auth"
	"github.com/postmeter/postmeter/internal/mail/diagnosis"
)

// sesSetupID is the id of the message with which SES tries a new receipt rule.
const sesSetupID = "AMAZON_SES_SETUP_NOTIFICATION"

// SES says GRAY for none, neutral and softfail alike.
var sesVerdicts = map[string]auth.SPFStatus{"PASS": auth.SPFPass, "FAIL": auth.SPFFail, "GRAY": auth.SPFNone, "PROCESSING_FAILED": auth.SPFTempError}

type sesNotification struct {
	Mail    struct{ Source, MessageID string }
	Receipt struct {
		Recipients                            []string
		SPFVerdict, SpamVerdict, VirusVerdict struct{ Status string }
		Action                                struct{ Type, Encoding, BucketName, ObjectKey string }
	}
	Content string
}

// newSES returns the way for SES, whose notifications SNS carries. SNS retries a 5xx, and no 4xx that we send.
func newSES() way {
	sns := &snsReceiver{}
	return way{name: "ses", read: func(p *post) (*provider.Mail, error) {
		message, topic, err := sns.read(p)
		// SES tries a topic by publishing a plain sentence to it.
		if err != nil || !json.Valid(message) {
			return nil, err
		}
		return readSES(p, message, topic)
	}}
}

func readSES(p *post, message []byte, topic Topic) (*provider.Mail, error) {
	if event := decodeEvent[sesEvent](message); event.NotificationType != "Received" {
		return nil, p.record(event.events()...)
	}
	var n sesNotification
	if err := decodeJSON("body.Message", message, &n); err != nil {
		return nil, err
	}
	if n.Mail.MessageID == sesSetupID {
		return nil, nil
	}
	mail := &provider.Mail{From: bare(n.Mail.Source), FromKnown: true, To: recipients(n.Receipt.Recipients...), SPF: sesVerdicts[n.Receipt.SPFVerdict.Status]}
	mail.Spam = n.Receipt.SpamVerdict.Status == "FAIL" || n.Receipt.VirusVerdict.Status == "FAIL"
	var err error
	switch action := n.Receipt.Action; {
	case action.Type == "S3":
		mail.Raw, err = p.fetchObject(topic, action.BucketName, action.ObjectKey)
	case action.Type != "SNS":
		err = fault.Invalid("body.Message.receipt.action", "only an SNS or S3 action passes the message on, not %.20q", action.Type)
	case strings.EqualFold(action.Encoding, "Base64"):
		if mail.Raw, err = base64.StdEncoding.DecodeString(n.Content); err != nil {
			err = fault.Invalid("body.Message.content", "it is not Base64")
		}
	default:
		mail.Raw = []byte(n.Content)
	}
	return mail, err
}

// sesEvent is an identity's notification, or the event of a configuration set, which has an EventType.
type sesEvent struct {
	NotificationType, EventType string

	Mail struct {
		Source, MessageID string
		Destination       []string
		Headers           []sesHeader
	}
	Delivery struct {
		Recipients   []string
		SMTPResponse string
	}
	DeliveryDelay struct {
		DelayType         string
		DelayedRecipients []sesRecipient
	}
	Bounce struct {
		BounceType, BounceSubType string
		BouncedRecipients         []sesRecipient
	}
	Complaint struct {
		ComplaintFeedbackType, ComplaintSubType string
		ComplainedRecipients                    []sesRecipient
	}
	Reject struct{ Reason string }
}

type sesHeader struct{ Name, Value string }

type sesRecipient struct{ EmailAddress, Status, DiagnosticCode string }

func sesRecipients(addresses []string, diagnostic string) []sesRecipient {
	return each.Map(addresses, func(to string) sesRecipient { return sesRecipient{EmailAddress: to, DiagnosticCode: diagnostic} })
}

// events returns one for each recipient that is named.
func (s sesEvent) events() (events []bounce.Event) {
	e, recipients := s.common()
	e.ReturnPath, e.SESID = bare(s.Mail.Source), s.Mail.MessageID
	if i := slices.IndexFunc(s.Mail.Headers, func(h sesHeader) bool { return strings.EqualFold(h.Name, bounce.TokenHeader) }); i >= 0 {
		e.Token = s.Mail.Headers[i].Value
	}
	for _, r := range recipients {
		e.Recipient, e.Evidence = bare(r.EmailAddress), diagnosis.Evidence{Status: r.Status, Text: serverReply(r.DiagnosticCode)}
		// This is how SES passes on an out-of-office reply.
		isAutomaticReply := e.Kind == bounce.SoftBounced && s.Bounce.BounceSubType == "General" && e.Evidence.Status+e.Evidence.Text == ""
		if !isAutomaticReply {
			events = append(events, e)
		}
	}
	return events
}

// common returns what holds for all the recipients, and who they are.
func (s sesEvent) common() (e bounce.Event, recipients []sesRecipient) {
	switch cmp.Or(s.NotificationType, s.EventType) {
	case "Delivery":
		return bounce.Event{Kind: bounce.Delivered}, sesRecipients(s.Delivery.Recipients, s.Delivery.SMTPResponse)
	case "DeliveryDelay":
		return bounce.Event{Kind: bounce.Delayed, Summary: s.DeliveryDelay.DelayType}, s.DeliveryDelay.DelayedRecipients
	case "Bounce":
		e = bounce.Event{Kind: bounce.Bounced, Summary: s.Bounce.BounceType + " " + s.Bounce.BounceSubType}
		if namesSuppressionList(s.Bounce.BounceSubType) {
			e.Kind = bounce.Dropped
		} else if s.Bounce.BounceType == "Transient" {
			e.Kind = bounce.SoftBounced
		}
		return e, s.Bounce.BouncedRecipients
	case "Complaint":
		e = bounce.Event{Kind: bounce.Complained, FeedbackType: s.Complaint.ComplaintFeedbackType, Summary: s.Complaint.ComplaintSubType}
		if namesSuppressionList(s.Complaint.ComplaintSubType) {
			e.Kind = bounce.Dropped
		}
		return e, s.Complaint.ComplainedRecipients
	case "Reject":
		return bounce.Event{Kind: bounce.Dropped, Summary: s.Reject.Reason}, sesRecipients(s.Mail.Destination, "")
	}
	return e, nil
}

// namesSuppressionList is true of Suppressed and OnAccountSuppressionList. SES makes up such a bounce
// or complaint itself, status code and all, for mail that it did not send.
func namesSuppressionList(subtype string) bool { return strings.Contains(subtype, "Suppress") }

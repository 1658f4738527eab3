package delivery

import (
	"context"
	"slices"

	"github.com/postmeter/postmeter/internal/core/outbound/queue"
	"github.com/postmeter/postmeter/internal/mail/relay"
)

const (
	captureAttempts = 8
	capturedDetail  = "captured by --relay capture://, and not delivered"
)

// capturedCopy is how a copy differs from its message.
type capturedCopy struct {
	envelopeFrom string
	// head is what would have gone before the message's content.
	head []byte
}

// newCaptureTransport makes each copy as for a relay that takes 8-bit mail and UTF-8, and the settlement stores it.
// A live server has it too, so that what was accepted for capture never leaves.
func newCaptureTransport(s *Service) *transport {
	deliver := func(ctx context.Context, j *job) (result, error) {
		client := smtpClient{Service: s, signedReturnPath: !s.PlainReturnPath && !j.agent.Connected}
		raw, err := client.copyFor(ctx, j, relay.Takes{UTF8: true, EightBit: true})
		if err != nil {
			return result{}, err
		}
		head := slices.Clone(raw[:len(raw)-int(j.head.SizeBytes())])
		return result{verdict: accepted, detail: capturedDetail, captured: &capturedCopy{client.returnPath(j), head}}, j.mayStart(ctx, s.DB)
	}
	return &transport{name: queue.Capture, connections: captureAttempts, deliver: deliver}
}

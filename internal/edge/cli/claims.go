package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type claimsCommand struct {
	Count    countClaims   `cmd:"" default:"withargs" help:"Count what is waiting, claimed and set aside."`
	Take     takeClaim     `cmd:"" help:"Claim the oldest unread message, and show it."`
	Complete completeClaim `cmd:"" help:"Finish with a claimed message, and mark it read."`
	Extend   extendClaim   `cmd:"" help:"Renew a claim's lease."`
	Release  releaseClaim  `cmd:"" help:"Give a claimed message back."`
	PutBack  putBack       `cmd:"" help:"Let a message that was set aside be claimed again."`
}

func wholeSeconds(d seconds) int { return int(math.Ceil(time.Duration(d).Seconds())) }

type countClaims struct{ agentFlags }

func (c *countClaims) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.CountClaims(s.agent), func(p *sheet, counts claim.ClaimCounts) {
		p.field("Waiting", fmt.Sprint(counts.Waiting))
		p.field("Claimed", fmt.Sprint(counts.Claimed))
		p.field("Set aside", fmt.Sprint(counts.SetAside))
	})
}

type leaseFlags struct {
	Lease seconds `default:"5m" placeholder:"TIME" help:"How long it is yours, up to an hour; by default 5 minutes."`
}

func (f leaseFlags) body() claim.ExtendClaimRequest {
	return claim.ExtendClaimRequest{LeaseSeconds: new(wholeSeconds(f.Lease))}
}

type takeClaim struct {
	leaseFlags
	Timeout seconds `short:"t" default:"0" placeholder:"TIME" help:"How long to wait for a message, such as 90 or 5m."`
	filterFlags
}

func (c *takeClaim) Run(ctx context.Context, s *session) error {
	params := call.ClaimMessageParams{MessageFilter: c.filter(), Raw: new(false)}
	nothing := &exitError{exitTimedOut, "timed_out", "there is no matching message to claim"}
	return poll(ctx, time.Now().Add(time.Duration(c.Timeout)), nothing, func(wait time.Duration) (bool, error) {
		body := claim.ClaimRequest{ExtendClaimRequest: c.body(), Wait: wholeSeconds(seconds(wait))}
		taken, answer, err := fetch(ctx, s, call.ClaimMessage(s.agent, params, body).Waiting(wait))
		if err != nil || taken == nil {
			return false, err
		}
		return true, s.print(answer, func(p *sheet) {
			drawClaim(p, claim.ClaimState{ID: taken.ID, Attempt: taken.Attempt, ExpiresAt: &taken.ExpiresAt})
			drawMessage(p, taken.Message, false)
		})
	})
}

func drawClaim(p *sheet, state claim.ClaimState) {
	p.field("Claim", state.ID)
	p.field("Status", string(state.Status))
	p.field("Attempt", when(state.Attempt > 0, strconv.Itoa(state.Attempt)))
	p.field("Yours until", formatTime(state.ExpiresAt))
}

// claimFlags name a claim.
type claimFlags struct {
	ID string `arg:"" help:"The claim."`
	agentFlags
}

type completeClaim struct{ claimFlags }

func (c *completeClaim) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.CompleteClaim(s.agent, c.ID), drawClaim)
}

type extendClaim struct {
	claimFlags
	leaseFlags
}

func (c *extendClaim) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.ExtendClaim(s.agent, c.ID, c.body()), drawClaim)
}

type releaseClaim struct {
	claimFlags
	Delay seconds `default:"0" placeholder:"TIME" help:"How long until it can be claimed again."`
}

func (c *releaseClaim) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.ReleaseClaim(s.agent, c.ID, claim.ReleaseClaimRequest{DelaySeconds: wholeSeconds(c.Delay)}), drawClaim)
}

type putBack struct {
	ID string `arg:"" help:"The message; 'inbox --all --label claim:set-aside' lists them."`
	agentFlags
}

func (c *putBack) Run(ctx context.Context, s *session) error {
	body := message.UpdateMessageRequest{RemoveLabels: []string{message.SetAsideLabel}}
	return showConfirmation(ctx, s, call.UpdateMessage(s.agent, c.ID, body), "%s is not set aside any more.", c.ID)
}

// completingFlags let a send about a message complete a claim.
type completingFlags struct {
	Claim *string `placeholder:"ID" help:"Complete this claim on the message. If it is lost, nothing is sent."`
}

// acknowledgingFlags let a reply leave its original to a worker.
type acknowledgingFlags struct {
	KeepWaiting bool `help:"Only acknowledge: the message still waits for a worker's answer."`
}

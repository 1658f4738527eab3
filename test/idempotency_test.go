package test

import (
	"bytes"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestOneKeyMakesOneMessage(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(J{"max_messages_month": 1})
		keyed := agent
		keyed.Client = agent.With("Idempotency-Key", "order-1")
		answers := rig.Together(16, func(int) Response { return keyed.Send(rig.Note()) })
		for _, answer := range rig.Tally(t, answers, map[int]int{202: 16})[202] {
			wantEqual(t, "the answer", string(answer.Body), string(answers[0].Body))
		}
		g.Idle()
		g.Relay.Await(1)
		agent.List("direction=outbound").Items(1)
		wantEqual(t, "billed units", agent.Account.Billed(), 1)

		keyed.Send(rig.Note("other@outside.test")).Refused(422, "idempotency_key_reuse")
		keyed.Send(rig.Note("not an address")).Refused(422, "idempotency_key_reuse")
		keyed.Post(agent.Path+"/messages?wait=sent", rig.Note()).Want(200).Is("message_id", answers[0].Str("message_id"))

		// A replay is authorised like the first request, and keys belong to their account.
		sibling := agent.Account.NewAgent().WithOwnKey()
		sibling.With("Idempotency-Key", "order-1").Post(agent.Path+"/messages", rig.Note()).Refused(403, "forbidden")
		stranger := g.NewAgent(nil)
		stranger.With("Idempotency-Key", "order-1").Post(stranger.Path+"/messages", rig.Note()).Want(202)

		// A refusal is not remembered, and a key lasts a day.
		retried := agent.With("Idempotency-Key", "order-2")
		retried.Post(agent.Path+"/messages", rig.Note()).Want(402)
		agent.Account.SetLimits(J{"max_messages_month": nil})
		retried.Post(agent.Path+"/messages", rig.Note()).Want(202)
		g.Idle()
		g.Advance(day)
		keyed.Send(rig.Note()).Want(202).Is("message_id", answers[0].Str("message_id"))
		g.Advance(2 * day)
		rig.Eventually(t, "old keys are forgotten", func() bool { return g.Count(`SELECT COUNT(*) FROM idempotency_keys`) == 0 })
	})
}

func TestAReplayedSecretIsNotStoredInTheClear(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		account := g.NewAccount(nil)
		create := func(c rig.Client) Response {
			return c.With("Idempotency-Key", "k").Post("/v1/account/api-keys", J{"name": "ci"})
		}
		secret := create(account.Client).Want(201).Str("key")
		create(account.Client).Want(201).Is("key", secret)
		create(g.As(secret)).Refused(422, "idempotency_key_reuse")

		var stored []byte
		rig.Check(t, g.DB.QueryRow(`SELECT answer FROM idempotency_keys`).Scan(&stored))
		wantEqual(t, "secret in the database", bytes.Contains(stored, []byte(secret[8:])), false)
	})
}

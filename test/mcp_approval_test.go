package test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

// keyInSettings returns the key of the MCP settings that a command has printed, once it has checked their URL.
func keyInSettings(g *Gateway, printed string) rig.Client {
	g.T.Helper()
	line := []byte(regexp.MustCompile(`\{"mcpServers.*`).FindString(printed))
	wantEqual(g.T, "the settings are JSON", json.Valid(line), true)
	settings := rig.Wrap(g.T, "the settings", line).Is("mcpServers.postmeter.type", "http")
	url := settings.Str("mcpServers.postmeter.url")
	wantEqual(g.T, "the URL "+url+" is a server's", regexp.MustCompile(`^http://127\.0\.0\.1:\d+/mcp$`).MatchString(url), true)
	return g.As(settings.Str("mcpServers.postmeter.headers.Authorization")[len("Bearer "):])
}

func TestThroughMCPNoKeyApprovesWhatItSent(t *testing.T) {
	each(t, withOAuth(), func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		agent.HoldEverything(nil)
		letter := agent.Receive(rig.Letter("A question", 0))
		token := newOAuthApp(g, signInToConsole(g, agent.Key), nil).connect("reach", "account").Str("access_token")
		supervisor := overHTTP(keyWith(agent.Account, "full"))
		as := func(more J) J { return rig.Plus(J{"email": agent.Email}, more) }

		for _, box := range []toolbox{overHTTP(agent.Client), overStdio(agent.Client), overHTTP(g.As(token))} {
			draft := box.call("save_draft", as(rig.Note())).Str("id")
			var held J
			for _, sent := range []Response{
				box.call("send_message", as(rig.Note())),
				box.call("reply_to_message", as(J{"message_id": letter, "text": "Yes."})),
				box.call("forward_message", as(J{"message_id": letter, "text": "See.", "to": []string{"a@outside.test"}})),
				box.call("send_draft", as(J{"draft_id": draft})),
			} {
				held = J{"message_id": sent.Is("status", "pending_review").Str("message_id")}
				box.refuses("forbidden", "approve_review", held).Has("error.message", "what it sent")
			}
			supervisor.refuses("invalid_request", "approve_review", rig.Plus(J{"text": "My own words."}, held))
			supervisor.call("approve_review", held)
			box.refuses("forbidden", "update_protection", as(J{"outbound_gate_policy": "open"})).Has("error.message", "the outbound gate")
			box.refuses("forbidden", "update_protection", as(J{"holds_on_expiry": "approve", "holds_ttl_seconds": 0}))
		}
		g.Relay.Await(3)
		agent.Get("/v1/reviews").Items(9)

		// It makes no difference how the key sent it, or whether it first made another key to do so.
		box := overHTTP(agent.Client)
		made := agent
		made.Key = box.call("create_api_key", J{"agent_email": agent.Email}).Str("key")
		for _, id := range []string{agent.Queue(rig.Note()), made.Queue(rig.Note())} {
			box.refuses("forbidden", "approve_review", J{"message_id": id})
			approve(agent, id, nil).Want(202)
		}
		box.call("approve_review", J{"message_id": agent.WithOwnKey().Queue(rig.Note())})

		// Nor does a hold leave by way of the trash or the schedule.
		own := as(J{"message_id": box.call("send_message", as(inAnHour(g))).Str("message_id")})
		box.try("reschedule_message", own).Want(400)
		box.try("delete_message", rig.Plus(J{"confirm": "DELETE"}, own))
		box.try("restore_message", own)
		box.try("reschedule_message", own).Want(400)

		// Nor does mail leave by way of a new agent, while all the others have a gate.
		box.refuses("forbidden", "delete_agent", as(J{"confirm": "DELETE", "permanent": true}))
		fresh := J{"email": box.call("create_agent", nil).Str("email")}
		box.call("send_message", rig.Plus(fresh, rig.Note())).Is("status", "pending_review")
		agent.Account.NewAgent()
		fresh = J{"email": box.call("create_agent", nil).Str("email")}
		box.call("get_protection", fresh).Is("outbound.gate.policy", "open")
		box.call("delete_agent", rig.Plus(fresh, J{"confirm": "DELETE", "permanent": true}))

		// An earlier version did not record who sent a hold.
		old := agent.WithOwnKey().Queue(rig.Note())
		g.Exec(`UPDATE messages SET review = REPLACE(review, '"sent_by"', '"unknown"') WHERE id = $1`, old)
		box.refuses("forbidden", "approve_review", J{"message_id": old}).Has("error.message", "earlier version")

		agent.HoldEverything(J{"on_expiry": "approve", "ttl_seconds": 3600, "suppress_notifications": false})
		box.refuses("forbidden", "update_protection", as(J{"holds_ttl_seconds": 0}))
		box.refuses("forbidden", "update_protection", as(J{"holds_suppress_notifications": true}))
		box.call("update_protection", as(J{"holds_ttl_seconds": 7200}))
		box.call("update_protection", as(J{"holds_on_expiry": "reject"}))
	})
}

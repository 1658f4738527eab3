package test

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/postmeter/postmeter/internal/edge/api"
	"github.com/postmeter/postmeter/test/rig"
)

// onlyForPrograms are the fields of a send that a person at the console has no use for. The command line has them all.
var onlyForPrograms = []string{
	"html", "headers", "conversation_id", "template_id", "template_alias", "template_data", "unsubscribe", "require_review", "claim_id", "hand_over",
}

// saveFilledIn gives every control of a page's form a value, and saves it as a draft. It returns what it typed.
func (u *consoleUser) saveFilledIn(page, action string) map[string]string {
	t := u.g.T
	document, err := html.Parse(strings.NewReader(u.get(page).want(200).body))
	rig.Check(t, err)
	var body bytes.Buffer
	form, typed := multipart.NewWriter(&body), map[string]string{}
	for node := range document.Descendants() {
		if to, _ := htmlAttribute(node, "action"); to != action {
			continue
		}
		for control := range node.Descendants() {
			name, named := htmlAttribute(control, "name")
			value, _ := htmlAttribute(control, "value")
			switch kind, _ := htmlAttribute(control, "type"); {
			case !named:
				continue
			case kind == "file":
				typed[name] = "notes.txt"
				file, _ := form.CreateFormFile(name, typed[name])
				_, _ = io.WriteString(file, "Notes.")
				continue
			case kind == "checkbox":
				value = "on"
			case kind == "datetime-local":
				value = u.g.Now().UTC().Add(time.Hour).Format("2006-01-02T15:04")
				typed[name] = value
			case kind != "hidden" && control.Data != "button":
				value = name + "@outside.test"
				typed[name] = value
			}
			rig.Check(t, form.WriteField(name, value))
		}
	}
	rig.Check(t, form.Close())
	answer, err := u.client.Post("http://"+u.g.Servers[0].HTTP()+action, form.FormDataContentType(), &body)
	rig.Check(t, err)
	rig.Check(t, answer.Body.Close())
	wantEqual(t, "the status of "+action, answer.StatusCode, http.StatusSeeOther)
	return typed
}

func TestEveryFieldOfASendThatAPersonNeedsIsInTheConsole(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		u, inbox, drafts := signInToConsole(g, agent.Key), "/inbox/"+agent.Email, agent.Path+"/drafts"
		original := inbox + "/messages/" + agent.Receive(mail("Noted.", "Auto-Submitted: auto-generated", "Cc: other@sender.test"))
		arrived := map[string]bool{}
		for page, action := range map[string]string{inbox + "/compose": inbox + "/compose", original: original + "/reply"} {
			typed := u.saveFilledIn(page, action)
			id := agent.Get(drafts).Str("items.0.id")
			var saved map[string]json.RawMessage
			rig.Check(t, json.Unmarshal(agent.Get(drafts+"/"+id).Body, &saved))
			for name, value := range saved {
				arrived[name] = arrived[name] || strings.Contains(string(value), typed[name])
			}
			agent.Delete(drafts + "/" + id).Want(200)
		}
		schemas := api.Document().Components.Schemas.Map()
		for _, body := range []string{"SendRequest", "ReplyRequest", "ForwardRequest", "DraftFields"} {
			for name := range schemas[body].Properties {
				if arrived[name] == slices.Contains(onlyForPrograms, name) {
					t.Errorf("%s.%s must either come from a form or be in onlyForPrograms; from a form: %t", body, name, arrived[name])
				}
			}
		}

		wantLacks(t, u.fill(inbox+"/compose", inbox+"/compose", "to", "a@outside.test", "subject", "Hi", "text", "Hi", "cancel_on_reply", "on").
			want(400, "only a scheduled send").body, "needs send_at")
		id := agent.Post(drafts, J{"text": "Hi", "cancel_on_reply": true, "reply_to": "a@outside.test"}).Str("id")
		path := inbox + "/drafts/" + id
		u.fill(path, path, "subject", "Hi").want(303)
		agent.Get(drafts+"/"+id).Is("cancel_on_reply", true).Is("reply_to", []string{"a@outside.test"})
		form := u.get(path).forms[path]
		form.Del("cancel_on_reply")
		u.submit(path, form, "reply_to", "").want(303)
		wantLacks(t, string(agent.Get(drafts+"/"+id).Body), "cancel_on_reply", "a@outside.test")
	})
}

func TestCLISendsFromATemplateAndHandsOver(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		sh := shellOf(agent.Client)
		agent.Post("/v1/templates", J{"name": "Welcome", "alias": "welcome", "subject": "Hi {{name}}", "text": "Welcome."}).Want(201)
		id := sh.fed("Not the body.").json("send", "--to", "a@outside.test", "--template", "welcome", "--template-data", `{"name":"Ann"}`).Str("message_id")
		agent.Message(id).Is("subject", "Hi Ann").Is("parsed.text", "Welcome.")

		sh.ok("members", "add", "ann@team.test", "reviewer")
		sh.ok("reply", agent.Receive(mail("A question.")), "--text", "One moment.", "--assignee", "ann@team.test")
		sh.json("handovers").Is("items.*.assignee", []string{"ann@team.test"})
	})
}

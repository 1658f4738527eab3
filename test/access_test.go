package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

// probe is how one operation is called on a victim's things. Names in braces are filled in.
type probe struct {
	id    string // what {id} stands for
	query string
	body  J
	// mailbox has {email} stand for the victim's connected mailbox.
	mailbox bool
	// member has it stand for the victim's member.
	member bool
	// sibling is what a sibling agent's key gets from a route that agent keys may call; 403 if zero.
	// stranger is what another account gets; 404 if zero on a route with a parameter.
	sibling, stranger int
}

func (p probe) call(c rig.Client, op rig.Operation, email, id string) Response {
	if p.mailbox {
		email = victimsMailbox
	}
	if p.member {
		email = "victims-colleague@outside.test"
	}
	fill := strings.NewReplacer("{email}", email, "{domain}", "victim.test", "{id}", id,
		"{batch_id}", id, "{index}", "0", "{address}", "victim@outside.test", "{code}", "default", "{alias}", "welcome")
	body, _ := json.Marshal(rig.Plus(J{}, p.body))
	return c.Do(op.Method, fill.Replace(op.Path)+"?"+p.query, fill.Replace(string(body)))
}

const victimsMailbox = "victim@mailhost.test"

var openProtection = J{"inbound": J{"gate": J{}, "scan": J{}}, "outbound": J{"gate": J{}, "scan": J{}}, "holds": J{}}

// probes has an entry for every operation that takes an account key or an agent key.
var probes = map[string]probe{
	"getAccount":             {sibling: 200, stranger: 200},
	"updateOwnAccount":       {body: J{"email": "changed@outside.test"}, stranger: 200},
	"getUsage":               {stranger: 200},
	"listCredits":            {stranger: 200},
	"listStatements":         {stranger: 200},
	"listOwnChanges":         {stranger: 200},
	"listConcerns":           {stranger: 200},
	"listMembers":            {stranger: 200},
	"createMember":           {body: J{"email": "other@outside.test", "role": "admin"}, stranger: 201},
	"updateMember":           {member: true, body: J{"role": "admin"}},
	"deleteMember":           {member: true},
	"listHandovers":          {stranger: 200},
	"listApiKeys":            {stranger: 200},
	"createApiKey":           {body: J{"scope": "agent", "agent_email": "{email}"}, stranger: 404},
	"deleteApiKey":           {id: "key", query: "confirm=DELETE"},
	"listDomains":            {stranger: 200},
	"registerDomain":         {body: J{"domain": "{domain}"}, stranger: 409},
	"getDomain":              {},
	"verifyDomain":           {},
	"deleteDomain":           {query: "confirm=DELETE"},
	"listAgents":             {stranger: 200},
	"createAgent":            {body: J{"email": "intruder@{domain}"}, stranger: 400},
	"getAgent":               {},
	"updateAgent":            {body: J{"name": "Changed"}},
	"deleteAgent":            {query: "confirm=DELETE&permanent=true"},
	"restoreAgent":           {},
	"listMailboxes":          {stranger: 200},
	"connectMailbox":         {body: J{"email": "{email}"}, stranger: 400},
	"getMailbox":             {mailbox: true},
	"updateMailbox":          {mailbox: true, body: J{"max_sends_minute": 1}},
	"disconnectMailbox":      {mailbox: true},
	"getAgentProtection":     {},
	"putAgentProtection":     {body: openProtection},
	"updateAgentProtection":  {body: J{"holds": J{"ttl_seconds": 1}}},
	"getBudget":              {},
	"updateBudget":           {body: J{"max_messages_day": 0}},
	"putBudget":              {body: J{"max_messages_day": 0}},
	"listCaptured":           {sibling: 200, stranger: 200},
	"getCaptured":            {sibling: 404},
	"sendMessage":            {body: rig.Note()},
	"testAgent":              {},
	"listScheduledMessages":  {stranger: 200},
	"listAccountMessages":    {stranger: 200},
	"rescheduleMessage":      {id: "scheduled", body: J{"send_at": nil}},
	"createDraft":            {},
	"listDrafts":             {},
	"getDraft":               {id: "draft"},
	"updateDraft":            {id: "draft", body: J{"subject": "changed"}},
	"deleteDraft":            {id: "draft"},
	"sendDraft":              {id: "draft"},
	"listMessages":           {},
	"getMessage":             {id: "message"},
	"deleteMessage":          {id: "message"},
	"restoreMessage":         {id: "trashed"},
	"updateMessage":          {id: "message", body: J{"add_labels": []string{"changed"}}},
	"replyToMessage":         {id: "message", body: J{"text": "x"}},
	"forwardMessage":         {id: "message", body: J{"text": "x", "to": []string{"a@outside.test"}}},
	"answerInvitation":       {id: "message", body: J{"response": "accepted"}},
	"getAttachmentText":      {id: "message"},
	"getAttachment":          {id: "message"},
	"claimMessage":           {},
	"countClaims":            {},
	"completeClaim":          {id: "claim"},
	"extendClaim":            {id: "claim"},
	"releaseClaim":           {id: "claim"},
	"updateMessages":         {id: "message", body: J{"ids": []string{"{id}"}, "folder": "junk"}},
	"listFolders":            {},
	"createFolder":           {body: J{"name": "changed"}},
	"updateFolder":           {id: "folder", body: J{"name": "changed"}},
	"deleteFolder":           {id: "folder"},
	"listThreads":            {},
	"getThread":              {id: "thread"},
	"updateThread":           {id: "thread", body: J{"folder": "junk", "handler": "agent"}},
	"listConversations":      {},
	"getConversation":        {id: "conversation"},
	"listSuppressions":       {stranger: 200},
	"createSuppression":      {body: J{"address": "other@outside.test"}, stranger: 200},
	"deleteSuppression":      {query: "confirm=DELETE"},
	"listAgentSuppressions":  {},
	"createAgentSuppression": {body: J{"address": "other@outside.test"}},
	"deleteAgentSuppression": {query: "confirm=DELETE"},
	"listWebhooks":           {stranger: 200},
	"createWebhook":          {body: J{"url": "http://127.0.0.1:1/", "events": []string{"email.sent"}, "filters": J{"agent_emails": []string{"{email}"}}}, stranger: 400},
	"getWebhook":             {id: "webhook"},
	"updateWebhook":          {id: "webhook", body: J{"enabled": false}},
	"deleteWebhook":          {id: "webhook", query: "confirm=DELETE"},
	"rotateWebhookSecret":    {id: "webhook"},
	"testWebhook":            {id: "webhook"},
	"listWebhookDeliveries":  {id: "webhook"},
	"listEvents":             {stranger: 200},
	"getEvent":               {id: "event"},
	"redeliverEvent":         {id: "event"},
	"getMessageLifecycle":    {id: "message"},
	"listTemplates":          {stranger: 200},
	"createTemplate":         {body: J{"name": "own", "alias": "victims-alias", "subject": "s", "text": "t"}, stranger: 201},
	"validateTemplate":       {stranger: 200},
	"getTemplate":            {id: "template"},
	"updateTemplate":         {id: "template", body: J{"name": "changed"}},
	"deleteTemplate":         {id: "template", query: "confirm=DELETE"},
	"listStarterTemplates":   {stranger: 200},
	"getStarterTemplate":     {stranger: 200},
	"exportAccount":          {stranger: 200},
	"deleteAccount":          {query: "confirm=DELETE", stranger: 200},
	"listReviews":            {stranger: 200},
	"getReview":              {id: "held"},
	"approveReview":          {id: "held", body: J{}},
	"rejectReview":           {id: "held", body: J{}},

	"getAccountMetrics":     {stranger: 200},
	"getAgentMetrics":       {},
	"listContacts":          {stranger: 200},
	"createContact":         {body: J{"address": "other@outside.test"}, stranger: 201},
	"getContact":            {},
	"updateContact":         {body: J{"display_name": "Changed"}},
	"deleteContact":         {query: "confirm=DELETE"},
	"importContacts":        {body: J{"contacts": []J{{"address": "other@outside.test"}}, "agent_email": "{email}"}},
	"deleteContactImport":   {id: "import", query: "confirm=DELETE"},
	"listOutreachContacts":  {},
	"getOutreachContact":    {},
	"setOutreachContact":    {body: J{"stage": "changed"}},
	"deleteOutreachContact": {query: "confirm=DELETE"},

	"listBlockedSenders":      {stranger: 200},
	"blockSender":             {body: J{"address": "other@outside.test"}, stranger: 201},
	"unblockSender":           {},
	"listAgentBlockedSenders": {},
	"blockAgentSender":        {body: J{"address": "other@outside.test"}},
	"unblockAgentSender":      {},
	"eraseAddress":            {body: J{"address": "writer@sender.test"}, stranger: 200},
	"updateDomain":            {body: J{"receive": false}},
	"requestSendingAccess":    {body: J{"use_case": "x", "recipients": "x", "expected_daily_volume": 1}, stranger: 501},
	"getSendingAccessRequest": {stranger: 501},
}

// furnish gives an account one of everything, all marked with the word "victim" or known by id.
func furnish(g *Gateway) (rig.Agent, map[string]string) {
	account := g.NewAccount(nil)
	account.OwnDomain("victim.test")
	agent := account.NewAgentAt("victim@victim.test")
	things := map[string]string{
		"key":       account.Post("/v1/account/api-keys", J{"name": "victim"}).Want(201).Str("id"),
		"trashed":   agent.Receive(rig.Letter("victim's trash", 0)),
		"message":   agent.Receive(withFile("victim's mail", "victim.txt", "text/plain", []byte("victim"))),
		"scheduled": agent.Queue(inAnHour(g)),
		"sent":      agent.Queue(rig.Note()),
	}
	agent.Delete(agent.MessagePath(things["trashed"])).Want(200)
	things["conversation"] = agent.Message(things["sent"]).Str("conversation_id")
	things["thread"] = agent.Message(things["sent"]).Str("thread_id")
	account.Post("/v1/members", J{"email": "victims-colleague@outside.test", "role": "reader"}).Want(201)
	agent.Patch(agent.Path+"/threads/"+things["thread"], J{"handler": "person", "note": "victim"}).Want(200)
	things["folder"] = agent.Post(agent.Path+"/folders", J{"name": "victim"}).Want(201).Str("id")
	for _, list := range []string{"/v1/account", agent.Path} {
		account.Post(list+"/suppressions", J{"address": "victim@outside.test"}).Want(200)
		account.Post(list+"/blocked-senders", J{"address": "victim@outside.test"}).Want(201)
	}
	things["import"] = account.Post("/v1/contacts/import", J{"contacts": []J{{"address": "victim@outside.test"}}, "agent_email": agent.Email}).Str("batch_id")
	things["webhook"] = newReceiver(g.T).subscribe(account, J{"description": "victim"}, "email.bounced").Str("id")
	things["template"] = account.Post("/v1/templates", J{"name": "victim", "alias": "victims-alias", "subject": "s", "text": "t"}).Want(201).Str("id")
	things["claim"] = agent.Post(agent.Path+"/claims", nil).Want(201).Str("id")
	things["event"] = account.Get("/v1/events").Str("items.0.id")
	agent.HoldEverything(nil)
	things["held"] = agent.Queue(rig.Note())
	g.Idle()
	return agent, things
}

func TestNobodyReachesAnothersThings(t *testing.T) {
	each(t, rig.Options{Flags: slices.Concat(withWebhooks.Flags, withIMAP.Flags)}, func(t *testing.T, g *Gateway) {
		victim, things := furnish(g)
		awaitWatched(connectMailbox(victim.Account, rig.NewStandIn(t, nil).Login(victimsMailbox)))
		sibling := victim.Account.NewAgent().WithOwnKey()
		snapshot := func() (state string) {
			for _, path := range []string{"", "/protection", "/budget", "/suppressions", "/blocked-senders", "/contacts", "/claims", "/drafts", "/folders", "/messages?direction=all", "/messages?deleted=true"} {
				state += string(victim.Get(victim.Path + path).Want(200).Body)
			}
			for _, path := range []string{"account", "account/suppressions", "account/blocked-senders", "contacts", "webhooks", "templates", "events", "domains", "reviews", "scheduled-messages", "members", "handovers"} {
				state += string(victim.Get("/v1/" + path).Want(200).Body)
			}
			return state + fmt.Sprint(victim.Get("/v1/account/api-keys").At("items.*.id"), victim.Get("/v1/mailboxes").At("items.*.max_sends_minute"))
		}
		before := snapshot()

		for _, op := range g.Operations() {
			p, listed := probes[op.ID]
			call := func(c rig.Client, email string) Response {
				return p.call(c, op, email, cmp.Or(things[p.id], victim.Account.ID))
			}
			if op.Scope == "none" {
				continue
			}
			call(g.As(""), victim.Email).Refused(401, "unauthorized")
			if op.Scope == "admin" {
				call(victim.Client, victim.Email).Refused(403, "forbidden")
				call(sibling.Client, victim.Email).Refused(403, "forbidden")
				continue
			}
			if !listed {
				t.Fatalf("%s has no entry in probes", op.ID)
			}
			stranger := g.NewAgent(nil)
			call(g.Admin, victim.Email).Refused(403, "forbidden")
			wantLacks(t, string(call(sibling.Client, victim.Email).Want(cmp.Or(p.sibling, 403)).Body), "victim")
			if answer := call(stranger.Client, victim.Email).Want(cmp.Or(p.stranger, 404)); answer.Status == http.StatusOK {
				wantLacks(t, string(answer.Body), "victim", victim.Account.ID)
			}
			if strings.Contains(op.Path, "{email}") && p.id != "" {
				// Nor does naming one's own agent open the way to another's message.
				call(sibling.Client, sibling.Email).Want(404)
				call(stranger.Client, stranger.Email).Want(404)
			}
		}
		tryByIMAP(victim, things["folder"], sibling, g.NewAgent(nil))
		wantEqual(t, "the victim's things", snapshot(), before)
	})
}

func TestKeysExpireAndAreRevokedEverywhereAtOnce(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		agent := g.NewAgent(nil)
		keys := "/v1/account/api-keys"
		agent.Post(keys, J{"expires_at": g.Now().Add(-time.Second)}).Refused(400, "invalid_expires_at")
		agent.Post(keys, J{"agent_email": agent.Email}).Refused(400, "invalid_scope")
		agent.Post(keys, J{"scope": "agent"}).Refused(400, "invalid_request")
		brief := agent.Post(keys, J{"expires_at": g.Now().Add(time.Hour)}).Want(201).Is("scope", "account").Str("key")
		own := agent.Post(keys, J{"scope": "agent", "agent_email": strings.ToUpper(agent.Email), "name": "laptop"}).Want(201)
		wantPrefix(t, brief, "pm_acct_")
		wantPrefix(t, own.Str("key"), own.Str("key_prefix"))
		wantEqual(t, "length of a key", len(own.Str("key")), len("pm_agt_")+64)

		for _, server := range g.Servers {
			g.As(own.Str("key")).On(server).Get("/v1/account").Want(200).Is("scope", "agent").Is("agent_email", agent.Email)
			g.As("").With("Authorization", "bearer  "+brief).On(server).Get("/v1/account").Want(200)
		}
		listed := agent.Get(keys).Items(3).Is("items.0.name", "laptop").Has("items.0.last_used_at", "2031")
		wantLacks(t, string(listed.Body), own.Str("key"))

		agent.Delete(keys+"/"+own.Str("id")).Refused(422, "invalid_request")
		agent.Delete(keys+"/"+own.Str("id")+"?confirm=DELETE").Want(200).Is("deleted", true)
		g.Advance(time.Hour)
		for _, server := range g.Servers {
			g.As(own.Str("key")).On(server).Get("/v1/account").Refused(401, "unauthorized").Has("error.message", "revoked")
			g.As(brief).On(server).Get("/v1/account").Refused(401, "unauthorized").Has("error.message", "expired")
		}
	})
}

func TestTheOperatorSetsPlansAndLimits(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		admin := g.Admin
		admin.Put("/admin/v1/plans/Starter", J{"limits": J{"max_agents": 2, "max_messages_day": 10, "max_templates": nil}}).Want(200).
			Is("code", "starter").Is("limits.max_sends_minute", 600).Is("limits.max_templates", nil)
		admin.Get("/admin/v1/plans").Is("items.*.code", []string{"starter", "default"})
		admin.Post("/admin/v1/accounts", J{"email": "a@customer.test", "plan": "gold"}).Refused(400, "invalid_request").Has("error.message", "gold")
		admin.Post("/admin/v1/accounts", J{"email": "a@customer.test", "limits": J{"max_agents": -1}}).Refused(422, "invalid_request")
		admin.Post("/admin/v1/accounts", J{"email": "a@customer.test", "limits": J{"max_agent": 1}}).Refused(422, "invalid_request")

		created := admin.Post("/admin/v1/accounts", J{"email": " A@Customer.test", "plan": "starter", "limits": J{"max_domains": 1}}).Want(201).
			Is("email", "a@customer.test").Is("limits.max_agents", 2).Is("overrides", J{"max_domains": 1})
		admin.Post("/admin/v1/accounts", J{"email": "a@customer.test"}).Refused(409, "conflict")
		path, own := "/admin/v1/accounts/"+created.Str("id"), g.As(created.Str("api_key"))

		admin.Patch(path, J{"limits": J{"max_agents": nil}}).Want(200).Is("overrides", J{"max_domains": 1, "max_agents": nil})
		own.Get("/v1/account").Is("plan_code", "starter").Is("user.id", created.Str("id")).Is("limits.max_agents", 9007199254740991).
			Is("limits.max_domains", 1).Is("limits.max_messages_day", 10)
		admin.Patch(path, J{"reset_limits": []string{"max_agent"}}).Refused(400, "invalid_request")
		admin.Patch(path, J{"reset_limits": []string{"max_agents"}}).Want(200).Is("limits.max_agents", 2)
		admin.Patch(path, J{"plan": "default"}).Want(200)
		admin.Get(path).Is("limits.max_messages_day", nil).Is("limits.max_domains", 1)

		g.As(admin.Post(path+"/api-keys", nil).Want(201).Str("api_key")).Get("/v1/agents").Want(200)
		admin.Get("/admin/v1/accounts").Items(2)
		admin.Patch("/admin/v1/accounts/acct_none", J{}).Refused(404, "not_found")
		admin.Post("/admin/v1/accounts/acct_none/api-keys", nil).Refused(404, "not_found")
	})
}

package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "seed of the model test")
	modelSteps = flag.Int("model.steps", 300, "steps of the model test")
)

// model is the ledger as the documentation describes it: plain lists, counted afresh for each question.
type model struct {
	t       *testing.T
	g       *Gateway
	random  *rand.Rand
	account rig.Account
	now     time.Time
	caps    map[string]int
	domains []string
	agents  []*modelAgent
	mail    []*modelMail
	charges []modelCharge
	drafts  []*modelDraft
	billing modelBilling
	// selfSends are the units that did not pass the relay.
	selfSends int
	rampFloor int
}

type modelAgent struct {
	rig.Agent
	trashed   bool
	dayBudget int
}

type modelMail struct {
	id        string
	agent     *modelAgent
	size      int
	good, bad int    // recipients whom the relay takes and refuses
	state     string // held, scheduled or done
	at, dueAt time.Time
	trashed   bool
	work      modelClaim
	filing    modelFiling
	// thread is shared by the letters that cite one missing parent. It is 0 on all other mail.
	thread int
}

type modelCharge struct {
	agent          *modelAgent
	at             time.Time
	units, credits int
	outside        int
}

const noCap = 1 << 40

func (m *model) spentToday(agent *modelAgent) (units int) {
	for _, c := range m.charges {
		if !c.at.Before(m.now.Truncate(day)) && (agent == nil || c.agent == agent) {
			units += c.units
		}
	}
	return units
}

func (m *model) usage() map[string]int {
	usage := map[string]int{
		"domains": len(m.domains), "agents": 0, "contacts": 0, "storage_bytes": 0,
		"messages_month": m.allowanceSpent(), "messages_day": m.spentToday(nil),
	}
	for _, a := range m.agents {
		if !a.trashed {
			usage["agents"]++
		}
	}
	for _, mail := range m.mail {
		usage["storage_bytes"] += mail.size
	}
	usage["storage_bytes"] += m.draftBytes()
	return usage
}

// refusal returns the resource that a send would exceed, or "".
func (m *model) refusal(a *modelAgent, units, bytes int) string {
	return m.refusalOf(a, units, units, bytes)
}

// refusalOf is refusal for a send of which only some units go to the outside.
func (m *model) refusalOf(a *modelAgent, units, outside, bytes int) string {
	usage := m.usage()
	switch {
	case units > m.allowanceLeft()+m.balance():
		return "messages_month"
	case units > 0 && (usage["messages_day"]+units > m.caps["messages_day"] || m.spentToday(a)+units > a.dayBudget):
		return "messages_day"
	case outside > 0 && outside > m.roomOnRamp():
		return "messages_day"
	case bytes > 0 && usage["storage_bytes"]+bytes > m.caps["storage_bytes"]:
		return "storage_bytes"
	}
	return ""
}

// expect checks an answer against the model's verdict and reports whether the request went through.
func (m *model) expect(r Response, refusal string) bool {
	m.t.Helper()
	if refusal != "" {
		r.Refused(402, "limit_exceeded").Is("error.details.resource", refusal)
	} else if r.Status/100 != 2 {
		m.t.Fatalf("the model allows %s", r)
	}
	return refusal == ""
}

func (m *model) slot(resource string) string {
	if m.usage()[resource] >= m.caps[resource] {
		return resource
	}
	return ""
}

func (m *model) charge(mail *modelMail) {
	mail.state = "done"
	credits := max(0, mail.good-m.allowanceLeft())
	m.drawCredits(credits)
	m.charges = append(m.charges, modelCharge{mail.agent, m.now, mail.good, credits, mail.good})
}

func pick[T any](m *model, from []T, fits func(T) bool) (chosen T, ok bool) {
	candidates := slices.DeleteFunc(slices.Clone(from), func(item T) bool { return !fits(item) })
	if len(candidates) == 0 {
		return chosen, false
	}
	return candidates[m.random.IntN(len(candidates))], true
}

func (m *model) withLiveAgent(do func(*modelAgent)) func() {
	return func() {
		if a, ok := pick(m, m.agents, func(a *modelAgent) bool { return !a.trashed }); ok {
			do(a)
		}
	}
}

func (m *model) withMail(fits func(*modelMail) bool, do func(*modelMail)) func() {
	return func() {
		if mail, ok := pick(m, m.mail, func(mail *modelMail) bool { return !mail.agent.trashed && fits(mail) }); ok {
			do(mail)
		}
	}
}

// sizeOf learns a send's size from a twin in another account, whose address is as long.
func (m *model) sizeOf(twin rig.Agent, body J) int {
	id := twin.Queue(rig.Plus(rig.Plus(J{}, body), J{"send_at": m.now.Add(80 * day)}))
	twin.Delete(twin.MessagePath(id)).Want(200)
	return twin.Message(id).Int("size_bytes")
}

func (m *model) send(twin rig.Agent, state string) func() {
	return m.withLiveAgent(func(a *modelAgent) {
		mail := &modelMail{agent: a, good: m.random.IntN(3), bad: m.random.IntN(2), state: state}
		mail.good = max(mail.good, 1-mail.bad)
		body := rig.Note(slices.Concat([]string{"a@outside.test", "b@outside.test"}[:mail.good], []string{"gone@outside.test"}[:mail.bad])...)
		mail.size = m.sizeOf(twin, body)
		units := mail.good + mail.bad
		switch state {
		case "scheduled":
			// No two are due at the same instant, so their order is known.
			units, mail.at = 0, m.now.Add(time.Duration(1+m.random.IntN(40*3600*1000))*time.Millisecond)
			body["send_at"], mail.dueAt = mail.at, mail.at
		case "held":
			units = 0
			a.HoldEverything(nil)
			defer a.Protect(nil, nil, nil)
			mail.at = m.now
		}
		if answer := a.Send(body); m.expect(answer, m.refusal(a, units, mail.size)) {
			mail.id, m.mail = answer.Str("message_id"), append(m.mail, mail)
			if state == "done" {
				m.charge(mail)
			}
		}
	})
}

// advance moves the clock to each moment at which something is due in turn, and then on.
func (m *model) advance() {
	until := m.now.Add(time.Duration(1+m.random.IntN(20)) * time.Hour)
	for {
		var next *modelMail
		for _, mail := range m.mail {
			if mail.state == "scheduled" && !mail.dueAt.After(until) && (next == nil || mail.dueAt.Before(next.dueAt)) {
				next = mail
			}
		}
		if next == nil {
			break
		}
		m.now = next.dueAt
		m.g.SetClock(m.now)
		m.g.Idle()
		m.fire(next)
	}
	m.now = until
	m.g.SetClock(m.now)
}

func (m *model) fire(mail *modelMail) {
	switch refusal := m.refusal(mail.agent, mail.good+mail.bad, 0); {
	case mail.trashed || mail.agent.trashed || refusal == "messages_month":
		mail.state = "done"
	case refusal == "messages_day":
		// Those that wait for midnight would all be due at once, in no fixed order, so they are cancelled.
		mail.agent.Message(mail.id).Has("delivery_detail", "waiting until")
		mail.agent.Delete(mail.agent.MessagePath(mail.id)).Want(200)
		mail.agent.Post(mail.agent.MessagePath(mail.id)+"/restore", nil).Is("delivery_status", "failed")
		mail.state = "done"
	default:
		m.charge(mail)
	}
}

func (m *model) operations(twin rig.Agent) []func() {
	held := func(mail *modelMail) bool { return mail.state == "held" && m.now.Sub(mail.at) < 7*day }
	return []func(){
		m.send(twin, "done"), m.send(twin, "done"), m.send(twin, "held"), m.send(twin, "scheduled"), m.advance,
		m.claim, m.unclaim, m.createAgent, m.createAgent, m.restoreAgent, m.withLiveAgent(m.deleteAgent), m.changeCap, m.changeCap,
		m.withLiveAgent(m.writeDraft(twin)), m.withDraft(m.editDraft(twin)), m.withDraft(m.endDraft(twin)), m.withMail(isScheduled, m.reschedule),
		m.withLiveAgent(m.receive), m.withLiveAgent(m.selfSend(twin)), m.grantCredits, m.sendPastAllowance(twin), m.moveBillingDay,
		m.withLiveAgent(m.fillRamp(twin)),
		m.withLiveAgent(func(a *modelAgent) {
			a.dayBudget = m.random.IntN(8)
			a.Put(a.Path+"/budget", J{"max_messages_day": a.dayBudget}).Want(200)
		}),
		m.withMail(held, func(mail *modelMail) {
			if m.expect(approve(mail.agent.Agent, mail.id, nil), m.refusal(mail.agent, mail.good+mail.bad, 0)) {
				m.charge(mail)
			}
		}),
		m.withMail(held, func(mail *modelMail) {
			m.account.Post("/v1/reviews/"+mail.id+"/reject", J{}).Want(200)
			mail.state = "done"
		}),
		m.withMail(func(mail *modelMail) bool { return mail.state != "held" }, func(mail *modelMail) {
			if path := mail.agent.MessagePath(mail.id); mail.trashed {
				m.account.Post(path+"/restore", nil).Want(200)
			} else {
				m.account.Delete(path).Want(200)
				mail.work.setAsideIfSpent(m.now)
				mail.work.attempts = 0
			}
			mail.trashed = !mail.trashed
		}),
		m.withMail(func(mail *modelMail) bool { return mail.trashed }, func(mail *modelMail) {
			m.account.Delete(mail.agent.MessagePath(mail.id) + forGood).Want(200)
			m.mail = slices.DeleteFunc(m.mail, func(other *modelMail) bool { return other == mail })
		}),
	}
}

func (m *model) claim() {
	name := fmt.Sprintf("name-%d.test", m.random.IntN(5))
	if answer := m.account.Post("/v1/domains", J{"domain": name}); slices.Contains(m.domains, name) {
		answer.Want(201)
	} else if m.expect(answer, m.slot("domains")) {
		m.domains = append(m.domains, name)
	}
}

func (m *model) unclaim() {
	if len(m.domains) > 0 {
		m.account.Delete("/v1/domains/" + m.domains[0] + "?confirm=DELETE").Want(200)
		m.domains = m.domains[1:]
	}
}

func (m *model) createAgent() {
	email := fmt.Sprintf("bot-%09d@%s", m.random.IntN(1e9), rig.Shared)
	if m.expect(m.account.Post("/v1/agents", J{"email": email}), m.slot("agents")) {
		agent := rig.Agent{Client: m.account.Client, Account: m.account, Email: email, Path: "/v1/agents/" + email}
		m.agents = append(m.agents, &modelAgent{Agent: agent, dayBudget: noCap})
	}
}

func (m *model) deleteAgent(a *modelAgent) {
	if a.trashed = true; m.random.IntN(3) > 0 {
		a.Delete(a.Path + "?confirm=DELETE").Want(200)
		return
	}
	a.Delete(a.Path + forGood).Want(200)
	m.agents = slices.DeleteFunc(m.agents, func(other *modelAgent) bool { return other == a })
	m.mail = slices.DeleteFunc(m.mail, func(mail *modelMail) bool { return mail.agent == a })
}

func (m *model) restoreAgent() {
	if a, ok := pick(m, m.agents, func(a *modelAgent) bool { return a.trashed }); ok {
		a.trashed = !m.expect(a.Post(a.Path+"/restore", nil), m.slot("agents"))
	}
}

// changeCap keeps each cap near its usage, where the decisions are.
func (m *model) changeCap() {
	resource := []string{"domains", "agents", "storage_bytes", "messages_month", "messages_day"}[m.random.IntN(5)]
	step := max(1, map[string]int{"storage_bytes": 700, "messages_month": 2}[resource])
	m.caps[resource] = max(0, m.usage()[resource]+step*(m.random.IntN(7)-1))
	m.account.SetLimits(J{"max_" + resource: m.caps[resource]})
}

func (m *model) receive(a *modelAgent) {
	mail := &modelMail{agent: a, size: 200 + m.random.IntN(600), state: "done", work: modelClaim{unread: true}}
	raw := rig.Letter("in", mail.size)
	if mail.thread = m.random.IntN(3); mail.thread > 0 {
		raw = fmt.Sprintf("References: <missing-%d@sender.test>\r\n%s", mail.thread, raw)
		mail.size = len(raw)
	}
	if m.refusal(a, 0, mail.size) != "" {
		wantPrefix(m.t, m.g.Deliver("a@sender.test", raw, a.Email), "452 4.2.2")
	} else {
		mail.id, m.mail = a.Receive(raw), append(m.mail, mail)
	}
}

func (m *model) selfSend(twin rig.Agent) func(*modelAgent) {
	return func(a *modelAgent) {
		size := m.sizeOf(twin, rig.Note(a.Email))
		if answer := a.Send(rig.Note(a.Email)); m.expect(answer, m.refusalOf(a, 1, 0, 2*size)) {
			sent := &modelMail{id: answer.Str("message_id"), agent: a, size: size, good: 1}
			m.charge(sent)
			m.charges[len(m.charges)-1].outside = 0
			m.selfSends++
			m.mail = append(m.mail, sent, &modelMail{id: a.List("limit=1").Str("items.0.id"), agent: a, size: size, state: "done"})
		}
	}
}

func TestTheLedgerAgreesWithAPlainModel(t *testing.T) {
	rig.Each(t, rig.Options{Processes: true, Stripe: true}, func(t *testing.T, g *Gateway) {
		g.Stripe.FailAtRandom(*modelSeed, 0.3)
		t.Logf("seed %d", *modelSeed)
		g.Relay.OnRcpt(func(to string) string {
			return map[string]string{"gone@outside.test": "550 5.7.1 refused by policy"}[to]
		})
		m := &model{
			t: t, g: g, random: rand.New(rand.NewPCG(*modelSeed, 0)), now: time.Date(2031, 3, 28, 0, 0, 0, 0, time.UTC),
			caps: map[string]int{"domains": noCap, "agents": noCap, "storage_bytes": noCap, "messages_month": noCap, "messages_day": noCap},
		}
		m.billing = modelBilling{billingDay: 1, end: m.now.AddDate(0, 0, 1-m.now.Day())}
		g.Freeze(m.now)
		start, unpaced := m.now, J{"max_sends_minute": nil}
		m.account = g.NewAccount(unpaced)
		g.Admin.Patch("/admin/v1/plans/ramped", withRamp).Want(200)
		g.Admin.Patch(adminPath(m.account), J{"external_id": modelCustomer, "plan": "ramped"}).Want(200)
		operations := m.operations(g.NewAccount(unpaced).NewAgentAt("bot-twin-0000@" + rig.Shared))
		operations = append(operations, m.claimOperations()...)
		operations = append(operations, m.suspendBriefly, m.withLiveAgent(m.file), m.withLiveAgent(m.file))
		// The model leaves out the emptying of the trash, so it ends before that begins.
		for step := 0; step < *modelSteps && m.now.Sub(start) < 29*day; step++ {
			operations[m.random.IntN(len(operations))]()
			g.Idle()
			m.checkDailyLimit(m.account.Get("/v1/account").Is("usage", m.usage()).Is("credits", m.balance()).Is("month_resets_at", m.billing.end))
		}
		m.checkStatements()
	})
}

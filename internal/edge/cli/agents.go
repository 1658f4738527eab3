package cli

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

type agentsCommand struct {
	keyFlags
	List      listAgents     `cmd:"" default:"withargs" help:"List agents."`
	Create    createAgent    `cmd:"" help:"Create an agent."`
	Get       getAgent       `cmd:"" help:"Show an agent."`
	Rename    renameAgent    `cmd:"" help:"Change an agent's display name."`
	Budget    agentBudget    `cmd:"" help:"Show or change an agent's send budget."`
	Retention agentRetention `cmd:"" help:"Delete an agent's mail for good once it is older than some days."`
	Delete    deleteAgent    `cmd:"" help:"Put an agent in the trash for 30 days."`
	Restore   restoreAgent   `cmd:"" help:"Take an agent out of the trash."`
}

type namedAgent struct {
	Email string `arg:"" name:"address" help:"The agent's address, or only its name on the shared domain."`
}

func (a namedAgent) address(ctx context.Context, s *session) (string, error) {
	return s.agentAddress(ctx, a.Email)
}

func drawAgent(p *sheet, a agent.Agent) {
	p.field("Agent", a.Email)
	p.field("Name", a.Name)
	p.field("Created", formatTime(&a.CreatedAt))
	p.field("Expires", formatTime(a.ExpiresAt))
	if a.RetentionDays != nil {
		p.field("Retention days", number(*a.RetentionDays))
	}
}

type listAgents struct {
	Trash bool `help:"List the trash instead."`
}

func (c *listAgents) Run(ctx context.Context, s *session) error {
	list := call.ListAgents(call.ListAgentsParams{Deleted: onlyIf(c.Trash)})
	heading := []string{"ADDRESS", "CREATED", "EXPIRES", "NAME"}
	return showList(ctx, s, list, heading, func(a agent.Agent) []string {
		return []string{a.Email, formatTime(&a.CreatedAt), formatTime(a.ExpiresAt), truncateCell(a.Name)}
	})
}

type createAgent struct {
	Email          *string  `arg:"" optional:"" name:"address" help:"An address, or only its first part for one on the shared domain. By default a random one."`
	Name           string   `help:"The display name in From."`
	ExpiresIn      *seconds `placeholder:"TIME" help:"Delete it for good, with its mail and keys, after a time such as 90, 15m or 48h."`
	IdempotencyKey string   `placeholder:"KEY" help:"Makes running the same command again safe. By default a new one."`
}

func (c *createAgent) Run(ctx context.Context, s *session) error {
	body := agent.CreateAgentRequest{Name: c.Name, ExpiresIn: c.ExpiresIn.roundedUp()}
	if c.Email != nil {
		email, err := s.agentAddress(ctx, *c.Email)
		if err != nil {
			return err
		}
		body.Email = &email
	}
	return show(ctx, s, call.CreateAgent(body).Once(c.IdempotencyKey), drawAgent)
}

type getAgent struct{ namedAgent }

func (c *getAgent) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.GetAgent(s.agent), drawAgent)
}

type renameAgent struct {
	namedAgent
	Name string `arg:"" help:"The display name in From."`
}

func (c *renameAgent) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.UpdateAgent(s.agent, agent.UpdateAgentRequest{Name: &c.Name}), drawAgent)
}

type agentBudget struct {
	namedAgent
	Day   capFlag `placeholder:"N" help:"Recipients a UTC day, or unlimited."`
	Month capFlag `placeholder:"N" help:"Recipients a billing period, or unlimited."`
}

func (c *agentBudget) Run(ctx context.Context, s *session) error {
	request := call.GetBudget(s.agent)
	if day, month := c.Day.cap, c.Month.cap; day.Set || month.Set {
		request = call.UpdateBudget(s.agent, agent.UpdateBudgetRequest{MaxMessagesDay: day, MaxMessagesMonth: month})
	}
	return show(ctx, s, request, func(p *sheet, b agent.BudgetView) {
		p.row("PERIOD", "USED", "BUDGET", "RESETS")
		p.row("day", number(b.Usage.MessagesDay), capText(b.MaxMessagesDay), formatTime(&b.ResetsAt.MessagesDay))
		p.row("month", number(b.Usage.MessagesMonth), capText(b.MaxMessagesMonth), formatTime(&b.ResetsAt.MessagesMonth))
	})
}

type agentRetention struct {
	namedAgent
	Days capFlag `arg:"" help:"1 or more, or unlimited. The account's retention binds instead if that is shorter."`
}

func (c *agentRetention) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.UpdateAgent(s.agent, agent.UpdateAgentRequest{RetentionDays: c.Days.cap}), drawAgent)
}

type deleteAgent struct {
	namedAgent
	Permanent bool `help:"Delete it and its mail for good."`
}

func (c *deleteAgent) Run(ctx context.Context, s *session) error {
	request := call.DeleteAgent(s.agent, call.DeleteAgentParams{Permanent: onlyIf(c.Permanent)})
	if c.Permanent {
		return showConfirmation(ctx, s, request, "Deleted %s and its mail.", s.agent)
	}
	return showConfirmation(ctx, s, request, "Put %s in the trash; 'postmeter agents restore' brings it back within 30 days.", s.agent)
}

type restoreAgent struct{ namedAgent }

func (c *restoreAgent) Run(ctx context.Context, s *session) error {
	return show(ctx, s, call.RestoreAgent(s.agent), drawAgent)
}

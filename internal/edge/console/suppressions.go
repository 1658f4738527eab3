package console

import (
	"cmp"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/outbound/suppression"
)

func (s *server) routeSuppressions() {
	get(s, "/suppressions", s.suppressions)
	post(s, "/suppressions", s.suppressions, func(v *visit, owner access.Owner) (outcome, error) {
		request := suppression.CreateSuppressionRequest{Address: v.form.text("address"), Reason: v.form.text("reason")}
		err := checkBounds(request)
		if err == nil {
			_, err = s.Suppressions.Create(v.ctx(), owner, v.query("agent"), request)
		}
		return goTo("/suppressions"+v.keep(), "The address is suppressed."), err
	})
	post(s, "/suppressions/remove", s.suppressions, s.unsuppress)
}

// unsuppress says so if another list still has the address.
func (s *server) unsuppress(v *visit, owner access.Owner) (outcome, error) {
	removed, err := s.Suppressions.Delete(v.ctx(), owner, v.query("agent"), v.form.text("suppressed"))
	if err != nil {
		return outcome{}, err
	}
	result := goTo("/suppressions"+v.keep(), "Removed from this list.")
	if lists, err := s.Suppressions.ListsWith(v.ctx(), owner, removed); len(lists) > 0 {
		lists[0] = cmp.Or(lists[0], "the whole account")
		result.Notice = notice{"Removed from this list, but " + removed + " is still suppressed for " + strings.Join(lists, ", ") + ".", "warn"}
	} else if err == nil {
		result.Notice.Text = removed + " can be written to again."
	}
	return result, nil
}

// listChoice is the menu of a page that shows the account's list, or one agent's.
type listChoice struct {
	page.Page[agent.Agent]
	Path string
}

type suppressionsData struct {
	page.Page[suppression.Suppression]
	Lists listChoice
}

func (s *server) suppressions(v *visit, owner access.Owner) (screen, error) {
	agents, agentsErr := s.agentChoices(v, owner)
	entries, err := s.Suppressions.List(v.ctx(), owner, v.query("agent"), v.query("q"), v.paging())
	return screen{"suppressions", "Suppressions", suppressionsData{entries, listChoice{agents, "/suppressions"}}}, cmp.Or(agentsErr, err)
}

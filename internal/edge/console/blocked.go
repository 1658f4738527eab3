package console

import (
	"cmp"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/inbound/blocklist"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
)

func (s *server) routeBlocked() {
	get(s, "/blocked", s.blocked)
	post(s, "/blocked", s.blocked, func(v *visit, owner access.Owner) (outcome, error) {
		request := blocklist.BlockSenderRequest{Address: v.form.text("address")}
		if err := checkBounds(request); err != nil {
			return outcome{}, err
		}
		entry, err := s.Blocklists.Block(v.ctx(), owner, v.query("agent"), request)
		return goTo("/blocked"+v.keep(), "New mail from "+entry.Address+" goes to junk."), err
	})
	post(s, "/blocked/remove", s.blocked, func(v *visit, owner access.Owner) (outcome, error) {
		_, err := s.Blocklists.Unblock(v.ctx(), owner, v.query("agent"), v.form.text("blocked"))
		return goTo("/blocked"+v.keep(), "Removed from this list."), err
	})
}

type blockedData struct {
	page.Page[blocklist.BlockedSender]
	Lists listChoice
}

func (s *server) blocked(v *visit, owner access.Owner) (screen, error) {
	agents, agentsErr := s.agentChoices(v, owner)
	entries, err := s.Blocklists.List(v.ctx(), owner, v.query("agent"), v.paging())
	return screen{"blocked", "Blocked senders", blockedData{entries, listChoice{agents, "/blocked"}}}, cmp.Or(agentsErr, err)
}

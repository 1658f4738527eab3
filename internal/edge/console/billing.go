package console

import (
	"cmp"
	"strings"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/billing/credit"
	"github.com/postmeter/postmeter/internal/core/billing/statement"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/edge/api"
)

func (s *server) routeBilling() {
	get(s, "/billing", func(v *visit, owner access.Owner) (screen, error) {
		credits, creditsErr := s.Credits.ListOwn(v.ctx(), owner, page.Request{})
		statements, err := s.Statements.ListOwn(v.ctx(), owner, statement.Filter{}, v.paging())
		return screen{"billing", "Billing", billingData{credits, statements}}, cmp.Or(creditsErr, err)
	})
	get(s, "/operator/statements", s.allStatements)
	signedIn(s, "GET /operator/statements.csv", s.downloadStatements)
}

type billingData struct {
	Credits    credit.Credits
	Statements page.Page[statement.Statement]
}

type statementsData struct {
	page.Page[statement.Statement]
	Owners map[string]string
}

// allStatements keeps its page, with what was typed, if the filter is wrong.
func (s *server) allStatements(v *visit, op access.Operator) (screen, error) {
	statements, err := s.listStatements(v, op, v.paging())
	if fault.IsRefusal(err) {
		v.problem, err = fault.From(err), nil
	}
	owners, ownersErr := s.Accounts.Owners(v.ctx(), op, each.Map(statements.Items, func(one statement.Statement) string { return one.AccountID }))
	return screen{"all-statements", "Statements", statementsData{statements, owners}}, cmp.Or(err, ownersErr)
}

// listStatements takes an account by its id, or by its owner's address.
func (s *server) listStatements(v *visit, op access.Operator, request page.Request) (page.Page[statement.Statement], error) {
	accountID := strings.ToLower(v.query("account"))
	if strings.Contains(accountID, "@") {
		var err error
		if accountID, err = s.Accounts.OwnedBy(v.ctx(), op, accountID); err != nil {
			return page.Page[statement.Statement]{}, err
		}
	}
	return s.Statements.List(v.ctx(), op, accountID, statement.Filter{From: v.query("from"), To: v.query("to")}, request)
}

func (s *server) downloadStatements(v *visit, op access.Operator) error {
	list := func(request page.Request) (page.Page[statement.Statement], error) {
		return s.listStatements(v, op, request)
	}
	first, err := list(page.Request{})
	if err == nil {
		api.WriteStatements(v.w, s.Log, first, false, list)
	}
	return err
}

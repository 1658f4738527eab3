package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/internal/mail/address"
)

var (
	// ownSenders are the names from which the server itself writes, on the shared domain. No agent has one.
	ownSenders = []string{"bounce", "bounces", "mailer-daemon", "noreply"}

	// roleNames speak for the shared domain, and so are for the operator's own account alone.
	roleNames = []string{
		// RFC 2142.
		"abuse", "ftp", "hostmaster", "info", "marketing", "news", "noc", "postmaster", "sales", "security", "support", "usenet", "uucp", "webmaster", "www",
		// Certificate authorities write to these, or a reader would take them for the operator.
		"account", "accounts", "admin", "administrator", "billing", "do-not-reply", "help", "helpdesk", "invoice", "invoices", "legal", "operator",
		"payment", "payments", "postmeter", "privacy", "root", "system", "test",
	}

	// operatorNames must reach somebody on every domain whose mail comes here (RFC 5321 section 4.5.1, RFC 2142 section 2).
	operatorNames = []string{"abuse", "postmaster"}
)

// ReservedNames reads the names that the operator has typed, each with or without the shared domain.
func ReservedNames(typed []string, sharedDomain string) (names []string, err error) {
	for _, entry := range strings.Fields(strings.ToLower(address.Clean(strings.Join(typed, " ")))) {
		name := strings.TrimSuffix(strings.TrimSuffix(entry, "@"+sharedDomain), "@")
		if !slugPattern.MatchString(name) {
			return nil, fmt.Errorf("%q is not a name on the shared domain, which has 2 to 40 letters, digits and hyphens", entry)
		}
		names = append(names, name)
	}
	return names, nil
}

// isAmong ignores hyphens, so that no-reply is noreply.
func isAmong(local string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.ReplaceAll(name, "-", "") == strings.ReplaceAll(local, "-", "")
	})
}

// refuseReserved refuses an address on the shared domain that its account may not have.
func (s *Service) refuseReserved(ctx context.Context, a Agent) error {
	local, host := address.Split(a.Email)
	if host != s.SharedDomain || !isAmong(local, slices.Concat(ownSenders, roleNames, s.ReservedNames)) {
		return nil
	}
	operators, err := db.One(ctx, s.DB, db.Column[string], `SELECT `+operatorsAccount, s.OperatorAccount)
	if err == nil && (a.AccountID != operators || isAmong(local, ownSenders)) {
		return fault.InvalidSlug.New("%s is reserved on the shared domain; choose another name", local)
	}
	return err
}

// hasOperatorsName reports whether an address has one of the operator's names, and returns its domain.
func hasOperatorsName(email string) (host string, ok bool) {
	local, host := address.Split(address.Untagged(address.Key(email)))
	return host, slices.Contains(operatorNames, local)
}

// ReceivingFromOutside returns the agent that gets what another server brings for an address, or none. Since such mail has
// followed the domain's MX record, the operator's names count on customers' domains too.
func (s *Service) ReceivingFromOutside(ctx context.Context, to string) (Agent, error) {
	reached, err := s.Receiving(ctx, to)
	host, ok := hasOperatorsName(to)
	if err != nil || len(reached) > 0 || !ok {
		return reached[to], err
	}
	if served, err := s.Domains.Receives(ctx, host); err != nil || !served {
		return Agent{}, err
	}
	return s.OperatorsAgent(ctx)
}

// operatorsAccount is the id of the operator's own account, given the one that they have named as $1.
const operatorsAccount = `(SELECT COALESCE(NULLIF($1, ''), first_account_id) FROM installation)`

// OperatorsAgent returns the one that gets mail for abuse and postmaster: the oldest that stays in the operator's account. It may be zero.
func (s *Service) OperatorsAgent(ctx context.Context) (a Agent, err error) {
	err = s.DB.Query(ctx, func(row db.Row) error { return a.scan(row) },
		`SELECT `+columns+` FROM agents WHERE account_id = `+operatorsAccount+`
			AND deleted_at IS NULL AND expires_at IS NULL AND NOT connected AND NOT lapsed ORDER BY created_at, id LIMIT 1`, s.OperatorAccount)
	return a, err
}

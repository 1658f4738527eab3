package attention

import (
	"context"
	"fmt"

	"github.com/postmeter/postmeter/internal/core/outbound/contact"
	"github.com/postmeter/postmeter/internal/core/outbound/outbox"
	"github.com/postmeter/postmeter/internal/core/upkeep/restore"
	"github.com/postmeter/postmeter/internal/db"
)

func (s *Service) withheld(ctx context.Context) ([]Concern, error) {
	withheld, err := restore.Count(ctx, s.DB)
	if err != nil || !withheld.Any() {
		return nil, err
	}
	return []Concern{{
		Kind: Restore, Severity: Problem, Advice: restore.Advice,
		Summary: "The database was restored from a backup, and what was waiting then is withheld: " + withheld.String(),
	}}, nil
}

func (i inspection) withheldSends() ([]Concern, error) {
	return i.withheldOf(outbox.SelectWithheld, "send(s)",
		"They may have left before the restore. The operator resumes or cancels them, and you can delete one meanwhile")
}

func (i inspection) withheldFollowUps() ([]Concern, error) {
	return i.withheldOf(contact.SelectWithheld, "follow-up(s) with contacts",
		"They may have fired before the restore. The operator resumes or cancels them, and you can give one another time meanwhile")
}

// withheldOf tells of the account's rows among those that a query selects.
func (i inspection) withheldOf(query, what, advice string) ([]Concern, error) {
	count, err := db.One(i.ctx, i.DB, db.Column[int], `SELECT COUNT(*) FROM (`+query+`) AS found
		WHERE `+db.Unindexed("account_id")+` = $1`, i.owner.AccountID)
	if err != nil || count == 0 {
		return nil, err
	}
	return []Concern{{
		Kind: Restore, Severity: Problem, Advice: advice,
		Summary: fmt.Sprintf("%d %s wait for the operator, because the server was restored from a backup", count, what),
	}}, nil
}

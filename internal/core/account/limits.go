package account

import (
	"context"

	"github.com/postmeter/postmeter/internal/core/access"
	"github.com/postmeter/postmeter/internal/core/quota"
)

// Limits returns every cap in force on the owner's account.
func (s *Service) Limits(ctx context.Context, owner access.Owner) (quota.Limits, error) {
	account, err := get(ctx, s.DB, owner.AccountID)
	return account.Limits, err
}

package contact

import (
	"cmp"
	"strings"

	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/db"
)

// conditions collects the filters of a list that are given. In each, ? stands for its value.
type conditions struct {
	sql  string
	args db.Args
	err  error
}

func (c *conditions) add(condition string, value any) {
	c.sql += " AND " + strings.ReplaceAll(condition, "?", c.args.Add(value))
}

func (c *conditions) text(condition, value string) {
	if value != "" {
		c.add(condition, value)
	}
}

func (c *conditions) flag(condition string, value *bool) {
	if value != nil {
		c.add(condition, *value)
	}
}

func (c *conditions) time(condition, name, value string) {
	if strings.EqualFold(strings.TrimSpace(value), "now") {
		c.sql += " AND " + strings.ReplaceAll(condition, "?", `(SELECT now FROM clock)`)
	} else if value != "" {
		at, err := page.ParseTime(name, value)
		c.err = cmp.Or(c.err, err)
		c.add(condition, at.UnixMicro())
	}
}

// reader has a list take turns with other accounts' scans if it has a filter, which no index serves.
func (s *Service) reader(accountID string, where conditions) db.Querier {
	if where.sql == "" {
		return s.DB
	}
	return s.Scans.Scanner(s.DB, accountID)
}

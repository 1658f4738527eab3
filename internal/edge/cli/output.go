package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

const maxCellChars = 60

// sheet buffers human-readable output. It replaces control characters in everything added to it,
// because mail can contain terminal escape sequences.
type sheet struct {
	text    bytes.Buffer
	columns tabwriter.Writer
}

// row adds cells that line up with those of the rows around it.
func (p *sheet) row(cells ...string) {
	plain := each.Map(cells, func(cell string) string { return cmp.Or(plainLine(cell), "-") })
	_, _ = io.WriteString(&p.columns, strings.Join(plain, "\t")+"\n") // it writes to memory
}

// field adds a named value, unless that is empty.
func (p *sheet) field(name, value string) {
	if value != "" {
		p.row(name+":", value)
	}
}

// line adds text that is not part of a table.
func (p *sheet) line(format string, args ...any) {
	_ = p.columns.Flush() // it writes to memory
	p.text.WriteString(plainText(fmt.Sprintf(format, args...)) + "\n")
}

// print writes a response as JSON under --json, and otherwise as draw formats it.
func (s *session) print(answer any, draw func(*sheet)) error {
	if s.json {
		return writeJSON(s.out, answer)
	}
	var p sheet
	p.columns.Init(&p.text, 0, 0, 2, ' ', 0)
	draw(&p)
	_ = p.columns.Flush() // it writes to memory
	_, err := p.text.WriteTo(s.out)
	return err
}

// fetch makes a call, and returns its answer both decoded and as the server wrote it. The latter is what --json
// prints, so that fields unknown to this version are kept.
func fetch[T any](ctx context.Context, s *session, request call.Call[T]) (value T, answer json.RawMessage, err error) {
	if answer, err = s.api.Do(ctx, request.Request); err == nil {
		value, err = client.Decode[T](answer)
	}
	return value, answer, err
}

// showAndGet makes a call, prints the response and returns it.
func showAndGet[T any](ctx context.Context, s *session, request call.Call[T], draw func(*sheet, T)) (T, error) {
	value, answer, err := fetch(ctx, s, request)
	if err != nil {
		return value, err
	}
	return value, s.print(answer, func(p *sheet) { draw(p, value) })
}

func show[T any](ctx context.Context, s *session, request call.Call[T], draw func(*sheet, T)) error {
	_, err := showAndGet(ctx, s, request, draw)
	return err
}

// showConfirmation makes a call and prints a fixed message in place of the response, except under
// --json.
func showConfirmation[T any](ctx context.Context, s *session, request call.Call[T], format string, args ...any) error {
	return show(ctx, s, request, func(p *sheet, _ T) { p.line(format, args...) })
}

// showList prints every page of a list as one table.
func showList[T any](ctx context.Context, s *session, list call.Call[page.Page[T]], heading []string, row func(T) []string) error {
	return showFirst(ctx, s, 0, list, heading, row)
}

// showFirst is showList with a limit, unless that is zero. Under --json it prints the last page, with the items of all.
func showFirst[T any](ctx context.Context, s *session, limit int, list call.Call[page.Page[T]], heading []string, row func(T) []string) error {
	fields := map[string]json.RawMessage{}
	rows, items, cursor := [][]string{heading}, []json.RawMessage{}, new("")
	for cursor != nil && (limit <= 0 || len(items) < limit) {
		next, answer, err := fetch(ctx, s, list.Page(*cursor, min(limit-len(items), page.MaxLimit)))
		if err != nil {
			return err
		}
		var raw page.Page[json.RawMessage]
		if err := cmp.Or(json.Unmarshal(answer, &raw), json.Unmarshal(answer, &fields)); err != nil {
			return err
		}
		rows, items, cursor = append(rows, each.Map(next.Items, row)...), append(items, raw.Items...), next.NextCursor
	}
	fields["items"], _ = client.Encode(items) // they were just decoded, so they are valid
	return s.print(fields, func(p *sheet) {
		for _, row := range rows {
			p.row(row...)
		}
		if cursor != nil {
			p.line("There are more; raise --limit to see them.")
		}
	})
}

// fetchAll returns a whole list, for a command that does not print it as it is.
func fetchAll[T any](ctx context.Context, s *session, list call.Call[page.Page[T]]) ([]T, error) {
	return page.All(func(next page.Request) (page.Page[T], error) { return list.Page(next.Cursor, 0).Do(ctx, s.api) })
}

func truncateCell(text string) string {
	if runes := []rune(text); len(runes) > maxCellChars {
		return string(runes[:maxCellChars-1]) + "…"
	}
	return text
}

func formatTime(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func capText(limit *int64) string {
	if limit == nil || *limit == ledger.Unlimited {
		return unlimited
	}
	return number(*limit)
}

func yesNo(yes bool) string { return cmp.Or(when(yes, "yes"), "no") }

package console

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/edge/plain"
	"github.com/postmeter/postmeter/internal/mail/extract"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"bytes":    func(n any) string { return plain.Bytes(wholeNumber(n)) },
		"count":    func(n any) string { return plain.Count(wholeNumber(n)) },
		"plural":   func(n any, noun string) string { return plain.Plural(wholeNumber(n), noun) },
		"sum":      func(a, b int64) int64 { return a + b },
		"join":     plain.Join[string],
		"lines":    func(items []string) string { return strings.Join(items, "\n") },
		"text":     plain.OrZero[string],
		"number":   plain.OrZero[int64],
		"digits":   digits,
		"percent":  percentage,
		"rate":     plain.Rate,
		"sentence": plain.Sentence,
		"status":   badgeOf,
		"utc":      func(at time.Time) string { return at.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"iso":      func(at time.Time) string { return at.UTC().Format(time.RFC3339) },

		"day":      func(at time.Time) string { return at.UTC().Format("2 Jan 2006") },
		"lastDay":  func(end time.Time) string { return end.UTC().AddDate(0, 0, -1).Format("2 Jan 2006") },
		"shorten":  shorten,
		"linkify":  linkify,
		"fileName": fileName,
		"typed":    plain.Join[send.Mailbox],
		"named":    namedMailboxes,
		"words":    spaced.Replace,

		"headline": headline, "subjectOf": subjectOf, "differences": readableDifferences,

		"authorOf":    authorOf,
		"segment":     url.PathEscape,
		"mailboxPath": mailboxPath,
		"mayHaveText": extract.MayHaveText,
	}
}

func wholeNumber(n any) int64 { return reflect.ValueOf(n).Int() }

// digits writes a number for a field, which is empty for nil.
func digits(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}

// percentage writes a share for a field, which is empty for nil.
func percentage(share *float64) string {
	if share == nil {
		return ""
	}
	return fmt.Sprint(*share) + "%"
}

// shorten cuts text to a number of characters, and says so.
func shorten(text string, runes int) string {
	if cut := fmt.Sprintf("%.*s", runes, text); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}

// badge is a status in words, with a tone for the stylesheet.
type badge struct{ Label, Tone string }

// badgeOf takes a message's state, or the status of anything else.
func badgeOf(value any) badge {
	if state, ok := value.(message.State); ok {
		return badge{string(state), string(state.Outlook())}
	}
	status := fmt.Sprint(value)
	switch status {
	case "delivered", "pass", "verified", "enabled", "active":
		return badge{status, "good"}
	case "failed", "fail", "permerror", "suspended", "deleted", "failing":
		return badge{status, "bad"}
	case "softfail", "temperror", "missing", "flagged", "unverified", "disabled", "paused", "unreachable", "retrying":
		return badge{status, "warn"}
	case "login_failed":
		return badge{"login failed", "bad"}
	}
	return badge{strings.ReplaceAll(status, "_", " "), ""}
}

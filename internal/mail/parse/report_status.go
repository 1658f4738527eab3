package parse

import (
	"bytes"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

var (
	statusCode = regexp.MustCompile(`^[245]\.\d{1,3}\.\d{1,3}\b`) // RFC 3463 section 2
	// escapedCharacter is how a 7-bit report writes an international address (RFC 6533 section 3).
	escapedCharacter = regexp.MustCompile(`\\x\{[0-9A-Fa-f]{2,6}\}`)
)

// readDeliveryStatus reads a group of fields for each recipient (RFC 3464 section 2.1).
func readDeliveryStatus(data []byte) (recipients []ReportedRecipient) {
	for group := range fieldGroups(data) {
		h, _ := readHeader(group)
		recipient := ReportedRecipient{
			Final:    reportedAddress(h.get("final-recipient")),
			Original: reportedAddress(h.get("original-recipient")),
		}
		if !h.has("final-recipient") && !h.has("original-recipient") {
			continue
		}
		recipient.Status = statusCode.FindString(h.keyword("status"))
		recipient.Action = actionOf(h.keyword("action"), recipient.Status)
		_, diagnostic := cutType(headerText(h.get("diagnostic-code"), ""))
		recipient.Diagnostic = diagnosticLine(diagnostic)
		if recipients = append(recipients, recipient); len(recipients) == MaxReportedRecipients {
			break
		}
	}
	return recipients
}

// actionOf understands the actions that servers make up, and lets the status stand in for a missing one.
func actionOf(declared, status string) Action {
	switch declared {
	case "failed", "failure", "expired", "rejected", "bounced":
		return Failed
	case "delayed", "deferred":
		return Delayed
	case "delivered":
		return Delivered
	case "relayed", "expanded":
		return Relayed
	}
	class, _, _ := strings.Cut(status, ".")
	return map[string]Action{"2": Relayed, "4": Delayed, "5": Failed}[class]
}

func diagnosticLine(text string) string {
	return oneLine(lex.Squeeze(text), MaxDiagnosticBytes)
}

// fieldGroups splits at blank lines, and before a repeated field in case the blank line is missing.
func fieldGroups(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		seen := map[string]bool{}
		start, position := 0, 0
		for line := range bytes.Lines(data) {
			name, _ := fieldName(line)
			lower := appendLower(nil, name)
			blank := len(bytes.TrimSpace(line)) == 0
			if blank || seen[string(lower)] {
				if !yield(data[start:position]) {
					return
				}
				clear(seen)
				start = position
				if blank {
					start += len(line)
				}
			}
			if isUsedField(lower) && string(lower) != "diagnostic-code" {
				seen[string(lower)] = true
			}
			position += len(line)
		}
		yield(data[start:])
	}
}

// cutType separates the type from a value such as "rfc822; a@example.com".
func cutType(field string) (kind, value string) {
	kind, value, ok := strings.Cut(field, ";")
	if kind = strings.TrimSpace(kind); !ok || !isToken(kind) {
		return "", field
	}
	return strings.ToLower(kind), value
}

func reportedAddress(field string) string {
	kind, value := cutType(headerText(field, ""))
	if kind == "utf-8" {
		value = escapedCharacter.ReplaceAllStringFunc(value, func(escape string) string {
			code, _ := strconv.ParseInt(escape[3:len(escape)-1], 16, 32) // the pattern allows only digits
			return string(rune(code))
		})
	}
	var list mailboxList
	if list.read(value); len(list.found) != 1 {
		return ""
	}
	return list.found[0].Address
}

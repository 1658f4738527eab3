package parse

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// MessageID returns what Read would give as Mail.MessageID, and reads only the header.
func MessageID(raw []byte) string {
	h, _ := readHeader(raw[headerStart(raw):])
	return h.id("message-id")
}

// ForwardPrefix matches the subject of a forward.
var ForwardPrefix = regexp.MustCompile(`(?i)^fwd? ?:`)

// Answers returns the ids of the messages that mail replies to. References does not count, since it
// lists the whole thread. Nor does a forward, which many mail programs give an In-Reply-To.
func (m *Mail) Answers() []string {
	if ForwardPrefix.MatchString(m.Subject) {
		return nil
	}
	return m.InReplyTo
}

// id returns the first message id of a field, or its first word if it has no angle brackets.
func (h header) id(name string) string {
	if !h.has(name) {
		return ""
	}
	for id := range angled(h.fields[name][0]) {
		return cleanID(id)
	}
	word, _, _ := strings.Cut(h.get(name), " ")
	return cleanID([]byte(word))
}

// ids returns the message ids in a field. If there are more than MaxReferences, it keeps the first,
// which identifies the thread, and the newest (RFC 5537 section 3.4.4).
func (h header) ids(name string) []string {
	var found [][]byte
	dropOldest := func() {
		if len(found) > MaxReferences {
			found = append(found[:1], found[len(found)-MaxReferences+1:]...)
		}
	}
	for _, value := range h.fields[name] {
		for id := range angled(value) {
			if found = append(found, id); len(found) == 2*MaxReferences {
				dropOldest()
			}
		}
	}
	if len(found) == 0 {
		for word := range strings.FieldsSeq(strings.ReplaceAll(h.get(name), ",", " ")) {
			if !strings.Contains(word, "@") {
				return nil // It is prose, in which a word with an @ is somebody's address.
			}
			found = append(found, []byte(word))
		}
	}
	dropOldest()
	var ids []string
	for _, raw := range found {
		if id := cleanID(raw); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// parents returns the ids in In-Reply-To. Its obsolete form (RFC 5322 section 4.5.4) is prose, such as "Message
// from Ann <ann@example.com> of Monday <1@example.com>". Taken for an id, that address would tie all replies to Ann together.
func (h header) parents(references []string) []string {
	ids := h.ids("in-reply-to")
	if len(ids) == 0 || strings.HasPrefix(h.get("in-reply-to"), "<") {
		return ids
	}
	last := ids[len(ids)-1:]
	if len(references) > 0 && !slices.Contains(references, last[0]) {
		return references[len(references)-1:]
	}
	return last
}

// angled yields what stands between each pair of angle brackets.
func angled(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for i, c := range value {
			switch {
			case c == '<':
				start = i + 1
			case c == '>' && start > 0:
				if i > start && !yield(value[start:i]) {
					return
				}
				start = 0
			}
		}
	}
}

// cleanID removes spaces, controls and angle brackets, which also repairs an id that was folded in
// the middle.
func cleanID(raw []byte) string {
	id := bytes.Map(func(r rune) rune {
		if isSpaceOrControl(r) || r == '<' || r == '>' {
			return -1
		}
		return r
	}, raw[:min(len(raw), MaxIDBytes)])
	return lex.Cut(string(id), MaxIDBytes)
}

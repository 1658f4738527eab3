package message

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/db"
)

const (
	maxLabelsPerChange  = 50
	maxLabelsPerMessage = 100
	// reservedLabelPrefix is reserved by the API that this one is compatible with.
	reservedLabelPrefix = "e2a:"
)

// labelsOf is SQL for the sorted labels of a row of messages. Most mail has none, and so needs no look.
const labelsOf = `CASE WHEN labelled THEN (SELECT CAST(json_agg(label) AS TEXT)
	FROM (SELECT label FROM message_labels WHERE message_labels.message_id = messages.id ORDER BY label) AS found) END`

// SetAsideLabel keeps a message from being claimed. Removing it puts the message back.
const SetAsideLabel = "claim:set-aside"

// IsSetAside is SQL for a row of messages that has that label.
var IsSetAside = hasLabel(`'` + SetAsideLabel + `'`)

// hasLabel is the condition that a row of messages has the label that an SQL expression gives.
func hasLabel(label string) string {
	return `(labelled AND ` + db.ExistsByIndex(`message_labels WHERE message_id = messages.id AND label = `+label) + `)`
}

// SetAsideOf returns the FROM and WHERE for the messages with that label in the inboxes of the agents whose ids meet a comparison.
func SetAsideOf(agents string) string {
	return `messages WHERE id = ANY(ARRAY(SELECT message_id FROM message_labels WHERE agent_id ` + agents + ` AND label = '` + SetAsideLabel + `'))
		AND ` + IsInInbox
}

// SetAside gives a locked message that label, even if it has as many as a caller may give.
func SetAside(tx *db.Tx, m *Message) {
	saveLabels(tx, m, slices.Compact(slices.Sorted(slices.Values(append(m.Labels, SetAsideLabel)))))
}

// saveLabels writes a locked message's box, and its new labels, which are sorted.
func saveLabels(tx *db.Tx, m *Message, labels []string) {
	for _, label := range m.Labels {
		if !slices.Contains(labels, label) {
			tx.Exec(`DELETE FROM message_labels WHERE agent_id = $1 AND label = $2 AND message_id = $3`, m.AgentID, label, m.ID)
		}
	}
	for _, label := range labels {
		if !slices.Contains(m.Labels, label) {
			tx.Exec(`INSERT INTO message_labels (agent_id, label, message_id) VALUES ($1, $2, $3)`, m.AgentID, label, m.ID)
		}
	}
	m.Labels = labels
	tx.Exec(`UPDATE messages SET labelled = $2, box = $3 WHERE id = $1`, m.ID, len(labels) > 0, m.Box)
	announce(tx, m)
}

var labelPattern = regexp.MustCompile(`^[a-z0-9:_-]{1,64}$`)

// NormaliseLabels returns labels in the form in which they are stored, or the first that cannot be one.
func NormaliseLabels(typed []string) (labels []string, invalid *string) {
	for _, label := range typed {
		normal := strings.ToLower(strings.TrimSpace(label))
		if !labelPattern.MatchString(normal) {
			return nil, &label
		}
		labels = append(labels, normal)
	}
	return labels, nil
}

func changedLabels(location string, typed []string) ([]string, error) {
	labels, invalid := NormaliseLabels(typed)
	switch {
	case len(typed) > maxLabelsPerChange:
		return nil, fault.Invalid(location, "one request can name %d labels", maxLabelsPerChange)
	case invalid != nil:
		return nil, fault.Invalid(location, "%.80q is not a label: use 1 to 64 letters, digits and : _ -", *invalid)
	case slices.ContainsFunc(labels, func(label string) bool { return strings.HasPrefix(label, reservedLabelPrefix) }):
		return nil, fault.Invalid(location, "labels that begin with %s are reserved", reservedLabelPrefix)
	}
	return labels, nil
}

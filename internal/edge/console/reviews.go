package console

import (
	"cmp"
	"slices"

	"github.com/postmeter/postmeter/internal/base/each"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/account"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/core/ledger/change"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/review"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/thread"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

func (s *server) routeReviews() {
	get(s, "/reviews", s.reviews)
	post(s, "/reviews", s.reviews, s.decideSelected)
	get(s, "/reviews/decided", s.decided)
	get(s, "/reviews/{id}", s.review)
	routeContent(s, "/reviews/{id}", s.inspect, func(v *visit, reviewer access.Reviewer, index int) (*content.File, error) {
		return s.Reviews.OpenAttachment(v.ctx(), reviewer, v.path("id"), index)
	})
	post(s, "/reviews/{id}/approve", s.review, func(v *visit, reviewer access.Reviewer) (outcome, error) {
		return s.approve(v, reviewer, send.Edits{})
	})
	postMail(s, "/reviews/{id}/edit", s.review, func(v *visit, reviewer access.Reviewer) (outcome, error) {
		held, err := s.inspect(v, reviewer)
		if err != nil {
			return outcome{}, err
		}
		return s.approve(v, reviewer, v.form.edits(held))
	})
	post(s, "/reviews/{id}/reject", s.review, func(v *visit, reviewer access.Reviewer) (outcome, error) {
		if err := s.reject(v, reviewer, v.path("id")); err != nil {
			return outcome{}, err
		}
		result := s.moveOn(v, reviewer, "Rejected")
		if v.form.text("handler") == string(message.ByPerson) {
			result.Notice.Text += " Its thread is now under " + map[bool]string{true: "Unassigned.", false: "Mine."}[reviewer.Actor().Self() == ""]
		}
		return result, nil
	})
}

func (v *visit) reviewFilter() review.Filter {
	return review.Filter{AgentPart: v.query("agent"), Direction: v.query("direction")}
}

type reviewsData struct {
	page.Page[review.Review]
	Contact account.Contact
	// Agents are those with mail on this page, to filter by.
	Agents []string
	// Paused counts the holds of agents that are in the trash.
	Paused int64
}

func (s *server) reviews(v *visit, reviewer access.Reviewer) (screen, error) {
	held, err := s.Reviews.List(v.ctx(), reviewer, v.reviewFilter(), v.paging())
	contact, contactErr := s.Accounts.Contact(v.ctx(), reviewer)
	paused, pausedErr := s.Reviews.Paused(v.ctx(), reviewer)
	data := reviewsData{Page: held, Contact: contact, Paused: paused}
	data.Agents = each.Map(held.Items, func(r review.Review) string { return r.AgentEmail })
	data.Agents = slices.Compact(slices.Sorted(slices.Values(data.Agents)))
	return screen{"reviews", "Review", data}, cmp.Or(err, contactErr, pausedErr)
}

// decision is a past one. Review is zero if its message has been purged, or its agent is in the trash.
type decision struct {
	change.Change
	Review review.Review
	// TrashedAgent is its agent's address, if that is in the trash.
	TrashedAgent string
}

// Verb says what was decided.
func (d decision) Verb() string {
	if d.Action == change.ReviewApproved {
		return "Approved"
	}
	return "Rejected"
}

func (s *server) decided(v *visit, reviewer access.Reviewer) (screen, error) {
	changes, err := s.Changes.ListDecisions(v.ctx(), reviewer, "", v.paging())
	if err != nil {
		return screen{}, err
	}
	ids := each.Map(changes.Items, func(c change.Change) string { return c.Subject })
	reviews, err := s.Reviews.Summaries(v.ctx(), reviewer, ids, false)
	trashed, trashedErr := s.Reviews.Summaries(v.ctx(), reviewer, ids, true)
	decisions := page.Map(changes, func(c change.Change) decision { return decision{c, reviews[c.Subject], trashed[c.Subject].AgentEmail} })
	return screen{"decided", "Review", decisions}, cmp.Or(err, trashedErr)
}

func (s *server) inspect(v *visit, reviewer access.Reviewer) (message.Opened, error) {
	return s.Reviews.Inspect(v.ctx(), reviewer, v.path("id"))
}

type reviewData struct {
	Letter letter
	// NextID is the hold that follows in the queue, if any does.
	NextID string
	// PassesUnseen is true if it will be approved should nobody decide in time.
	PassesUnseen bool
	// Decision is nil while it is held, and for one that is older than the log of changes.
	Decision *decision
	// Folded and Earlier are the messages of its thread before it, and Later those after it, oldest first.
	Folded, Earlier, Later []thread.ThreadMessage
	// Shortfall says why it cannot be approved just now, or is empty.
	Shortfall string
	review.Stakes
}

func (s *server) review(v *visit, reviewer access.Reviewer) (screen, error) {
	held, err := s.inspect(v, reviewer)
	if err != nil {
		return screen{}, err
	}
	data := reviewData{Letter: letter{held, "/reviews/" + held.ID, v.keep()}}
	var nextErr, expiryErr error
	data.NextID, nextErr = s.Reviews.Next(v.ctx(), reviewer, v.reviewFilter(), review.Review{MessageSummary: held.MessageSummary})
	data.PassesUnseen, expiryErr = s.Reviews.PassesUnseen(v.ctx(), reviewer, held.ID)
	var shortfallErr, stakesErr error
	data.Shortfall, shortfallErr = s.Reviews.Shortfall(v.ctx(), reviewer, held)
	data.Stakes, stakesErr = s.Reviews.StakesOf(v.ctx(), reviewer, held.ID)
	around, err := s.Reviews.SurroundingsOf(v.ctx(), reviewer, held.ID)
	if err = cmp.Or(nextErr, expiryErr, shortfallErr, stakesErr, err); err != nil {
		return screen{}, err
	}
	fold := max(0, len(around.Thread)-alwaysShown)
	data.Folded, data.Earlier, data.Later = around.Thread[:fold], around.Thread[fold:], around.Later
	decisions, err := s.Changes.ListDecisions(v.ctx(), reviewer, held.ID, page.Request{Limit: 1})
	for _, c := range decisions.Items {
		data.Decision = &decision{Change: c}
	}
	return screen{"review", cmp.Or(held.Subject, "(no subject)"), data}, err
}

func (s *server) approve(v *visit, reviewer access.Reviewer, edits send.Edits) (outcome, error) {
	if err := checkBounds(edits); err != nil {
		return outcome{}, err
	}
	if _, err := s.Reviews.Approve(v.ctx(), reviewer, v.path("id"), edits, idempotency.Key{}); err != nil {
		return outcome{}, err
	}
	return s.moveOn(v, reviewer, "Approved"), nil
}

func (s *server) reject(v *visit, reviewer access.Reviewer, reviewID string) error {
	request := review.RejectRequest{Reason: v.form.text("reason"), Handler: message.Handler(v.form.text("handler"))}
	err := checkBounds(request)
	if err == nil && v.form.ticked("selected") { // Of many, only the replies have anything to pass on.
		var stakes review.Stakes
		if stakes, err = s.Reviews.StakesOf(v.ctx(), reviewer, reviewID); !stakes.HasChoice() {
			request.Handler = ""
		}
	}
	if err == nil {
		_, err = s.Reviews.Reject(v.ctx(), reviewer, reviewID, request)
	}
	return err
}

// moveOn leads from a decision to the next hold. The decision stands even if that cannot be read.
func (s *server) moveOn(v *visit, reviewer access.Reviewer, verb string) outcome {
	result := goTo("/reviews"+v.keep(), verb+".")
	found, err := s.Reviews.Summaries(v.ctx(), reviewer, []string{v.path("id")}, false)
	if decided, ok := found[v.path("id")]; ok && err == nil {
		result.Notice = notice{verb + " “" + shorten(cmp.Or(decided.Subject, "(no subject)"), 80) + "”.", "info"}
		if decided.State != message.WasRejected {
			result.Notice = notice{result.Notice.Text + " " + decided.State.Sentence(), string(decided.State.Outlook())}
		}
		if next, _ := s.Reviews.Next(v.ctx(), reviewer, v.reviewFilter(), decided); next != "" {
			result.To = "/reviews/" + next + v.keep()
		}
	}
	return result
}

// bulkReport says of each selected hold whether it was decided.
type bulkReport struct {
	Verb         string
	Done, Stayed []reportLine
}

type reportLine struct{ ID, Subject, Why string }

// decideSelected goes from the oldest hold to the newest, and past any that is refused: a smaller one may still fit.
func (s *server) decideSelected(v *visit, reviewer access.Reviewer) (outcome, error) {
	ids := v.form.selected()
	if len(ids) == 0 || len(ids) > pageSize {
		return outcome{}, fault.InvalidRequest.New("select from 1 to %d messages first", pageSize)
	}
	held, err := s.Reviews.Summaries(v.ctx(), reviewer, ids, false)
	if err != nil {
		return outcome{}, err
	}
	report := &bulkReport{Verb: "rejected"}
	decide := func(id string) error { return s.reject(v, reviewer, id) }
	switch v.form.text("decision") {
	case "approve":
		report.Verb, decide = "approved", func(id string) error {
			_, err := s.Reviews.Approve(v.ctx(), reviewer, id, send.Edits{}, idempotency.Key{})
			return err
		}
	case "reject":
	default:
		return outcome{}, fault.InvalidRequest.New("choose whether to approve or reject")
	}
	for _, id := range ids {
		line := reportLine{ID: held[id].ID, Subject: cmp.Or(held[id].Subject, "(no subject)")}
		if err := decide(id); err != nil {
			line.Why = plain.Explain(s.classify(v, err)).Text
			report.Stayed = append(report.Stayed, line)
		} else {
			report.Done = append(report.Done, line)
		}
	}
	return outcome{To: "/reviews" + v.keep(), Report: report}, nil
}

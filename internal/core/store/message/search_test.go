package message_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/postmeter/postmeter/internal/base/background"
	"github.com/postmeter/postmeter/internal/base/fair"
	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/base/page"
	"github.com/postmeter/postmeter/internal/core/accounts/agent"
	"github.com/postmeter/postmeter/internal/core/inbound"
	"github.com/postmeter/postmeter/internal/core/inbound/claim"
	"github.com/postmeter/postmeter/internal/core/ledger/idempotency"
	"github.com/postmeter/postmeter/internal/core/outbound/draft"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/core/store/content"
	"github.com/postmeter/postmeter/internal/core/store/message"
	"github.com/postmeter/postmeter/internal/core/store/query"
	"github.com/postmeter/postmeter/internal/core/store/search"
	"github.com/postmeter/postmeter/internal/mail/extract"
	"github.com/postmeter/postmeter/internal/mail/parse"
	"github.com/postmeter/postmeter/internal/mail/words"
	"github.com/postmeter/postmeter/test/coretest"
	"github.com/postmeter/postmeter/test/dbtest"
)

var (
	mailPattern = flag.String("search.mail", "", "a folder of messages, or a pattern of their files, for the model to use in place of invented ones")
	queryCount  = flag.Int("search.queries", 60, "how many queries the model makes in each of its three stages")
	modelSeed   = flag.Uint64("search.seed", 1, "the seed of the model's mail and queries")
)

const neighbour = "other@agents.test"

// office is a world in which attachments can be read, and the model of its mail.
type office struct {
	*coretest.World
	t       *testing.T
	random  *rand.Rand
	letters []*letter
	// matched counts the queries that matched some mail, but not all.
	matched int
}

func eachOffice(t *testing.T, test func(*testing.T, *office)) {
	coretest.Each(t, func(t *testing.T, w *coretest.World) {
		extractor := extract.New()
		defer extractor.Close()
		w.Messages.Texts = &content.Texts{Extractor: extractor, Workers: fair.NewQueue(2, 2), Log: w.Messages.Log}
		_, err := w.Agents.Create(t.Context(), w.Owner, agent.CreateAgentRequest{Email: new(neighbour)}, idempotency.Key{})
		dbtest.Check(t, err)
		test(t, &office{World: w, t: t, random: rand.New(rand.NewPCG(*modelSeed, 0))})
	})
}

func (o *office) deliver(to, raw string) error {
	var transaction inbound.Transaction
	if err := o.Inbound.AddRecipient(o.t.Context(), &transaction, to); err != nil {
		return err
	}
	return o.Inbound.Receive(o.t.Context(), transaction, []byte(raw))
}

func (o *office) finish(step background.Step) {
	_, err := background.Each(step)(o.t.Context())
	dbtest.Check(o.t, err)
}

func (o *office) readFiles() {
	dbtest.Advance(o.t, o.DB, 365*24*time.Hour) // They are due from when they came, and the clock may have gone back since.
	o.finish((&message.FileReader{Service: o.Messages}).Step)
}

// meanwhile repeats some steps until the function that it returns is called.
func (o *office) meanwhile(steps ...background.Step) (stop func()) {
	ctx, cancel := context.WithCancel(o.t.Context())
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(func() {
			for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-ticks {
				if _, err := step(o.t.Context()); err != nil {
					o.t.Error(err)
				}
			}
		})
	}
	return func() { cancel(); running.Wait() }
}

// upgrade leaves the index as an upgrade does.
func (o *office) upgrade() {
	for _, table := range []string{"search_tail", "search_segments", "search_pages", "search_messages", "search_files"} {
		dbtest.Exec(o.t, o.DB, `DELETE FROM `+table)
	}
	dbtest.Exec(o.t, o.DB, `INSERT INTO search_backlog (message_id, agent_id, created_at) SELECT id, agent_id, created_at FROM messages`)
}

func (o *office) mail() (all []string) {
	for number := 0; *mailPattern == "" && number < 700; number++ {
		all = append(all, string(invent(o.random, number)))
	}
	if *mailPattern == "" {
		return all
	}
	pattern := *mailPattern
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		pattern = filepath.Join(pattern, "*")
	}
	names, err := filepath.Glob(pattern)
	dbtest.Check(o.t, err)
	for _, name := range names {
		raw, err := os.ReadFile(name)
		dbtest.Check(o.t, err)
		text := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(raw))
		if strings.HasPrefix(text, "From ") { // the line that begins a message in an mbox
			_, text, _ = strings.Cut(text, "\r\n")
		}
		all = append(all, text)
	}
	return all
}

// receive stores mail in bursts, between which the clock jumps either way. So times repeat, and follow no order.
func (o *office) receive(mail []string) {
	for burst := range slices.Chunk(mail, 35) {
		dbtest.Advance(o.t, o.DB, time.Duration(o.random.IntN(100)-45)*time.Hour)
		dbtest.Check(o.t, cmp.Or(dbtest.Together(len(burst), func(i int) error {
			if i%7 == 0 {
				return o.deliver(neighbour, burst[i])
			}
			return o.deliver(coretest.Agent, burst[i])
		})...))
	}
}

// learn reads every message into the model, without a search.
func (o *office) learn() {
	known := map[string]*letter{}
	for _, l := range o.letters {
		known[l.ID] = l
	}
	stored, err := message.Select(o.t.Context(), o.DB, `TRUE ORDER BY digest, message_key, id`)
	dbtest.Check(o.t, err)
	o.letters = nil
	for _, m := range stored {
		l := known[m.ID]
		if l == nil {
			c, err := o.Messages.Contents.Read(o.t.Context(), m.ID)
			dbtest.Check(o.t, err)
			mail := parse.Read(c.Raw)
			dbtest.Check(o.t, o.Messages.Texts.Fill(o.t.Context(), m.AccountID, mail))
			l = &letter{agent: m.AgentEmail, text: words.Text{Subject: mail.Subject, Body: mail.Text, From: mail.From, To: mail.To, Cc: mail.Cc, ReplyTo: mail.ReplyTo}}
			for _, a := range mail.Attachments {
				l.text.Filenames, l.text.Files = append(l.text.Filenames, a.Filename), append(l.text.Files, a.Extracted.Text)
			}
			l.read()
		}
		l.MessageSummary = m.Summary()
		l.HeaderFrom = new(m.HeaderFrom)
		o.letters = append(o.letters, l)
	}
}

// file reads most mail, and labels, moves, trashes and purges some.
func (o *office) file() {
	ctx, caller := o.t.Context(), o.Owner.Caller
	for _, change := range []struct {
		percent int
		message.UpdateMessageRequest
	}{
		{96, message.UpdateMessageRequest{ReadStatus: message.Read}},
		{3, message.UpdateMessageRequest{AddLabels: []string{"red"}}},
		{40, message.UpdateMessageRequest{AddLabels: []string{"blue"}}},
		{10, message.UpdateMessageRequest{Starred: new(true)}},
		{20, message.UpdateMessageRequest{Folder: new("archive")}},
		{5, message.UpdateMessageRequest{Folder: new("junk")}},
	} {
		chosen := map[string][]string{}
		for _, l := range o.letters {
			if o.random.IntN(100) < change.percent {
				chosen[l.agent] = append(chosen[l.agent], l.ID)
			}
		}
		for email, all := range chosen {
			for ids := range slices.Chunk(all, message.MaxUpdated) {
				_, err := o.Messages.Update(ctx, caller, email, ids, change.UpdateMessageRequest)
				dbtest.Check(o.t, err)
			}
		}
	}
	for i, place := range o.random.Perm(len(o.letters))[:40] {
		ref := message.Ref{Email: o.letters[place].agent, ID: o.letters[place].ID}
		dbtest.Check(o.t, o.Trash.TrashMessage(ctx, caller, ref))
		if i%2 == 0 {
			dbtest.Check(o.t, o.Trash.PurgeMessage(ctx, o.Owner, ref))
		}
	}
}

// question is a list that the model makes up.
type question struct {
	message.Filter
	// of is "agent", "account" or "threads".
	of    string
	holds func(*letter) bool
}

func (o *office) ask() question {
	a := &asker{Rand: o.random, letters: o.letters}
	q, _, admitsJunk := a.tree(a.IntN(4), true, a.term)
	filter := condition{holds: func(*letter) bool { return true }}
	if a.IntN(5) == 0 {
		filter, _, _ = a.tree(2, true, a.comparison)
	}
	asked := question{of: pick(a.Rand, "agent", "agent", "account", "threads")}
	asked.Query, asked.Expression, asked.Sort = q.text, filter.text, pick(a.Rand, "desc", "desc", "asc", "relevance")
	asked.ReadStatus, asked.Deleted = pick(a.Rand, "all", "all", "all", "unread"), asked.of != "threads" && a.IntN(12) == 0
	asked.holds = func(l *letter) bool {
		isListed := (l.DeletedAt != nil) == asked.Deleted && (l.Folder != "junk" || admitsJunk(l) || asked.Deleted)
		isOwn := l.agent == coretest.Agent || asked.of == "account"
		return isListed && isOwn && (asked.ReadStatus == "all" || l.ReadStatus == "unread") && q.holds(l) && filter.holds(l)
	}
	return asked
}

// expect returns the ids that a question must list, in order.
func (o *office) expect(asked question) (ids []string) {
	found := slices.DeleteFunc(slices.Clone(o.letters), func(l *letter) bool { return !asked.holds(l) })
	scores := map[*letter]int{}
	if asked.Sort == "relevance" {
		tree, err := query.Parse(asked.Query, "")
		dbtest.Check(o.t, err)
		for _, l := range found {
			document := l.text.Document()
			for i, phrase := range tree.Phrases {
				if tree.Sought()&(1<<i) != 0 {
					scores[l] += document.Find(phrase).Score()
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *letter) int {
		return cmp.Or(scores[b]-scores[a], b.CreatedAt.Compare(a.CreatedAt), strings.Compare(b.ID, a.ID))
	})
	threads := map[string]bool{}
	for _, l := range found {
		if asked.of != "threads" || !threads[l.ThreadID] {
			ids, threads[l.ThreadID] = append(ids, l.ID), true
		}
	}
	if asked.Sort == "asc" {
		slices.Reverse(ids)
	}
	return ids
}

func (o *office) list(asked question, request page.Request) (page.Page[string], error) {
	ctx := o.t.Context()
	switch asked.of {
	case "account":
		found, err := o.Messages.ListOfAccount(ctx, o.Owner, asked.Filter, request)
		return page.Map(found, func(m message.AccountMessage) string { return m.ID }), err
	case "threads":
		a, err := o.Agents.Get(ctx, o.Owner.Caller, coretest.Agent)
		dbtest.Check(o.t, err)
		found, err := o.Messages.LatestOfThreads(ctx, a, asked.Filter, request)
		return page.Map(found, func(m *message.Message) string { return m.ID }), err
	}
	found, err := o.Messages.List(ctx, o.Owner.Caller, coretest.Agent, asked.Filter, request)
	return page.Map(found, func(m message.MessageSummary) string { return m.ID }), err
}

// compare reads a few pages of a question's list, or with real mail all of them.
func (o *office) compare(asked question) {
	want, limit, pages := o.expect(asked), pick(o.random, 1, 7, 30, 100), 3
	if *mailPattern != "" && limit == 100 {
		pages = len(want)/limit + 1
	}
	if len(want) > 0 && len(want) < len(o.letters)/2 {
		o.matched++
	}
	cursor := new("")
	for number := 0; number < pages && cursor != nil; number++ {
		listed, err := o.list(asked, page.Request{Limit: limit, Cursor: *cursor})
		what := fmt.Sprintf("seed %d, page %d of the %s with %+v", *modelSeed, number, asked.of, asked.Filter)
		dbtest.Want(o.t, what, err, nil)
		dbtest.Want(o.t, what, fmt.Sprint(listed.Items), fmt.Sprint(want[:min(len(want), limit)]))
		want, cursor = want[len(listed.Items):], listed.NextCursor
		dbtest.Want(o.t, "whether more follows "+what, cursor != nil, len(want) > 0)
	}
}

// compareSnippet checks that each match of a word shows that word.
func (o *office) compareSnippet() {
	word := (&asker{Rand: o.random, letters: o.letters}).excerpt("body", 1)
	listed, err := o.Messages.List(o.t.Context(), o.Owner.Caller, coretest.Agent, message.Filter{Query: `"` + word[0] + `"`}, page.Request{Limit: 10})
	dbtest.Check(o.t, err)
	for _, m := range listed.Items {
		shown := &letter{text: words.Text{Body: m.Snippet}}
		if shown.read(); !shown.says("body", word, false) || len([]rune(m.Snippet)) > 170 {
			o.t.Fatalf("the snippet for %q is %q", word, m.Snippet)
		}
	}
}

func (o *office) compareMany() {
	for i := 0; i < *queryCount; i++ {
		if asked := o.ask(); max(len([]rune(asked.Query)), len([]rune(asked.Expression))) <= query.MaxLength {
			o.compare(asked)
		}
		if i%3 == 0 {
			o.compareSnippet()
		}
	}
}

func TestSearchesAgreeWithAModel(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		indexer := &search.Indexer{DB: o.DB}
		mail := o.mail()
		o.receive(mail[:len(mail)/2])
		dbtest.Exec(t, o.DB, `INSERT INTO search_due (agent_id) SELECT id FROM agents WHERE TRUE ON CONFLICT DO NOTHING`)
		o.finish(indexer.Step)
		o.receive(mail[len(mail)/2:])
		o.readFiles()
		o.learn()
		stop := o.meanwhile(indexer.Step)
		defer func() { stop() }()
		o.compareMany()

		o.file()
		o.learn()
		o.compareMany()
		o.compare(question{message.Filter{Query: "label:blue", Sort: "relevance"}, "account", func(l *letter) bool {
			return slices.Contains(l.Labels, "blue") && l.DeletedAt == nil && l.Folder != "junk"
		}})
		dbtest.Want(t, "whether there are segments", dbtest.Count(t, o.DB, `SELECT COUNT(*) FROM search_segments`) > 0, true)

		stop()
		o.upgrade()
		stop = o.meanwhile(indexer.Step, o.Messages.Reindex)
		o.compareMany()
		dbtest.Want(t, "whether a third of the queries chose among the mail", o.matched > *queryCount, true)
		t.Logf("%d messages; %d of %d queries matched some mail, but less than half", len(o.letters), o.matched, 3**queryCount)
	})
}

// subjects returns those of the first page of a list, or its error.
func (o *office) subjects(filter message.Filter) string {
	listed, err := o.Messages.List(o.t.Context(), o.Owner.Caller, coretest.Agent, filter, page.Request{})
	if err != nil {
		return fault.From(err).Message
	}
	return strings.Join(page.Map(listed, func(m message.MessageSummary) string { return m.Subject }).Items, "|")
}

func (o *office) write(from, subject, body string) {
	dbtest.Advance(o.t, o.DB, time.Second)
	dbtest.Check(o.t, o.deliver(coretest.Agent, "From: "+from+"\r\nSubject: "+subject+"\r\n\r\n"+body+"\r\n"))
}

func TestSearchesFindWhatPeopleMean(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		o.write("Ada Okafor <ada@example.test>", "Lease", "The invoice for the renewal is due at 10:30.")
		o.write("bo@example.test", "Re: DO NOT REPLY - band (live)", "An invoice, and a lease. See https://example.test/wiki/Band_(music)?a=1")
		o.write("cy@example.test", "Spam", strings.Repeat("filler ", 30_000)+"needle")
		junk := dbtest.Strings(t, o.DB, `SELECT id FROM messages WHERE subject = 'Spam'`)
		_, err := o.Messages.Update(t.Context(), o.Owner.Caller, coretest.Agent, junk, message.UpdateMessageRequest{Folder: new("junk")})
		dbtest.Check(t, err)
		_, err = o.Send()
		dbtest.Check(t, err)
		const band = "Re: DO NOT REPLY - band (live)"
		for q, want := range map[string]string{
			"renew": "Lease", `"renew"`: "", "renewa*": "Lease", "invoices -band": "Lease", "invoice NOT band": "Lease", "from:okafor": "Lease",
			`“renewal is due”`: "Lease", `"due is"`: "", "10:30": "Lease", band: band, "https://example.test/wiki/Band_(music)?a=1": band,
			"subject:(band OR lease) -from:bo": "Lease", "needle": "", "needle in:spam": "Spam", "in:anywhere needle": "Spam", "in:trash": "",
			"needle OR (in:junk absent)": "", "renew OR (in:junk needle)": "Spam|Lease", "renew | needle": "Lease", "-(-needle (-in:junk OR -absent))": "",
			"in:anywhere needle OR (in:junk absent)": "Spam", "text OR (in:sent absent)": "", "renew|(in:sent text)": "Hello|Lease",
			"text": "", "text in:sent": "Hello", "from:me": "Hello", "to:ann@example.test is:sent": "Hello", "in:sent is:unread": "",
			strings.Repeat("-(is:read ", 32) + "due" + strings.Repeat(")", 32): band + "|Lease",
			"a label:Not/One": "q, column 3: a label has 1 to 64 letters, digits and : _ -",
			"in:drafts":       "q, column 1: drafts are not messages; give q to the list of drafts",
			"a OR in:trash":   "q, column 6: the trash is searched apart from other mail, so in:trash cannot be one of several choices",
			" in:Taxes":       `q, column 2: there is no folder "Taxes"; the agent's include inbox, sent, archive, junk`,
		} {
			dbtest.Want(t, q, o.subjects(message.Filter{Query: q}), want)
		}
		dbtest.Want(t, "by date", o.subjects(message.Filter{Query: "lease"}), band+"|Lease")
		dbtest.Want(t, "by relevance", o.subjects(message.Filter{Query: "lease", Sort: "relevance"}), "Lease|"+band)
		dbtest.Want(t, "relevance alone", o.subjects(message.Filter{Sort: "relevance"}), "sort=relevance needs q")
		dbtest.Want(t, "a filter keeps the defaults", o.subjects(message.Filter{Expression: "from:example OR subject=hello"}), band+"|Lease")
		dbtest.Want(t, "a filter's wildcards", o.subjects(message.Filter{Expression: "subject:l_ase OR subject:re%band OR subject:l*se"}), "Lease")
		dbtest.Want(t, "seen", o.subjects(message.Filter{Direction: "all", Seen: new(true), Starred: new(false)}), "Hello")

		taken, err := o.Claims.Take(t.Context(), o.Owner.Caller, coretest.Agent, claim.ClaimRequest{Filter: claim.Filter{Query: "invoices -renew"}}, claim.Options{})
		dbtest.Check(t, err)
		dbtest.Want(t, "the claim", taken.Message.Subject, band)
	})
}

func TestASearchIndexesOnlyTheOlderMailThatItNeeds(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		o.write("ann@example.test", "Damaged", "A lease.")
		o.write("ann@example.test", "File\r\nContent-Disposition: attachment; filename=a.txt", "Renewals in Zanzibar")
		o.upgrade()
		dbtest.Exec(t, o.DB, `UPDATE contents SET first_chunk = $1 WHERE id IN (SELECT id FROM messages WHERE subject = 'Damaged')`, []byte("nonsense"))
		o.write("ann@example.test", "New", "A lease.")
		o.write("ann@example.test", "Newer", "A lease.")
		backlog := func() int { return dbtest.Count(t, o.DB, `SELECT COUNT(*) FROM search_backlog`) }

		listed, err := o.Messages.List(t.Context(), o.Owner.Caller, coretest.Agent, message.Filter{Query: "lease"}, page.Request{Limit: 1})
		dbtest.Check(t, err)
		dbtest.Want(t, "the first page, and the backlog after it", fmt.Sprint(listed.Items[0].Subject, backlog()), "Newer2")
		listed, err = o.Messages.List(t.Context(), o.Owner.Caller, coretest.Agent, message.Filter{Query: "renew zanzi*"}, page.Request{})
		dbtest.Check(t, err)
		dbtest.Want(t, "a file's snippet, and the backlog after it", fmt.Sprint(listed.Items[0].Snippet, backlog()), "Renewals in Zanzibar0")
		dbtest.Want(t, "mail that is damaged", o.subjects(message.Filter{Query: "lease"}), "Newer|New|Damaged")
		dbtest.Want(t, "mail to be read again", dbtest.Count(t, o.DB, `SELECT COUNT(*) FROM search_files`), 1)
	})
}

func TestDraftsAreSearchedInTheSameLanguage(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		drafts := &draft.Service{DB: o.DB, Ledger: o.Ledger, Sends: o.Sends}
		for _, fields := range []send.DraftFields{
			{Subject: "One", Text: "About the renewal.", To: []send.Mailbox{"Ada Okafor <ada@example.test>"}},
			{Subject: "Two", Common: send.Common{HTML: "<p>We <b>renewed</b> it.</p>"}},
			{Subject: "Three", Text: "Nothing."},
		} {
			dbtest.Advance(t, o.DB, time.Second)
			_, err := drafts.Create(t.Context(), o.Owner.Caller, coretest.Agent, fields, idempotency.Key{})
			dbtest.Check(t, err)
		}
		snippets := func(q string) (string, error) {
			found, err := page.All(func(request page.Request) (page.Page[draft.DraftSummary], error) {
				request.Limit = 1
				return drafts.List(t.Context(), o.Owner.Caller, coretest.Agent, q, request)
			})
			return strings.Join(page.Map(page.Page[draft.DraftSummary]{Items: found}, func(d draft.DraftSummary) string { return d.Snippet }).Items, "|"), err
		}
		for q, want := range map[string]string{
			"renew": "We renewed it.|About the renewal.", "to:okafor": "About the renewal.", "-renew after:2001-01-01": "Nothing.", "has:attachment": "",
		} {
			got, err := snippets(q)
			dbtest.Check(t, err)
			dbtest.Want(t, q, got, want)
		}
		_, err := snippets("renew is:unread")
		dbtest.Want(t, "a state", coretest.Code(err), "invalid_filter")
	})
}

package test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/postmeter/postmeter/internal/base/lease"
	"github.com/postmeter/postmeter/test/rig"
)

var (
	mailboxSeed  = flag.Uint64("mailbox.seed", 1, "the seed of the mailbox's model test")
	mailboxSteps = flag.Int("mailbox.steps", 120, "how many steps that test takes with each server and database")
)

// sharedMailbox is a mailbox that a person and an agent change at random.
type sharedMailbox struct {
	*rand.Rand
	g      *Gateway
	agent  rig.Agent
	person *rig.Person
	// paths are the mailbox's folders, and names what each is called here. A message shows in the first that has it.
	paths, names []string
	faults       []func()

	subjects []string
	// ids are those that messages were first seen with. wished is where the agent last put one that the person has never touched.
	ids, wished                  map[string]string
	touched, destroyed, restored map[string]bool
}

func TestAMailboxAndTheStoreAgreeAfterRandomChangesAndFaults(t *testing.T) {
	dovecot := func(plain bool, sent string) func(*sharedMailbox) J {
		return func(s *sharedMailbox) J {
			host := s.g.NewMailHostWith(plain)
			proxy := host.NewProxy(always(func(string) []string { return nil }))
			s.person, s.paths = host.Person(), []string{"INBOX", "Work", "Archive", "Junk", "Trash", sent}
			s.person.Create(s.paths[1:5]...)
			s.faults = []func(){
				func() { proxy.WhileAway(func() {}) },
				func() { host.WhileDown(func() { host.Owner.ForgetUIDs([]string{"", "Work", "Archive"}[s.IntN(3)]) }) },
			}
			return proxy.Login()
		}
	}
	for name, start := range map[string]func(*sharedMailbox) J{
		"Dovecot": dovecot(false, "Outgoing"), "without extensions": dovecot(true, "Sent Items"),
		"Gmail": func(s *sharedMailbox) J {
			standIn := rig.NewGmail(s.g.T)
			s.person, s.paths = standIn.Person(), []string{"INBOX", "Work", rig.GmailAll, rig.GmailSpam, rig.GmailTrash, rig.GmailSent}
			s.person.Create("Work")
			s.faults = []func(){standIn.DropConnections}
			return standIn.Login(rig.HostOwner)
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, inProcesses(withMailboxes), func(t *testing.T, g *Gateway) {
				t.Logf("seed %d", *mailboxSeed)
				s := &sharedMailbox{
					Rand: rand.New(rand.NewPCG(*mailboxSeed, 0)), g: g, names: []string{"inbox", "Work", "archive", "junk", "trash"},
					ids: map[string]string{}, wished: map[string]string{}, touched: map[string]bool{}, destroyed: map[string]bool{}, restored: map[string]bool{},
				}
				s.agent = connectMailbox(g.NewAccount(nil), rig.Plus(start(s), organizing))
				s.faults = append(s.faults, s.kill)
				for range *mailboxSteps {
					s.step()
				}
				var differences []string
				defer func() { t.Log(differences) }()
				rig.Eventually(t, "both sides agree", func() bool {
					differences = s.differences()
					return len(differences) == 0 && s.agent.Get(mailboxPath(s.agent)).Int("progress.pending_changes") == 0
				})
				wantEqual(t, "some wishes were checked", len(s.wished) > 0, true)
			})
		})
	}
	t.Parallel()
}

func (s *sharedMailbox) kill() {
	for _, server := range s.g.Servers {
		server.Kill()
	}
	s.g.Advance(lease.Term)
	s.g.StartAll()
}

func (s *sharedMailbox) step() {
	time.Sleep(time.Duration(s.IntN(80)) * time.Millisecond) // so that steps meet the worker in every state
	switch dice := s.IntN(100); {
	case len(s.subjects) < 8 || dice < 12 && len(s.subjects) < 90:
		subject := fmt.Sprint("Letter ", len(s.subjects))
		s.subjects = append(s.subjects, subject)
		s.person.Append(s.paths[s.IntN(5)/2], []string{friendly(subject), rig.Letter(subject, 0)}[s.IntN(2)], time.Now())
	case dice < 16:
		s.faults[s.IntN(len(s.faults))]()
		awaitHere(s.agent, s.canary(), J{"folder": "inbox"})
	case dice < 50:
		// Every third message is left to the agent.
		if i := s.IntN(len(s.subjects)); i%3 != 0 {
			s.personActs(s.subjects[i])
		}
	default:
		s.agentActs(s.subjects[s.IntN(len(s.subjects))])
	}
}

// canary is new mail, which shows that a fault has been got over.
func (s *sharedMailbox) canary() string {
	subject := s.g.Unique("Canary")
	s.person.Append("INBOX", friendly(subject), time.Now())
	return subject
}

func (s *sharedMailbox) personActs(subject string) {
	copies := s.person.All()[subject]
	if len(copies) == 0 {
		return
	}
	from := s.paths[s.rank(copies)]
	s.touched[subject] = true
	delete(s.wished, subject)
	switch dice, to := s.IntN(10), s.paths[s.IntN(5)]; {
	case dice < 4 && to != from:
		s.person.Move(subject, from, to)
	case dice == 4 && to != from && s.person.Where(subject) == from:
		s.person.Copy(subject, from, to)
	case dice == 5:
		s.destroyed[subject] = true
		s.person.Expunge(subject, from)
	default:
		s.person.Flag(subject, from, []imap.Flag{imap.FlagSeen, imap.FlagFlagged}[s.IntN(2)], s.IntN(2) == 0)
	}
}

func (s *sharedMailbox) agentActs(subject string) {
	found := mailHere(s.agent)[subject]
	if len(found) == 0 {
		return
	}
	id := found[0]["id"].(string)
	if s.ids[subject] == "" {
		s.ids[subject] = id
	}
	to, path := s.names[s.IntN(5)], s.agent.MessagePath(id)
	switch {
	case found[0]["folder"] == "trash":
		to, s.restored[subject] = s.agent.Post(path+"/restore", nil).Str("folder"), true
	case s.IntN(3) == 0:
		s.agent.Patch(path, J{[]string{"seen", "starred"}[s.IntN(2)]: s.IntN(2) == 0}).Want(200)
		return
	case to == "trash":
		s.agent.Delete(path).Want(200)
	default:
		moveTo(s.agent, id, to)
	}
	if !s.touched[subject] {
		s.wished[subject] = to
	}
}

func (s *sharedMailbox) rank(copies []rig.Stored) int {
	return slices.IndexFunc(s.paths, func(path string) bool {
		return slices.ContainsFunc(copies, func(m rig.Stored) bool { return m.Folder == path })
	})
}

func (s *sharedMailbox) differences() (found []string) {
	here, there := mailHere(s.agent), s.person.All()
	for _, subject := range s.subjects {
		copies, want := there[subject], J{"folder": "trash"}
		if s.restored[subject] {
			want = J{} // What the mailbox no longer has can be restored, and is then only here.
		}
		if len(copies) > 0 {
			rank := s.rank(copies)
			shown := copies[slices.IndexFunc(copies, func(m rig.Stored) bool { return m.Folder == s.paths[rank] })]
			want = J{"folder": s.names[rank], "seen": shown.Seen, "starred": shown.Starred}
			if len(copies) > 1 && s.touched[subject] && s.paths[2] != rig.GmailAll {
				want = J{"folder": s.names[rank]} // copies in one folder can differ in their flags
			}
		}
		if id := s.ids[subject]; id != "" {
			want["id"] = id
		}
		wish, isWished := s.wished[subject]
		switch mail := here[subject]; {
		case len(copies) == 0 && !s.destroyed[subject]:
			found = append(found, subject+" is lost there")
		case isWished && wish != want["folder"]:
			found = append(found, fmt.Sprint(subject, " is in ", want["folder"], " there, and the agent put it in ", wish))
		case len(mail) == 0 && s.ids[subject] == "" && (want["folder"] == "trash" || want["folder"] == "junk"): // before it was imported
		case len(mail) != 1:
			found = append(found, fmt.Sprint(subject, " is here ", len(mail), " times, and there in ", s.person.Where(subject)))
		default:
			for _, name := range slices.Sorted(maps.Keys(want)) {
				if mail[0][name] != want[name] {
					found = append(found, fmt.Sprint(subject, " has ", name, " ", mail[0][name], " here and ", want[name], " there"))
				}
			}
		}
	}
	return found
}

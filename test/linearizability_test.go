package test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/postmeter/postmeter/test/rig"
)

type ledgerCall struct {
	kind   string
	amount int
}

type ledgerAnswer struct{ status, figure int }

type ledgerState struct {
	unitCap, units int
	owned          [3]bool
	// folders and starred describe two messages. A folder is an index of filingFolders.
	folders [2]int
	starred [2]bool
}

var filingFolders = []string{"inbox", "archive", "Kept"}

// filing reads the amount of a call that files: which of the two messages it names, and where it puts them or whether it stars them.
func (call ledgerCall) filing() (messages []int, choice int) {
	return [][]int{{0}, {1}, {0, 1}}[call.amount%3], call.amount / 3
}

// filed returns a figure that tells every way in which the two messages can be filed from the others.
func (s ledgerState) filed() (figure int) {
	for i, folder := range s.folders {
		if figure = figure*10 + folder; s.starred[i] {
			figure += len(filingFolders)
		}
	}
	return figure
}

const domainCap = 2

// sequentialLedger is what the servers must look like to any number of concurrent callers.
func sequentialLedger(s ledgerState, call ledgerCall) (ledgerState, ledgerAnswer) {
	owned := len(slices.DeleteFunc(slices.Clone(s.owned[:]), func(is bool) bool { return !is }))
	switch {
	case call.kind == "send" && s.units+call.amount > s.unitCap:
		return s, ledgerAnswer{402, s.units}
	case call.kind == "send":
		s.units += call.amount
		return s, ledgerAnswer{status: 202}
	case call.kind == "cap":
		s.unitCap = call.amount
		return s, ledgerAnswer{status: 200}
	case call.kind == "read":
		return s, ledgerAnswer{200, s.units*10 + owned}
	case call.kind == "list":
		return s, ledgerAnswer{200, s.filed()}
	case call.kind == "move", call.kind == "star":
		messages, choice := call.filing()
		for _, i := range messages {
			if call.kind == "move" {
				s.folders[i] = choice
			} else {
				s.starred[i] = choice == 1
			}
		}
		return s, ledgerAnswer{status: 200}
	case call.kind == "claim" && !s.owned[call.amount] && owned >= domainCap:
		return s, ledgerAnswer{402, owned}
	case call.kind == "claim":
		s.owned[call.amount] = true
		return s, ledgerAnswer{status: 201}
	case !s.owned[call.amount]:
		return s, ledgerAnswer{status: 404}
	}
	s.owned[call.amount] = false
	return s, ledgerAnswer{status: 200}
}

func (call ledgerCall) perform(agent rig.Agent, letters []string) ledgerAnswer {
	names := []string{"a.test", "b.test", "c.test"}
	var r Response
	switch call.kind {
	case "send":
		r = agent.Send(rig.Note([]string{"a@outside.test", "b@outside.test", "c@outside.test"}[:call.amount]...))
	case "cap":
		r = agent.G.Admin.Patch("/admin/v1/accounts/"+agent.Account.ID, J{"limits": J{"max_messages_month": call.amount}})
	case "read":
		r = agent.Get("/v1/account")
	case "list":
		r = agent.List("folder=all&direction=inbound&sort=asc").Items(2)
		var listed ledgerState
		for i, item := range r.At("items").([]any) {
			listed.folders[i], listed.starred[i] = slices.Index(filingFolders, item.(J)["folder"].(string)), item.(J)["starred"].(bool)
		}
		return ledgerAnswer{r.Status, listed.filed()}
	case "move", "star":
		messages, choice := call.filing()
		change := map[string]J{"move": {"folder": filingFolders[choice]}, "star": {"starred": choice == 1}}[call.kind]
		r = agent.Patch(agent.Path+"/messages", rig.Plus(change, J{"ids": letters[messages[0] : messages[0]+len(messages)]}))
	case "claim":
		r = agent.Post("/v1/domains", J{"domain": names[call.amount]})
	default:
		r = agent.Delete("/v1/domains/" + names[call.amount] + "?confirm=DELETE")
	}
	return ledgerAnswer{r.Status, r.Int("error.details.current") + r.Int("usage.messages_month")*10 + r.Int("usage.domains")}
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	each(t, rig.Options{Processes: true}, func(t *testing.T, g *Gateway) {
		spec := porcupine.Model{
			Init: func() any { return ledgerState{unitCap: 10} },
			Step: func(state, call, answer any) (bool, any) {
				next, want := sequentialLedger(state.(ledgerState), call.(ledgerCall))
				return answer == want, next
			},
		}
		for seed := range uint64(4) {
			agent, start := g.NewAgent(J{"max_messages_month": 10, "max_domains": domainCap}), time.Now()
			letters := []string{agent.Receive(rig.Letter("One", 0)), agent.Receive(rig.Letter("Two", 0))}
			agent.Post(agent.Path+"/folders", J{"name": "Kept"}).Want(201)
			history := slices.Concat(rig.Together(6, func(client int) (calls []porcupine.Operation) {
				random := rand.New(rand.NewPCG(seed, uint64(client)))
				for step := range 30 {
					call := []ledgerCall{
						{"send", 1 + random.IntN(3)}, {"send", 1}, {"cap", 2*step + random.IntN(12)}, {"read", 0},
						{"claim", random.IntN(3)}, {"delete", random.IntN(3)},
						{"move", random.IntN(9)}, {"star", random.IntN(6)}, {"list", 0}, {"list", 0},
					}[random.IntN(10)]
					called := time.Since(start)
					answer := call.perform(agent, letters)
					calls = append(calls, porcupine.Operation{ClientId: client, Input: call, Call: int64(called), Output: answer, Return: int64(time.Since(start))})
				}
				return calls
			})...)
			if !porcupine.CheckOperations(spec, history) {
				t.Fatalf("no order of these calls explains their answers (seed %d): %+v", seed, history)
			}
		}
	})
}

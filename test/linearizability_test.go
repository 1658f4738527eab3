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

func (call ledgerCall) perform(agent rig.Agent) ledgerAnswer {
	names := []string{"a.test", "b.test", "c.test"}
	var r Response
	switch call.kind {
	case "send":
		r = agent.Send(rig.Note([]string{"a@outside.test", "b@outside.test", "c@outside.test"}[:call.amount]...))
	case "cap":
		r = agent.G.Admin.Patch("/admin/v1/accounts/"+agent.Account.ID, J{"limits": J{"max_messages_month": call.amount}})
	case "read":
		r = agent.Get("/v1/account")
	case "claim":
		r = agent.Post("/v1/domains", J{"domain": names[call.amount]})
	default:
		r = agent.Delete("/v1/domains/" + names[call.amount] + "?confirm=DELETE")
	}
	return ledgerAnswer{r.Status, r.Int("error.details.current") + r.Int("usage.messages_month")*10 + r.Int("usage.domains")}
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	each(t, usual, func(t *testing.T, g *Gateway) {
		spec := porcupine.Model{
			Init: func() any { return ledgerState{unitCap: 10} },
			Step: func(state, call, answer any) (bool, any) {
				next, want := sequentialLedger(state.(ledgerState), call.(ledgerCall))
				return answer == want, next
			},
		}
		for seed := range uint64(4) {
			agent, start := g.NewAgent(J{"max_messages_month": 10, "max_domains": domainCap}), time.Now()
			history := slices.Concat(rig.Together(6, func(client int) (calls []porcupine.Operation) {
				random := rand.New(rand.NewPCG(seed, uint64(client)))
				for step := range 25 {
					call := []ledgerCall{
						{"send", 1 + random.IntN(3)}, {"send", 1}, {"cap", 3*step + random.IntN(12)}, {"read", 0},
						{"claim", random.IntN(3)}, {"delete", random.IntN(3)},
					}[random.IntN(6)]
					called := time.Since(start)
					answer := call.perform(agent)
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

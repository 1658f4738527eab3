package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/base/fault"
	"github.com/postmeter/postmeter/internal/edge/client"
	"github.com/postmeter/postmeter/internal/edge/client/call"
)

// session holds the streams and the API client that a client command runs with.
type session struct {
	streams
	in   *os.File
	api  *client.Client
	json bool
	// admin is true for a command under admin.
	admin bool
	// agent is the address for which an agentCommand acts.
	agent string
}

// either chooses between an account's operation and the operator's, for a command that serves both.
func either[Operation any](s *session, ofAccount, ofOperator Operation) Operation {
	if s.admin {
		return ofOperator
	}
	return ofAccount
}

// defaultURL repeats the default in the tag of --url, which cannot name a constant.
const defaultURL = "http://127.0.0.1:8080"

// serverFlags are the flags that every client command has.
type serverFlags struct {
	URL  string `name:"url" env:"POSTMETER_URL" default:"http://127.0.0.1:8080" placeholder:"URL" help:"The gateway, by default http://127.0.0.1:8080."`
	JSON bool   `name:"json" help:"Print JSON, for scripts."`
}

// keyFlags are the flags of a command that takes an account key or an agent key.
type keyFlags struct {
	serverFlags
	Key string `env:"POSTMETER_KEY" placeholder:"KEY" help:"The API key. Other users can see a flag, so prefer the variable."`
}

func (k keyFlags) connection() (serverFlags, string) { return k.serverFlags, k.Key }

// connect prepares the client, if the chosen command is one that calls the API, and finds its agent if it has one.
func (s *session) connect(ctx context.Context, command *kong.Context) (err error) {
	var forAgent agentCommand
	for node := command.Selected(); node != nil; node = node.Parent {
		if named, hasAgent := node.Target.Interface().(agentCommand); hasAgent {
			forAgent = named
		}
		flags, isClient := node.Target.Interface().(interface{ connection() (serverFlags, string) })
		if !isClient {
			continue
		}
		where, key := flags.connection()
		s.json = where.JSON
		_, s.admin = flags.(adminCommand)
		if s.api, err = client.New(where.URL, key); errors.Is(err, client.ErrNoKey) {
			return &exitError{exitAuth, fault.Unauthorized.Name, err.Error()}
		} else if err != nil {
			return misuse("%v", err)
		}
	}
	if forAgent != nil {
		s.agent, err = forAgent.address(ctx, s)
	}
	return err
}

// note writes a message to standard error, so that it stays out of piped output.
func (s *session) note(format string, args ...any) {
	_, _ = fmt.Fprintf(s.err, "postmeter: %s\n", plainText(fmt.Sprintf(format, args...)))
}

// tell guides a person on standard error. Under --json it keeps quiet for a script, which expects only
// JSON there.
func (s *session) tell(format string, args ...any) {
	if !s.json || isTerminal(s.err) {
		_, _ = fmt.Fprintln(s.err, plainText(fmt.Sprintf(format, args...)))
	}
}

// agentAddress completes a name such as run-x to its address on the shared domain. A whole address
// stays as it is, and so does an empty one.
func (s *session) agentAddress(ctx context.Context, typed string) (string, error) {
	name := strings.TrimSpace(typed)
	if name == "" || strings.Contains(name, "@") {
		return name, nil
	}
	info, err := call.GetInfo().Do(ctx, s.api)
	return name + "@" + info.SharedDomain, err
}

// agentCommand is a command that names an agent, in whole or in part, or has one by default.
type agentCommand interface {
	address(context.Context, *session) (string, error)
}

// agentFlags are the flags of a command that acts for one agent.
type agentFlags struct {
	keyFlags
	Agent string `short:"a" env:"POSTMETER_AGENT" placeholder:"ADDRESS" help:"The agent, or only its name on the shared domain. By default the key's own, or the account's only one."`
}

// address returns the agent to act for: the one in --agent, else the key's own, else the account's
// only one.
func (a agentFlags) address(ctx context.Context, s *session) (string, error) {
	if strings.TrimSpace(a.Agent) != "" {
		return s.agentAddress(ctx, a.Agent)
	}
	overview, err := call.GetAccount().Do(ctx, s.api)
	if err != nil || overview.AgentEmail != "" {
		return overview.AgentEmail, err
	}
	agents, err := call.ListAgents(call.ListAgentsParams{}).Page("", 2).Do(ctx, s.api)
	switch {
	case err != nil:
		return "", err
	case len(agents.Items) == 0:
		return "", misuse("the account has no agent; make one with 'postmeter agents create'")
	case len(agents.Items) > 1:
		return "", misuse("the account has several agents; choose one with --agent or POSTMETER_AGENT")
	}
	return agents.Items[0].Email, nil
}

package test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

// shell runs the command line against one of the test's own servers.
type shell struct {
	t     *testing.T
	env   []string
	stdin string
}

func shellOf(c rig.Client) shell {
	return shell{t: c.G.T, env: []string{"POSTMETER_URL=http://" + c.G.Servers[0].HTTP(), "POSTMETER_KEY=" + c.Key}}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) fed(stdin string) shell {
	s.stdin = stdin
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := rig.Command(args...)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

func (s shell) start(args ...string) *process {
	cmd := s.command(args...)
	cmd.Stdin = strings.NewReader(s.stdin)
	return launch(s.t, cmd)
}

// ok returns the output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.start(args...).exits(0).out()
}

func (s shell) json(args ...string) Response {
	s.t.Helper()
	return rig.Wrap(s.t, strings.Join(args, " "), []byte(s.ok(append(args, "--json")...)))
}

// fails returns the complaint of a command that must end with this code.
func (s shell) fails(code int, args ...string) string {
	s.t.Helper()
	return s.start(args...).exits(code).stderr.String()
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// process is a program that is killed, at the latest, when its test ends.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	rig.Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

func (p *process) out() string { return p.stdout.String() }

func (p *process) exits(code int) *process {
	p.t.Helper()
	rig.Eventually(p.t, strings.Join(p.cmd.Args[1:], " ")+" ends", func() bool {
		select {
		case <-p.ended:
			return true
		default:
			return false
		}
	})
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%q ended with %d, want %d\n%s%s", p.cmd.Args[1:], got, code, p.out(), &p.stderr)
	}
	return p
}

func (p *process) awaitErr(part string, times int) {
	p.t.Helper()
	rig.Eventually(p.t, "it has said "+part, func() bool { return strings.Count(p.stderr.String(), part) >= times })
}

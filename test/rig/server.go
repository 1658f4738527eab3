package rig

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/postmeter/postmeter/internal/app"
	"github.com/postmeter/postmeter/test/process"
)

// Server is one `postmeter serve`. It runs in the test's own process, which costs far less, unless it is to be
// a process of its own or has an environment.
type Server struct {
	t      testing.TB
	Flags  []string
	Env    []string
	stdout process.Output
	stderr process.Output
	// alarms are words that must not be in the log.
	alarms    []string
	isProcess bool

	mu         sync.Mutex
	process    *os.Process // nil in the test's own
	stop       func()
	exitCode   int
	exited     chan struct{}
	logStart   int
	http, smtp string

	submission, submissionTLS string
	imap, imapTLS             string
}

// Command returns the program with these arguments.
func Command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	process.DieWithParent(cmd.SysProcAttr, syscall.SIGKILL)
	return cmd
}

// NewServer returns a server process that has not been started. It is killed when the test ends.
func NewServer(t testing.TB, env []string, flags ...string) *Server {
	s := &Server{t: t, isProcess: true, Env: env, Flags: slices.Concat([]string{"--http", "127.0.0.1:0", "--smtp", "127.0.0.1:0", "--log-format", "json"}, flags)}
	s.alarms = []string{"DATA RACE", "panic", "internal_error"}
	t.Cleanup(func() {
		if s.process != nil {
			s.Kill()
		} else if s.stop != nil {
			s.Stop()
		}
		log := s.Log()
		for _, sign := range s.alarms {
			if strings.Contains(log, sign) {
				t.Errorf("the server's log holds %q", sign)
			}
		}
		if t.Failed() {
			t.Logf("server log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	return s
}

// ExpectInternalErrors keeps a 500 that the test provokes from failing it.
func (s *Server) ExpectInternalErrors() { s.alarms = s.alarms[:2] }

// Launch starts the server without waiting for it.
func (s *Server) Launch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logStart = len(s.Log())
	run, exited := s.inProcess, make(chan struct{})
	if s.isProcess || len(s.Env) > 0 {
		run = s.asProcess
	}
	wait := run()
	s.exited = exited
	go func() {
		s.exitCode = wait()
		close(exited)
	}()
}

func (s *Server) inProcess() (wait func() int) {
	ctx, stop := context.WithCancel(context.Background())
	s.process, s.stop = nil, stop
	flags := slices.Clone(s.Flags)
	return func() int { return app.Serve(ctx, runtime.NumCPU(), flags, &s.stdout, &s.stderr) }
}

func (s *Server) asProcess() (wait func() int) {
	cmd := Command(append([]string{"serve"}, s.Flags...)...)
	cmd.Env = append(cmd.Env, s.Env...)
	cmd.Stdout, cmd.Stderr = &s.stdout, &s.stderr
	Check(s.t, cmd.Start())
	s.process, s.stop = cmd.Process, func() { s.Signal(syscall.SIGTERM) }
	return func() int {
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}
}

// AwaitReady waits until the server has logged its addresses.
func (s *Server) AwaitReady() {
	s.t.Helper()
	Eventually(s.t, "the server is ready", func() bool {
		select {
		case <-s.exited:
			s.t.Fatalf("the server exited:\n%s", s.Log()[s.logStart:])
		default:
		}
		for line := range strings.Lines(s.Log()[s.logStart:]) {
			var entry struct {
				Msg, HTTP, SMTP, Submission string
				SubmissionTLS               string `json:"submission_tls"`
				IMAP                        string
				IMAPTLS                     string `json:"imap_tls"`
			}
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "ready" {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.http, s.smtp = entry.HTTP, entry.SMTP
				s.submission, s.submissionTLS = entry.Submission, entry.SubmissionTLS
				s.imap, s.imapTLS = entry.IMAP, entry.IMAPTLS
				return true
			}
		}
		return false
	})
}

// Start starts the server and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	s.AwaitReady()
}

// ownProcess ends a test that treats a server as a process without having asked for one.
func (s *Server) ownProcess() *os.Process {
	if s.process == nil {
		s.t.Fatal("this takes a server that was started with Options.Processes")
	}
	return s.process
}

// Signal sends the process a signal.
func (s *Server) Signal(signal syscall.Signal) { _ = s.ownProcess().Signal(signal) }

// Kill ends the process with SIGKILL.
func (s *Server) Kill() { s.end(func() { s.Signal(syscall.SIGKILL) }) }

// Stop asks the server to shut down and returns its exit code.
func (s *Server) Stop() int {
	s.end(s.stop)
	return s.exitCode
}

func (s *Server) end(how func()) {
	if s.exited == nil {
		return
	}
	s.mu.Lock()
	s.http = ""
	s.mu.Unlock()
	how()
	<-s.exited
}

// PID returns the process's id.
func (s *Server) PID() int { return s.ownProcess().Pid }

// Running reports whether the server is ready and has not been ended.
func (s *Server) Running() bool { return s.HTTP() != "" }

// HTTP returns the API's address.
func (s *Server) HTTP() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.http
}

// SMTP returns the receiver's address.
func (s *Server) SMTP() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.smtp
}

// Log returns the standard error of every run so far.
func (s *Server) Log() string { return s.stderr.String() }

// Stdout returns the standard output of every run so far.
func (s *Server) Stdout() string { return s.stdout.String() }

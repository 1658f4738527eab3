package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/edge/cli"
	"github.com/postmeter/postmeter/internal/mail/extract"
)

// serverCommands is the grammar of serve alone.
type serverCommands struct {
	Serve serveCommand `cmd:"" help:"Run the gateway."`
}

// commands are those that are run where the server runs, with its settings, and then the client's.
type commands struct {
	serverCommands
	Doctor       doctorCommand       `cmd:"" help:"Check the database, the audit, DNS and the relay. It takes the flags of serve."`
	Backup       backupCommand       `cmd:"" help:"Write a snapshot of a SQLite database, running or not."`
	Copy         copyCommand         `cmd:"" help:"Copy a stopped SQLite installation into an empty PostgreSQL."`
	MarkRestored markRestoredCommand `cmd:"" help:"Declare, before a server starts on it, that a database comes from a snapshot or a copy of its files."`
	Content      contentCommands     `cmd:"" help:"Look at the stored bytes of mail, in the database or a bucket. It takes the flags of serve."`
	Version      versionCommand      `cmd:"" help:"Show the version."`
	cli.Commands
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	if extract.IsWorker() {
		return extract.Serve()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if len(args) > 0 && args[0] == "serve" {
		go paceCollector(ctx)
		return Serve(ctx, addSpareThreads(), args[1:], stdout, stderr)
	}
	return cli.Run(ctx, &commands{}, args, stdout, stderr)
}

// Serve runs a server with these flags until ctx ends, and returns its exit code. It changes nothing that belongs to the whole
// process, so one process can run several.
func Serve(ctx context.Context, cores int, flags []string, stdout, stderr io.Writer) int {
	// The parser's model stays in memory for as long as a server runs, so serve is parsed without the other commands.
	return cli.Run(ctx, &serverCommands{serveCommand{cores: cores}}, append([]string{"serve"}, flags...), stdout, stderr)
}

// Version is that of the program. It is a variable only so that the linker can stamp a release.
var Version = "0.1.0"

type versionCommand struct{}

// Run describes this binary in one line.
func (versionCommand) Run(std *kong.Context) error {
	commit := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("commit %.12s, ", setting.Value)
			}
		}
	}
	_, err := fmt.Fprintf(std.Stdout, "postmeter %s (%s%s, %s/%s)\n", Version, commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// Package cli is the command line.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/app"
)

// Exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the gateway."`
}

// streams are where a command writes.
type streams struct{ out, err io.Writer }

type serveCommand struct{ app.Config }

func (c *serveCommand) Run(ctx context.Context, std streams) error {
	return app.Serve(ctx, c.Config, std.out, std.err)
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser := kong.Must(&commands{},
		kong.Name("postmeter"),
		kong.Description("An email gateway for AI agents, with exact metering."),
		kong.DefaultEnvars("POSTMETER"),
		kong.Writers(stdout, stderr),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(streams{stdout, stderr}),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "postmeter: %v\nRun 'postmeter --help' for usage.\n", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		_, _ = fmt.Fprintf(stderr, "postmeter: %v\n", err)
		return exitFailure
	}
	return exitOK
}

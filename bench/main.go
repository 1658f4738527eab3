// Command bench builds the server and measures it on loopback, with durable commits, against a
// yardstick taken in the same run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/postmeter/postmeter/test/rig"
)

const (
	sqlite   = "sqlite"
	postgres = "postgres"
)

type options struct {
	databases, scenarios string
	program, baseline    string
	profiles, chart      string
	only, contentURL     string
	corpus               string
	rounds, requests     int
	queued, stored       int
	rate                 int
	soakTime, mixedTime  time.Duration
}

// bench is one run, and what its servers run among.
type bench struct {
	options
	dir     string
	cluster *rig.Postgres
	dns     *zone
	relay   *sink
	serial  int
	// shares holds the throughput scenario's results, by database and then by work.
	shares map[string]map[string]float64
}

type scenario struct {
	name string
	run  func(b *bench, database string) error
}

var scenarios = []scenario{
	{"throughput", (*bench).throughput}, {"variants", (*bench).variants}, {"statements", (*bench).statements},
	{"relay", (*bench).slowRelay}, {"waking", (*bench).waking}, {"memory", (*bench).memory},
	{"backlog", (*bench).backlog}, {"growth", (*bench).growth}, {"soak", (*bench).soak},
	{"shared", (*bench).shared}, {"fairness", (*bench).fairness}, {"fanout", (*bench).fanOut}, {"webhooks", (*bench).webhooks},
	{"baseline", (*bench).againstBaseline}, {"upgrade", (*bench).upgrade}, {"claims", (*bench).claims},
	{"isolation", (*bench).isolation}, {"mixed", (*bench).mixed}, {"signing", (*bench).signing}, {"size", (*bench).size},
	{"mailbox", (*bench).mailbox}, {"imap", (*bench).imap},
	{"search", (*bench).search}, {"metrics", (*bench).metrics},
}

func main() {
	var o options
	flag.StringVar(&o.databases, "databases", "sqlite,postgres", "which databases to measure")
	flag.StringVar(&o.scenarios, "scenarios", "throughput", "all, or some of "+strings.Join(scenarioNames(), ","))
	flag.StringVar(&o.program, "program", "", "a postmeter binary to measure, in place of one built from this tree")
	flag.StringVar(&o.baseline, "baseline", "", "an earlier postmeter binary, without which the scenarios baseline and upgrade are skipped")
	flag.StringVar(&o.profiles, "profiles", "", "a folder for the server's CPU profile of each measurement")
	flag.StringVar(&o.chart, "chart", "", "a file for an SVG chart of the throughput scenario")
	flag.StringVar(&o.only, "only", "", "run only the cases of the isolation scenario whose names hold one of these, between commas")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds of each measurement; medians are reported")
	flag.IntVar(&o.requests, "requests", 10_000, "requests in one round")
	flag.IntVar(&o.queued, "queued", 100_000, "unsent messages in the backlog scenario")
	flag.IntVar(&o.stored, "stored", 1_000_000, "messages in the larger database of growth and of claims, in those of isolation and search, and in the one that is upgraded; imap has a hundredth, and metrics a tenth")
	flag.DurationVar(&o.soakTime, "soak", 10*time.Minute, "how long the soak scenario runs")
	flag.DurationVar(&o.mixedTime, "mixed", 30*time.Second, "how long the mixed scenario runs")
	flag.IntVar(&o.rate, "rate", 300, "calls a second in the mixed scenario")
	flag.StringVar(&o.contentURL, "content-url", "", "a bucket for the servers to keep mail in; what they leave there is not deleted")
	flag.StringVar(&o.corpus, "corpus", "", "a folder of real messages as .txt files, for the mailbox and imap scenarios")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// choose reads a flag that lists some of the known names.
func choose(flagName, list string, known ...string) ([]string, error) {
	chosen := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	if slices.Equal(chosen, []string{"all"}) {
		return known, nil
	}
	if len(chosen) == 0 || slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(known, name) }) {
		return nil, fmt.Errorf("-%s takes all, or some of %s", flagName, strings.Join(known, ","))
	}
	return chosen, nil
}

func run(o options) (err error) {
	names, badScenario := choose("scenarios", o.scenarios, scenarioNames()...)
	databases, badDatabase := choose("databases", o.databases, sqlite, postgres)
	switch err := errors.Join(badScenario, badDatabase); {
	case err != nil:
		return err
	case o.rounds%2 != 1 || min(o.requests, o.queued, o.stored, o.rate) < 100 || min(o.soakTime, o.mixedTime) < time.Second:
		return errors.New("-rounds must be odd, -requests, -queued, -stored and -rate at least 100, and -soak and -mixed at least 1s")
	case o.chart != "" && !slices.Contains(names, "throughput"):
		return errors.New("-chart needs the throughput scenario")
	}
	b := &bench{options: o, shares: map[string]map[string]float64{}}
	if b.dir, err = os.MkdirTemp("", "postmeter-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.build(); err != nil {
		return err
	}
	if b.cluster, err = rig.StartPostgres(); err != nil {
		return err
	}
	defer b.cluster.Remove()
	if err := b.startSurroundings(); err != nil {
		return err
	}
	for _, name := range names {
		for _, database := range databases {
			fmt.Printf("\n%s on %s\n", name, database)
			if err := scenarios[slices.Index(scenarioNames(), name)].run(b, database); err != nil {
				return fmt.Errorf("%s on %s: %w", name, database, err)
			}
		}
	}
	if o.chart == "" {
		return nil
	}
	return os.WriteFile(o.chart, chart(b.shares), 0o600)
}

func (b *bench) build() error {
	if b.program != "" {
		return nil
	}
	b.program = filepath.Join(b.dir, "postmeter")
	output, err := exec.Command("go", "build", "-o", b.program, "github.com/postmeter/postmeter/cmd/postmeter").CombinedOutput() //nolint:gosec // our own folder
	if err != nil {
		return fmt.Errorf("build the server: %w\n%s", err, output)
	}
	return nil
}

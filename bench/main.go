// Command bench measures real servers on loopback, with durable commits, against a yardstick taken
// in the same run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/postmeter/postmeter/internal/edge/cli"
	"github.com/postmeter/postmeter/test/rig"
)

// asServer makes this program the server. Its value names a file for a CPU profile, or is "-".
const asServer = "BENCH_RUN_AS_POSTMETER"

type options struct {
	databases, scenarios, profile string
	rounds, requests              int
}

func main() {
	if profile := os.Getenv(asServer); profile != "" {
		os.Exit(serve(profile))
	}
	var o options
	flag.StringVar(&o.databases, "databases", "sqlite,postgres", "which databases to measure")
	flag.StringVar(&o.scenarios, "scenarios", "throughput,waking,memory", "what to measure")
	flag.StringVar(&o.profile, "profile", "-", "a file for the last server's CPU profile")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds of the throughput scenario; medians are reported")
	flag.IntVar(&o.requests, "requests", 6000, "requests in each throughput measurement")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func serve(profile string) int {
	if profile != "-" {
		file, err := os.Create(profile) //nolint:gosec // the user names it
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		defer pprof.StopCPUProfile()
	}
	return cli.Main(os.Args[1:], os.Stdout, os.Stderr)
}

func run(o options) error {
	cluster, err := rig.StartPostgres()
	if err != nil {
		return err
	}
	defer cluster.Remove()
	b := &bench{options: o, cluster: cluster}
	if err := b.startSurroundings(); err != nil {
		return err
	}
	scenarios := map[string]func(database string) error{"throughput": b.throughput, "waking": b.waking, "memory": b.memory}
	for name := range strings.SplitSeq(o.scenarios, ",") {
		for database := range strings.SplitSeq(o.databases, ",") {
			if scenarios[name] == nil || !slices.Contains([]string{"sqlite", "postgres"}, database) {
				return errors.New("the scenarios are throughput, waking and memory, and the databases sqlite and postgres")
			}
			fmt.Printf("\n%s on %s\n", name, database)
			if err := scenarios[name](database); err != nil {
				return fmt.Errorf("%s on %s: %w", name, database, err)
			}
		}
	}
	return nil
}

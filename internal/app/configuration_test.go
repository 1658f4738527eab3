package app_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/postmeter/postmeter/internal/app"
)

const (
	referencePath = "../../docs/reference/configuration.md"
	tableHead     = "| Flag | Environment | Default | Meaning |\n|---|---|---|---|\n"
)

var update = flag.Bool("update", false, "rewrite the flag table in docs/reference/configuration.md")

func flagTable() string {
	var table strings.Builder
	table.WriteString(tableHead)
	flagName := regexp.MustCompile(`--[a-z-]+`)
	for _, f := range kong.Must(&app.Config{}, kong.DefaultEnvars("POSTMETER"), kong.NoDefaultHelp()).Model.Flags {
		usage, fallback := strings.TrimSpace("--"+f.Name+" "+f.PlaceHolder), ""
		if f.Default != "" {
			fallback = "`" + f.Default + "`"
		} else if f.IsBool() {
			fallback = "off"
		}
		meaning := strings.ReplaceAll(flagName.ReplaceAllString(f.Help, "`$0`"), "|", `\|`)
		fmt.Fprintf(&table, "| `%s` | `%s` | %s | %s |\n", usage, strings.Join(f.Envs, "`, `"), fallback, meaning)
	}
	return table.String()
}

func TestTheConfigurationReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, found := strings.Cut(string(page), tableHead)
	if !found {
		t.Fatal("the page has no flag table")
	}
	current := before + flagTable() + regexp.MustCompile(`^(\|.*\n)*`).ReplaceAllString(rest, "")
	if *update {
		if err := os.WriteFile(referencePath, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if current != string(page) {
		t.Fatal("docs/reference/configuration.md is stale; run: go test ./internal/app -update")
	}
}

package test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

var (
	project     = os.DirFS("..")
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// shellCommand matches a line, and those that continue it after a backslash or a pipe.
	shellCommand = regexp.MustCompile(`(?:.*[\\|]\n)*.+`)
	expectation  = regexp.MustCompile(`# (prints|fails): (.+)$`)
)

func projectFile(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(project, name)
	rig.Check(t, err)
	return string(text)
}

// Each group of the manual opens with commands. They run in one shell, against a server's first start.
func TestTheManualsWalkThroughsRun(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			rig.Missing(t, program)
		}
	}
	for _, group := range []string{"building", "working", "running", "reference", "internals"} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			var commands []string
			for _, block := range fencedBlock.FindAllStringSubmatch(projectFile(t, "docs/"+group+"/README.md"), -1) {
				if block[1] == "sh" {
					commands = append(commands, shellCommand.FindAllString(block[2], -1)...)
				}
			}
			wantEqual(t, "the page says what is printed", slices.ContainsFunc(commands, expectation.MatchString), true)
			for i, result := range typeIn(t, commands) {
				want := expectation.FindStringSubmatch(commands[i])
				mustFail := want != nil && want[1] == "fails"
				if result.failed != mustFail || want != nil && !strings.Contains(result.output, want[2]) {
					t.Fatalf("%s\nfailed: %v, and printed:\n%s", commands[i], result.failed, result.output)
				}
			}
		})
	}
}

type commandResult struct {
	output string
	failed bool
}

// typeIn runs commands as a reader would after the manual's set-up.
func typeIn(t *testing.T, commands []string) (results []commandResult) {
	g := rig.OnSQLite(t, rig.Options{Unstarted: true, NoRelay: true})
	g.StartAll()
	g.SetClock(midMonth)
	server := g.Servers[0]
	rig.Eventually(t, "the keys are printed", func() bool { return strings.Contains(server.Stdout(), "its inbox") })
	key := regexp.MustCompile(`pm_acct_[0-9a-f]+`).FindString(server.Stdout())

	// Each command's output ends with a NUL, its exit code and another NUL.
	script := "exec 2>&1\n"
	for _, command := range commands {
		script += strings.ReplaceAll(command, "127.0.0.1:2525", server.SMTP()) + "\nprintf '\\0%d\\0' $?\n"
	}
	dir := t.TempDir()
	program, err := os.Executable()
	rig.Check(t, err)
	rig.Check(t, os.Symlink(program, filepath.Join(dir, "postmeter")))
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir = dir
	cmd.Env = shellOf(g.As(key)).with("POSTMETER_AGENT=hello", "POSTMETER_ADMIN_KEY="+rig.AdminKey,
		fmt.Sprintf("PATH=%s:%s", dir, os.Getenv("PATH")), "no_proxy=*").command().Env
	output, _ := cmd.Output() // A script that ends early has too few results.
	parts := strings.Split(string(output), "\x00")
	if len(parts) != 2*len(commands)+1 {
		t.Fatalf("the shell did not run every command:\n%s", output)
	}
	for i := range commands {
		results = append(results, commandResult{output: parts[2*i], failed: parts[2*i+1] != "0"})
	}
	return results
}

func TestEveryLinkToAPageLeadsSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):]+)\)`) // A colon marks a link to another site.
	namedPage := regexp.MustCompile(`\bdocs/[\w/.-]+\.(?:md|svg|png)(?:#[\w-]+)?`)
	rig.Check(t, fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".venv", "node_modules", "testdata", "data", "dist"}, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		text := projectFile(t, name)
		if strings.Contains(text, "docs/") && !strings.Contains(text, "\x00") {
			for _, target := range namedPage.FindAllString(text, -1) {
				wantTarget(t, name, target)
			}
		}
		if path.Ext(name) != ".md" {
			return nil
		}
		for _, found := range link.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			if strings.HasPrefix(found[1], "#") {
				wantTarget(t, name, name+found[1])
			} else {
				wantTarget(t, name, path.Join(path.Dir(name), found[1]))
			}
		}
		return nil
	}))
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// wantTarget checks that a path from the project's root exists, and that a heading there has its anchor.
func wantTarget(t *testing.T, from, target string) {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(project, name); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, name)
		return
	}
	if !hasAnchor {
		return
	}
	for _, found := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(projectFile(t, name), ""), -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-") == anchor {
			return
		}
	}
	t.Errorf("%s refers to %s, which has no such heading", from, target)
}

package smtp

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

// cutData reads what follows DATA by the rule as RFC 5321 states it.
func cutData(sent string) (message, rest string, ended bool) {
	stuffed, rest, ended := strings.Cut("\r\n"+sent, "\r\n.\r\n")
	return strings.ReplaceAll(stuffed+"\r\n", "\r\n.", "\r\n")[2:], rest, ended
}

// FuzzDotReader has a buffer so small that lines outgrow it.
func FuzzDotReader(f *testing.F) {
	for _, seed := range []string{
		".\r\n", "a\r\r\n.\r\nQUIT\r\n", "..\r\n.a\r\n.\r\r\n.\r\n", "a\n.\nb\n.\r\nc\r\n.\nd\r.\re\r.\r\n.\r\n", "cut\r\n.\r",
		strings.Repeat("x", 15) + "\r\n.\r\n", strings.Repeat("x", 16) + "\n.\r\n", strings.Repeat("x", 16) + ".\r\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		in := bufio.NewReaderSize(strings.NewReader(sent), 16)
		got, err := io.ReadAll(&dotReader{in: in})
		want, wantRest, ended := cutData(sent)
		if ended != (err == nil) {
			t.Fatalf("got error %v, but ended=%t", err, ended)
		}
		if rest, _ := io.ReadAll(in); ended && (string(got) != want || string(rest) != wantRest) {
			t.Errorf("got %q and then %q, want %q and then %q", got, rest, want, wantRest)
		}
	})
}

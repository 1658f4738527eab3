package test

import (
	"regexp"
	"testing"

	"github.com/postmeter/postmeter/test/rig"
)

func TestTheReferenceIsWholeAndNeedsNothingElse(t *testing.T) {
	t.Parallel()
	g := rig.OnSQLite(t, usual)
	page := string(g.As("").Get("/docs").Want(200).Body)
	for _, op := range g.Operations() {
		wantContains(t, page, "<b>"+op.Method+"</b> "+op.Path+"<")
	}
	for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1) {
		wantContains(t, page, `id="`+link[1]+`"`)
	}
	wantContains(t, page, "Idempotency-Key", "The admin key is needed.", "Values: asc, desc.")
	wantLacks(t, page, "<script", "<link", "src=", `href="http`)
}

package protection

import (
	"testing"

	"github.com/postmeter/postmeter/internal/mail/screen"
)

func TestWhatLoosensADirection(t *testing.T) {
	gate := func(policy Policy, action Action, list ...string) Direction {
		return Direction{Gate: Gate{policy, action, list}}
	}
	scan := func(s screen.Sensitivity) Direction { return Direction{Scan: Scan{s}} }
	holding := gate(Allowlist, Review, "ann@a.test", "*@b.test")
	for name, c := range map[string]struct {
		before, after Direction
		loosens       bool
	}{
		"no change":             {holding, holding, false},
		"a first gate":          {Direction{}, holding, false},
		"a gate that flags":     {gate(Allowlist, Flag), Direction{}, false},
		"a shorter list":        {holding, gate(Allowlist, Review, "bob@b.test"), false},
		"blocking":              {holding, gate(Allowlist, Block, "ann@a.test"), false},
		"holding everything":    {gate(Domain, Review), gate(Allowlist, Review), false},
		"more screening":        {scan(screen.Low), scan(screen.High), false},
		"opening":               {holding, gate(Open, Review, "ann@a.test"), true},
		"only flagging":         {holding, gate(Allowlist, Flag), true},
		"holding for blocking":  {gate(Allowlist, Block), gate(Allowlist, Review), true},
		"another address":       {holding, gate(Allowlist, Review, "eve@a.test"), true},
		"a whole domain":        {holding, gate(Allowlist, Review, "*@a.test"), true},
		"another policy":        {holding, gate(Domain, Review), true},
		"another listed domain": {gate(Domain, Block, "a.test"), gate(Domain, Block, "b.test"), true},
		"less screening":        {scan(screen.High), scan(screen.Medium), true},
		"no screening":          {scan(screen.Low), scan(screen.Off), true},
	} {
		inbound := Protection{Inbound: c.after}.WithDefaults().Loosens(Protection{Inbound: c.before}.WithDefaults())
		outbound := Protection{Outbound: c.after}.WithDefaults().Loosens(Protection{Outbound: c.before}.WithDefaults())
		if (inbound != "") != c.loosens || (outbound != "") != c.loosens {
			t.Errorf("%s loosens %q and %q", name, inbound, outbound)
		}
	}
}

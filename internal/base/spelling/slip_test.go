package spelling

import "testing"

func TestSlipTellsAMistypedNameFromANewOne(t *testing.T) {
	known := []string{"default", "pro", "s", "tier1", "enterprise"}
	for typed, want := range map[string]string{
		"dfeault": "default", "defaults": "default", "pr": "pro", "entreprize": "enterprise", "teir1": "tier1",
		"team": "", "m": "", "tier2": "", "pro2": "", "promo": "", "pro": "",
	} {
		if got, found := Slip(typed, known); got != want || found != (want != "") {
			t.Errorf("%s is taken for %q, want %q", typed, got, want)
		}
	}
}

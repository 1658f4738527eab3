package cli

import (
	"strings"
	"testing"
)

func TestCapsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"max_storage_bytes=80KB":                 "max_storage_bytes=80000",
		"max-storage-bytes=1.5 GiB":              "max_storage_bytes=1610612736",
		"max_storage_bytes=2|gb|max_agents=1":    "max_agents=1 max_storage_bytes=2000000000",
		"max_storage_bytes=1000000000":           "max_storage_bytes=1000000000",
		"max_messages_day=10,000":                "max_messages_day=10000",
		"max_storage_bytes=Unlimited":            "unlimited",
		"max_agents=80KB":                        "max_agents: write a whole number, such as 1,000",
		"max_agents=1,5":                         "max_agents: write a whole number, such as 1,000",
		"max_storage_bytes=-1":                   "max_storage_bytes: write a size, such as 2 GiB or 500 MB",
		"max_storage_bytes=2|max_agents":         "max_agents: write a whole number, such as 1,000",
		"max_storage_bytes=99999999999999999999": "max_storage_bytes: that number is too large",
	} {
		limits, err := parseLimits(strings.Split(typed, "|"))
		got := capsText(limits)
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", typed, got, want)
		}
	}
}

func TestDurationsTakeDays(t *testing.T) {
	for typed, want := range map[string]string{"7d": "168h0m0s", "1D12H": "36h0m0s", "90m": "1h30m0s", "1.5d": "0s", "1d2": "0s", "d": "0s"} {
		if got, err := parseDuration(typed); got.String() != want || (err != nil) != (got == 0) {
			t.Errorf("%s gives %v and %v, want %s", typed, got, err, want)
		}
	}
}

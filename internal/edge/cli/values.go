package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/postmeter/postmeter/internal/core/ledger"
	"github.com/postmeter/postmeter/internal/core/outbound/send"
	"github.com/postmeter/postmeter/internal/edge/plain"
)

const unlimited = "unlimited"

// mailboxes returns the addresses of a flag that can be repeated, and can hold several.
func mailboxes(flags []string) []send.Mailbox {
	if list := plain.Split[send.Mailbox](strings.Join(flags, "\n")); len(list) > 0 {
		return list
	}
	return nil
}

// timeFlag is a flag that takes a time, a UTC day, or a duration counted from now.
type timeFlag struct {
	at     *time.Time
	offset *time.Duration
}

func (i *timeFlag) UnmarshalText(text []byte) error {
	input := strings.TrimSpace(string(text))
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, input); err == nil {
			i.at = &at
			return nil
		}
	}
	offset, err := time.ParseDuration(input)
	if err != nil || offset < 0 {
		return fmt.Errorf("%q is not a time such as 2031-03-10T09:00:00Z, a day such as 2031-03-10 or a duration such as 90m", input)
	}
	i.offset = &offset
	return nil
}

// asFuture returns the time, counting a duration forward from now. It returns nil if the flag was not
// given.
func (i *timeFlag) asFuture() *time.Time {
	if i.offset != nil {
		return new(time.Now().Add(*i.offset).UTC())
	}
	return i.at
}

// formatAsPast formats the time for a query, counting a duration back from now.
func (i *timeFlag) formatAsPast() string {
	at := i.at
	if i.offset != nil {
		at = new(time.Now().Add(-*i.offset))
	}
	if at == nil {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// seconds is a duration that may be written as a bare number.
type seconds time.Duration

func (d *seconds) UnmarshalText(text []byte) error {
	input := strings.TrimSpace(string(text))
	duration, err := time.ParseDuration(input)
	if err != nil {
		duration, err = time.ParseDuration(input + "s")
	}
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a duration such as 90 or 5m", input)
	}
	*d = seconds(duration)
	return nil
}

// roundedUp returns the whole seconds for a request, or nil if the flag was not given.
func (d *seconds) roundedUp() *int64 {
	if d == nil {
		return nil
	}
	return new(int64(math.Ceil(time.Duration(*d).Seconds())))
}

// capFlag is a flag that takes a number or "unlimited".
type capFlag struct{ cap ledger.Cap }

func (c *capFlag) UnmarshalText(text []byte) error {
	input := strings.TrimSpace(string(text))
	if strings.EqualFold(input, unlimited) {
		c.cap = ledger.Cap{Set: true}
		return nil
	}
	n, err := strconv.ParseInt(input, 10, 64)
	if err != nil || n < 0 {
		return fmt.Errorf("%q is neither a whole number, 0 or more, nor %q", input, unlimited)
	}
	c.cap = ledger.CapOf(n)
	return nil
}

// parseLimits reads settings such as max_agents=5.
func parseLimits(settings []string) (limits ledger.Limits, err error) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		target := limits.Named(capName(name))
		if target == nil {
			var names []string
			for name := range limits.All() {
				names = append(names, name)
			}
			return limits, misuse("there is no cap named %q; the caps are %s", name, strings.Join(names, ", "))
		}
		var flag capFlag
		if err := flag.UnmarshalText([]byte(value)); err != nil {
			return limits, misuse("%s: %v", name, err)
		}
		*target = flag.cap
	}
	return limits, nil
}

func capName(input string) string { return strings.ReplaceAll(strings.TrimSpace(input), "-", "_") }

// when returns text if a flag is set, and otherwise nothing.
func when(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

// onlyIf leaves a parameter out unless its flag is set, since false may be a filter too.
func onlyIf(set bool) *bool {
	if set {
		return &set
	}
	return nil
}

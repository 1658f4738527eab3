package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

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

// parseDuration is time.ParseDuration in any letter case, and with days of 24 hours, as in 7d or 1d12h.
func parseDuration(input string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(strings.ToLower(input), "d")
	if !hasDays {
		return time.ParseDuration(days)
	}
	count, err := strconv.ParseUint(days, 10, 16)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(fmt.Sprintf("%dh%s", count*24, rest))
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
	offset, err := parseDuration(input)
	if err != nil || offset < 0 {
		return fmt.Errorf("%q is not a time such as 2031-03-10T09:00:00Z, a day such as 2031-03-10 or a duration such as 90m or 7d", input)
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
	duration, err := parseDuration(input)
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

// jsonObject is a flag that takes a JSON object.
type jsonObject map[string]json.RawMessage

// Decode implements kong.MapperValue.
func (o *jsonObject) Decode(ctx *kong.DecodeContext) error {
	var text string
	err := ctx.Scan.PopValueInto("JSON", &text)
	if err == nil && json.Unmarshal([]byte(text), o) != nil {
		err = errors.New(`it takes a JSON object, such as {"name":"Ann"}`)
	}
	return err
}

// count is a whole number, with or without commas.
type count int64

func (c *count) UnmarshalText(text []byte) error {
	n, err := plain.ParseCount(string(text))
	*c = count(n)
	return err
}

// capFlag is a flag that takes a number or "unlimited".
type capFlag struct{ cap ledger.Cap }

func (c *capFlag) UnmarshalText(text []byte) (err error) {
	c.cap, err = parseCap(string(text), plain.ParseCount)
	return err
}

func parseCap(typed string, parse func(string) (int64, error)) (ledger.Cap, error) {
	if strings.EqualFold(strings.TrimSpace(typed), unlimited) {
		return ledger.Cap{Set: true}, nil
	}
	n, err := parse(typed)
	if err != nil {
		return ledger.Cap{}, fmt.Errorf("%w; no limit is written %q", err, unlimited)
	}
	return ledger.CapOf(n), nil
}

// sizeUnit is the end of a size such as 2 GiB, which a shell makes an argument of its own.
var sizeUnit = regexp.MustCompile(`(?i)^([kmgtp]i?b?|b|bytes)$`)

// parseLimits reads settings such as max_agents=5.
func parseLimits(settings []string) (limits ledger.Limits, err error) {
	for i := 0; i < len(settings); i++ {
		name, value, _ := strings.Cut(settings[i], "=")
		parse := plain.ParseCount
		if strings.HasSuffix(capName(name), "_bytes") {
			parse = plain.ParseBytes
			if i+1 < len(settings) && sizeUnit.MatchString(settings[i+1]) {
				i++
				value += settings[i]
			}
		}
		target := limits.Named(capName(name))
		if target == nil {
			var names []string
			for name := range limits.All() {
				names = append(names, name)
			}
			return limits, misuse("there is no cap named %q; the caps are %s", name, strings.Join(names, ", "))
		}
		if *target, err = parseCap(value, parse); err != nil {
			return limits, misuse("%s: %v", name, err)
		}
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

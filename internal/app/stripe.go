package app

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/postmeter/postmeter/internal/core/billing/stripe"
	"github.com/postmeter/postmeter/internal/core/ledger/access"
	"github.com/postmeter/postmeter/internal/db"
)

const maxStripeMeterChars = 100

// StripeFlags are the flags that report usage to Stripe.
type StripeFlags struct {
	StripeKey      string        `placeholder:"KEY" help:"A secret or restricted Stripe key. With --stripe-meter it has settled units reported under each account's external_id."`
	StripeMeter    string        `placeholder:"NAME" help:"The event name of the meter at Stripe."`
	StripeSince    string        `placeholder:"DAY" help:"The first UTC day whose usage is reported, as YYYY-MM-DD. By default the day of the first start with a Stripe key."`
	StripeInterval time.Duration `default:"10m" placeholder:"TIME" help:"How often new units are reported to Stripe, and the longest wait before a retry."`
	StripeURL      string        `name:"stripe-url" default:"https://api.stripe.com" placeholder:"URL" help:"Where Stripe's API is."`
}

func (f *StripeFlags) checkStripeKey() error {
	switch {
	case (f.StripeKey == "") != (f.StripeMeter == ""):
		return errors.New("it and --stripe-meter go together")
	case strings.HasPrefix(f.StripeKey, "pk_"), strings.ContainsFunc(f.StripeKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("expected a secret key, sk_…, or a restricted one, rk_…")
	}
	return nil
}

func (f *StripeFlags) checkStripeMeter() error {
	if utf8.RuneCountInString(f.StripeMeter) > maxStripeMeterChars {
		return fmt.Errorf("expected a meter's event name, of at most %d characters", maxStripeMeterChars)
	}
	return nil
}

func (f *StripeFlags) checkStripeSince() error {
	if f.StripeSince == "" {
		return nil
	}
	if _, err := time.Parse(time.DateOnly, f.StripeSince); err != nil {
		return fmt.Errorf("expected a day like 2031-03-01, not %q", f.StripeSince)
	}
	if f.StripeKey == "" {
		return errors.New("it needs --stripe-key and --stripe-meter")
	}
	return nil
}

func (f *StripeFlags) checkStripeURL() error {
	u, ok := parseBaseURL(f.StripeURL)
	if !ok {
		return errors.New("expected a URL like https://api.stripe.com")
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is not loopback
	if u.Scheme == "http" && !ip.IsLoopback() && strings.Contains(f.StripeKey, "_live_") {
		return errors.New("a live key must not cross the network in the clear; use https")
	}
	f.StripeURL = strings.TrimRight(u.String(), "/")
	return nil
}

// stripeClient returns nil without --stripe-key.
func (c *Config) stripeClient() *stripe.Client {
	if c.StripeKey == "" {
		return nil
	}
	return stripe.NewClient(c.StripeURL, c.StripeKey, c.StripeMeter, c.dns)
}

func (s *server) startStripe(ctx context.Context) error {
	if s.cfg.StripeKey == "" {
		return nil
	}
	return s.core.Stripe.Start(ctx, s.cfg.StripeSince)
}

func (d *doctor) checkStripeMeter(ctx context.Context) {
	client := d.cfg.stripeClient()
	if client == nil {
		return
	}
	switch err := client.CheckMeter(ctx); {
	case errors.Is(err, stripe.ErrCannotReadMeters):
		d.say("warn", "stripe", err.Error())
	case err != nil:
		d.fail("stripe", err, "check --stripe-key, and that --stripe-meter is the event name of a meter that sums raw events and has the default payload keys")
	default:
		d.say("ok", "stripe", "it takes the key, and the meter "+client.Meter+" adds up what is reported")
	}
}

// checkStripeKey warns of settings that would stop the reports that an earlier start began.
func (d *doctor) checkStripeKey(ctx context.Context, database *db.DB) {
	summary, err := (&stripe.Service{DB: database}).Summary(ctx, access.Operator{})
	if err == nil && summary.FirstDay != "" && d.cfg.StripeKey == "" {
		d.say("warn", "stripe", "a server has had a Stripe key, but these settings have none; units wait until one has")
	}
}

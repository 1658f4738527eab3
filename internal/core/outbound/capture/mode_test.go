package capture

import (
	"errors"
	"testing"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestWhichServerMayFollowWhich(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		for _, c := range []struct {
			isShared bool
			starts   []Mode
			last     error
		}{
			{false, []Mode{Unconnected, Capturing, Capturing, Unconnected, Capturing, Live}, nil},
			{false, []Mode{Live, Unconnected, Capturing}, ErrLive},
			{false, []Mode{Capturing, Live, Capturing}, ErrLive},
			{true, []Mode{Unconnected, Live, Unconnected, Capturing}, ErrLive},
			{true, []Mode{Capturing, Capturing, Live}, ErrSharedCapture},
			{true, []Mode{Capturing, Unconnected}, ErrSharedCapture},
		} {
			dbtest.Exec(t, d, `DELETE FROM sending_mode`)
			var err error
			for _, mode := range c.starts {
				dbtest.Check(t, err)
				err = Claim(t.Context(), d, mode, c.isShared)
			}
			if !errors.Is(err, c.last) {
				t.Errorf("%q, shared %v: got %v, want %v", c.starts, c.isShared, err, c.last)
			}
		}
	})
}

func TestServersThatStartTogetherAgreeOnOneMode(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		modes := []Mode{Capturing, Live}
		for range 10 {
			dbtest.Exec(t, d, `DELETE FROM sending_mode`)
			refusals := dbtest.Together(2, func(i int) error { return Claim(t.Context(), d, modes[i], true) })
			if (refusals[0] == nil) == (refusals[1] == nil) {
				t.Fatalf("one should start and one be refused: %v", refusals)
			}
		}
	})
}

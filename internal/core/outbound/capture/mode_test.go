package capture

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/postmeter/postmeter/internal/db"
	"github.com/postmeter/postmeter/test/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// isShared reports whether several servers can open the test's database.
func isShared(t *testing.T) bool { return strings.Contains(strings.ToLower(t.Name()), "postgres") }

func TestWhichServerMayFollowWhich(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		for _, c := range []struct {
			starts          []Mode
			alone, ifShared error
		}{
			{[]Mode{Unconnected, Capturing, Capturing}, nil, nil},
			{[]Mode{Live, Unconnected, Capturing}, ErrLive, ErrLive},
			{[]Mode{Unconnected, Capturing, Live}, nil, ErrSharedCapture},
			{[]Mode{Capturing, Unconnected}, nil, ErrSharedCapture},
		} {
			dbtest.Exec(t, d, `DELETE FROM sending_mode`)
			var err error
			for _, mode := range c.starts {
				dbtest.Check(t, err)
				var leave func()
				if leave, err = Claim(t.Context(), d, mode, isShared(t)); err == nil {
					leave()
				}
			}
			if want := map[bool]error{false: c.alone, true: c.ifShared}[isShared(t)]; !errors.Is(err, want) {
				t.Errorf("%q: got %v, want %v", c.starts, err, want)
			}
		}
	})
}

func TestServersThatStartTogetherAgreeOnOneMode(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		if !isShared(t) {
			return // A lock on its file keeps a second server from SQLite.
		}
		for _, other := range slices.Repeat([]Mode{Live, Unconnected}, 5) {
			dbtest.Exec(t, d, `DELETE FROM sending_mode`)
			var leave [2]func()
			refusals := dbtest.Together(2, func(i int) (err error) {
				leave[i], err = Claim(t.Context(), d, []Mode{Capturing, other}[i], true)
				return err
			})
			if (refusals[0] == nil) == (refusals[1] == nil) {
				t.Fatalf("beside %q, one should start and one be refused: %v", other, refusals)
			}
			leave[slices.Index(refusals, nil)]()
		}
	})
}

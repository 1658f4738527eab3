package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// vitals are what must not grow.
type vitals struct{ megabytes, goroutines, walMegabytes float64 }

// soak sends, receives and lists at full speed, and prints the highest readings of each fifth of the time.
func (b *bench) soak(database string) error {
	const burst = 1000
	return b.withGateway(database, setup{}, func(g *gateway) error {
		if _, err := g.arrivals().run(burst); err != nil {
			return err
		}
		works := []work{g.sends(), g.arrivals(), g.firstPages()}
		started, bursts := time.Now(), 0
		for part := range time.Duration(5) {
			var highest vitals
			for time.Since(started) < b.soakTime*(part+1)/5 {
				var load errgroup.Group
				for _, w := range works {
					load.Go(func() error {
						_, err := w.run(burst)
						return err
					})
				}
				time.Sleep(100 * time.Millisecond) // so that it is read under load
				now, err := g.vitals(database)
				if err = cmp.Or(load.Wait(), err); err != nil {
					return err
				}
				bursts++
				highest = vitals{max(highest.megabytes, now.megabytes), max(highest.goroutines, now.goroutines), max(highest.walMegabytes, now.walMegabytes)}
			}
			fmt.Printf("  to %-6v %7d messages  %4.0f MB  %4.0f goroutines", time.Since(started).Round(time.Second), 2*burst*bursts, highest.megabytes, highest.goroutines)
			if database == sqlite {
				fmt.Printf("  WAL %3.0f MB", highest.walMegabytes)
			}
			fmt.Println()
		}
		return reach(&b.relay.taken, int64(burst*bursts))
	})
}

func (g *gateway) vitals(database string) (v vitals, err error) {
	if database == sqlite {
		wal, err := os.Stat(filepath.Join(g.folder(), "postmeter.db-wal"))
		if err != nil {
			return v, err
		}
		v.walMegabytes = float64(wal.Size()) / 1e6
	}
	if v.goroutines, err = g.servers[0].metric("go_goroutines"); err == nil {
		v.megabytes, err = g.servers[0].megabytes("VmRSS")
	}
	return v, err
}

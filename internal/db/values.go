package db

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Row is one row of a result.
type Row struct {
	source interface{ Scan(dest ...any) error }
}

// Scan reads the columns. A nullable time is scanned into a **time.Time.
func (r Row) Scan(dest ...any) error {
	for i, d := range dest {
		switch d := d.(type) {
		case *time.Time:
			dest[i] = timeColumn{d}
		case **time.Time:
			dest[i] = nullTimeColumn{d}
		}
	}
	return r.source.Scan(dest...)
}

type timeColumn struct{ to *time.Time }

func (c timeColumn) Scan(src any) error {
	micros, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time column holds a %T", src)
	}
	*c.to = time.UnixMicro(micros).UTC()
	return nil
}

type nullTimeColumn struct{ to **time.Time }

func (c nullTimeColumn) Scan(src any) error {
	if src == nil {
		*c.to = nil
		return nil
	}
	*c.to = new(time.Time)
	return timeColumn{*c.to}.Scan(src)
}

func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case time.Time:
			args[i] = arg.UnixMicro()
		case time.Duration:
			args[i] = arg.Microseconds()
		case *time.Time:
			args[i] = nil
			if arg != nil {
				args[i] = arg.UnixMicro()
			}
		}
	}
	return args
}

// JSONColumn is a value kept as JSON in a text column.
type JSONColumn struct{ value any }

// JSON wraps a value to store, or a pointer to scan into.
func JSON(value any) JSONColumn { return JSONColumn{value} }

// Value implements driver.Valuer.
func (c JSONColumn) Value() (driver.Value, error) {
	encoded, err := json.Marshal(c.value)
	return string(encoded), err
}

// Scan implements sql.Scanner.
func (c JSONColumn) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds a %T", src)
	}
	return json.Unmarshal([]byte(text), c.value)
}

// Args collects the parameters of a statement that is built in pieces.
type Args []any

// Add appends a parameter and returns its placeholder.
func (a *Args) Add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

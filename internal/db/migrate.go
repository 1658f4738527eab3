package db

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// dialectWords are the words in which the two dialects' schemas differ.
type dialectWords struct {
	Postgres bool
	Key      string // text that is compared and ordered by its bytes
	Bytes    string
	Compact  string // suffix for a table of small rows found by their primary key
	Micros   string // the present, in Unix microseconds
}

var (
	sqliteWords = dialectWords{
		Key: "TEXT", Bytes: "BLOB", Compact: "WITHOUT ROWID",
		Micros: "CAST(unixepoch('subsec') * 1000 AS INTEGER) * 1000",
	}
	postgresWords = dialectWords{
		Postgres: true, Key: `TEXT COLLATE "C"`, Bytes: "BYTEA",
		Micros: "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)",
	}
)

func migrate(ctx context.Context, handle *sql.DB, dialect goose.Dialect, words dialectWords) error {
	migrations, err := loadMigrations(words)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, handle, nil,
		goose.WithGoMigrations(migrations...), goose.WithTableName("schema_versions"))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("its schema is version %d and this program knows only %d; run a newer Postmeter", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func loadMigrations(words dialectWords) ([]*goose.Migration, error) {
	files, err := template.ParseFS(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var migrations []*goose.Migration
	for _, file := range files.Templates() {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, err
		}
		var script strings.Builder
		if err := file.Execute(&script, words); err != nil {
			return nil, err
		}
		up := func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, script.String())
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: up}, nil))
	}
	return migrations, nil
}

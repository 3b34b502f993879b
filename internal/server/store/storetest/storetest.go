// Package storetest runs tests against both stores.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // PostgreSQL's driver.
)

// Each runs a test with the embedded store's URL, which is empty, and with that of an empty PostgreSQL schema.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Postgres returns the URL of an empty schema that lasts as long as the test.
func Postgres(t *testing.T) string {
	base := os.Getenv("RETRYPROOF_TEST_DATABASE_URL")
	if base == "" {
		t.Skip("RETRYPROOF_TEST_DATABASE_URL names no PostgreSQL")
	}
	location, err := url.Parse(base)
	must(t, err)
	db, err := sql.Open("pgx", base)
	must(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	_, err = db.Exec("CREATE SCHEMA " + schema)
	must(t, err)
	t.Cleanup(func() {
		defer db.Close()
		_, err := db.Exec("DROP SCHEMA " + schema + " CASCADE")
		must(t, err)
	})
	query := location.Query()
	query.Set("search_path", schema)
	location.RawQuery = query.Encode()
	return location.String()
}

// Dump returns every row of every table as text, by table. It leaves out empty tables.
func Dump(t *testing.T, db *sql.DB) map[string][]string {
	list := `SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()`
	if strings.Contains(fmt.Sprintf("%T", db.Driver()), "sqlite") {
		list = `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
	}
	tables := map[string][]string{}
	for _, table := range Rows(t, db, list) {
		if rows := Rows(t, db, "SELECT * FROM "+table); len(rows) > 0 {
			tables[table] = rows
		}
	}
	return tables
}

// Rows returns a query's rows, each with its cells joined by spaces.
func Rows(t *testing.T, db *sql.DB, query string, args ...any) (all []string) {
	t.Helper()
	rows, err := db.Query(query, args...)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		cells, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		must(t, rows.Scan(cells...))
		for i, cell := range cells {
			texts[i] = cell.(*sql.NullString).String
		}
		all = append(all, strings.Join(texts, " "))
	}
	must(t, rows.Err())
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package sql

import (
	"fmt"

	"retryproof/internal/halt"
)

// Error is a statement that the database would refuse.
type Error struct {
	// Code is PostgreSQL's SQLSTATE, such as "23505".
	Code    string
	Message string
	// Detail names the key, for a duplicate.
	Detail string
	// Before holds the results of the transaction's earlier statements, which
	// are undone, and Query the index of the query that failed.
	Before []Result
	Query  int
	// Misfits lists the candidates that kept the transaction from starting.
	Misfits []Misfit
}

func (e *Error) Error() string { return e.Message }

// The SQLSTATE codes that are raised.
const (
	codeCardinality = "21000"
	codeBadValue    = "22P02"
	codeBadTime     = "22007"
	codeOutOfRange  = "22003"
	codeDivision    = "22012"
	codeNotNull     = "23502"
	codeUnique      = "23505"
	codeCheck       = "23514"
	codeSyntax      = "42601"
	codeAmbiguous   = "42702"
	codeNoColumn    = "42703"
	codeGrouping    = "42803"
	codeMismatch    = "42804"
	codeNoFunction  = "42883"
	codeNoTable     = "42P01"
	codeNoValue     = "42P02"
	codeExists      = "42P07"
	codeNoKey       = "42P10"
)

// abort carries an error up through the recursive mapper and evaluator. It
// never leaves the package: each entry point turns it back with catch.
type abort struct{ err error }

func refuse(code, format string, args ...any) abort {
	return abort{&Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func unsupported(format string, args ...any) abort {
	return abort{halt.Unsupported("%s is not modelled in SQL", fmt.Sprintf(format, args...))}
}

func overBudget() abort { return abort{halt.OverBudget("a SQL statement does too much work")} }

// catch runs work and returns the error with which it aborted.
func catch(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

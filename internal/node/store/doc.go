// Package store models the nodes whose state other executions see.
package store

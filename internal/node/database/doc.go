// Package database models the nodes that speak SQL.
package database

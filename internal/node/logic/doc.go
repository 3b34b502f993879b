// Package logic models the nodes that only reshape or route items.
package logic

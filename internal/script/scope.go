// Package script evaluates n8n expressions and Code. Property paths are
// evaluated in Go; other JavaScript runs in a sandbox process with no I/O.
package script

import (
	"time"

	"retryproof/internal/item"
	"retryproof/internal/value"
)

// Scope is everything that a script can see during one run of one node. The
// engine implements it. An error from a method is an *Error, as n8n would
// raise it, or a halt.
type Scope interface {
	// Input returns the items of one of the node's inputs.
	Input(index int) []item.Item
	// Incoming returns the items behind $input and $json: those of the first
	// input that has any, and all of them even if the node executes once.
	Incoming() []item.Item
	// Output returns the items of another node, as $('name').all(output, run)
	// does. output may be UsualOutput or ConnectedOutput, and run -1 is the
	// latest run.
	Output(name string, output, run int) ([]item.Item, error)
	// Paired returns the item of another node that an input item came from, as
	// $('name').item does.
	Paired(name string, itemIndex int) (item.Item, error)
	// Describe returns facts about another node: {"isExecuted", "runIndex",
	// "params" (not evaluated), "context", "executeOnce"}. It fails if there is
	// no such node.
	Describe(name string) (value.Value, error)
	// Variable returns $env, $vars, $execution, $workflow, $prevNode, $runIndex,
	// $nodeVersion, $nodeId, $mode or $parameter (not evaluated) by that name, or
	// what the node added, such as $response. Any other name is undefined.
	Variable(name string) value.Value
	// NodeName returns the name of the current node.
	NodeName() string
	// Now returns the logical time, in the workflow's time zone.
	Now() time.Time
	// Seed returns a new seed for randomness. The sequence is fixed by the
	// event, attempt, node and run.
	Seed() uint64
	// StaticData returns the workflow's static data: an object with the keys
	// "global" and "node:NAME".
	StaticData() value.Value
	// SetStaticData replaces it.
	SetStaticData(data value.Value)
}

// Both of these stand for the output that leads to the current node. They differ where none does.
const (
	// UsualOutput is then the first, as for $('name').
	UsualOutput = -1
	// ConnectedOutput is then an error, as for $node["name"].
	ConnectedOutput = -2
)

// Error is an error that n8n itself would raise from an expression or Code.
type Error struct {
	// Name is "ExpressionError", "TypeError" and so on.
	Name    string
	Message string
}

func (e *Error) Error() string { return e.Message }

package store

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// operation is what a node does for one input item.
type operation func(p *parameters) ([]item.Item, error)

// eachItem runs an operation for every input item.
func eachItem(run operation) func(node.Context) (node.Output, error) {
	return func(c node.Context) (node.Output, error) {
		return node.EachItem(c, func(i int, _ item.Item) ([]item.Item, error) { return run(parametersAt(c, i)) })
	}
}

// model returns the model of a store node.
func model(access node.Access, name string, run func(node.Context) (node.Output, error)) node.Model {
	m := node.Model{Kind: node.KindStore, Access: access, Table: name, Run: run}
	if access.Writes() {
		m.Harm = node.Record
	}
	return m
}

// single returns one item for the input item, or the failure.
func single(p *parameters, json value.Value, err error) ([]item.Item, error) {
	if err != nil {
		return nil, err
	}
	return []item.Item{item.From(p.item, json)}, nil
}

// unpaired is single for an operation that does not pair its item.
func unpaired(p *parameters, json value.Value, err error) ([]item.Item, error) {
	if err != nil {
		return nil, err
	}
	return []item.Item{item.Unpaired(p.item, json)}, nil
}

// indexes returns the numbers from 0 up to count.
func indexes(count int) []int {
	list := make([]int, count)
	for i := range list {
		list[i] = i
	}
	return list
}

// flagged returns the first input item marked with an error, which is all that
// some nodes output when they fail and are set to go on.
func flagged(c node.Context, err error) item.Item {
	failed := item.Unpaired(0, parametersAt(c, 0).input())
	failed.Error = one("message", value.String(err.Error()))
	return failed
}

// asWhole runs an operation that handles all its items at once, and so fails
// for all at once. errorItem builds its only output if it is set to go on.
func asWhole(run func(node.Context) (node.Output, error), errorItem func(node.Context, error) item.Item) func(node.Context) (node.Output, error) {
	return func(c node.Context) (node.Output, error) {
		out, err := run(c)
		if err != nil && node.Continues(c, err) {
			return node.Output{{errorItem(c, err)}}, nil
		}
		return out, err
	}
}

// plainError is the usual error item, for asWhole.
func plainError(_ node.Context, err error) item.Item { return node.ErrorItem(0, err) }

var succeeded = one("success", value.True)

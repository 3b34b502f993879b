package logic

import (
	"math"
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("splitInBatches", 3, buildLoop) }

// loopState is what Loop Over Items remembers between its runs.
type loopState struct {
	// round counts the runs since the loop began, which it did in round 0.
	round   int
	batches float64
	waiting []item.Item
	// returned is the input of the latest round.
	returned *loopReturn
}

// loopReturn is a list that grows at its head, so that forks of an execution share it.
type loopReturn struct {
	items   []item.Item
	earlier *loopReturn
}

func buildLoop(n *workflow.Node) (node.Model, error) {
	model, defaultSize := node.Model{Kind: node.KindLogic, Outputs: 2}, 10
	switch {
	case n.Version < 2:
		model.Outputs = 1
	case n.Version >= 3:
		defaultSize = 1
	}
	model.Run = func(c node.Context) (node.Output, error) {
		batch, state, err := nextBatch(c, defaultSize)
		if err != nil || (n.Version < 2 && len(batch) == 0) {
			return nil, err
		}
		var done []item.Item
		if len(batch) == 0 {
			done = state.returned.all(0)
		}
		switch {
		case n.Version < 2:
			return node.Output{batch}, nil
		case n.Version < 3:
			return node.Output{batch, done}, nil
		}
		return node.Output{done, batch}, nil
	}
	return model, nil
}

func nextBatch(c node.Context, defaultSize int) ([]item.Item, loopState, error) {
	p := parametersAt(c, 0)
	size := p.get(value.Int(defaultSize), "batchSize")
	reset := cast.Identical(p.get(value.False, "options", "reset"), value.True)
	state, started := c.Memory().(loopState)
	if p.err != nil {
		return nil, state, p.err
	}
	if input := c.Input(0); !started || reset {
		state = loopState{waiting: input, batches: math.Ceil(float64(len(input)) / size.ToNumber())}
	} else {
		state.round++
		state.returned = &loopReturn{input, state.returned}
	}
	count := min(max(size.IntOr(0), 0), len(state.waiting))
	batch := fromEarlierRun(state.waiting[:count], state.round)
	state.waiting = state.waiting[count:]
	visible := value.Object(
		value.M("currentRunIndex", value.Int(state.round)),
		value.M("maxRunIndex", value.Number(state.batches)),
		value.M("noItemsLeft", value.Bool(len(state.waiting) == 0)),
	)
	if c.Node().Version >= 2 {
		visible = visible.With("done", value.Bool(count == 0))
	}
	c.Remember(state, visible)
	return batch, state, nil
}

// all returns the items of every round, oldest first. r was the input runsAgo runs ago.
func (r *loopReturn) all(runsAgo int) []item.Item {
	if r == nil {
		return nil
	}
	return append(r.earlier.all(runsAgo+1), fromEarlierRun(r.items, runsAgo)...)
}

// fromEarlierRun pairs items with the input on which they came.
func fromEarlierRun(items []item.Item, runsAgo int) []item.Item {
	items = slices.Clone(items)
	for i := range items {
		items[i].Pairs = slices.Clone(items[i].Pairs)
		for j := range items[i].Pairs {
			items[i].Pairs[j].RunsAgo = runsAgo
		}
	}
	return items
}

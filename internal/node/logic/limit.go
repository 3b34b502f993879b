package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/value"
)

func init() { register("limit", 1, plain(wholeInput(limitItems))) }

func limitItems(p *parameters, input []item.Item) ([]item.Item, error) {
	most, count := p.get(value.Int(1), "maxItems"), len(input)
	first := p.text("firstItems", "keep") == "firstItems"
	kept := most.IntOr(0)
	switch {
	case most.ToNumber() > float64(count) || (!most.Defined() && first):
		return input, nil
	case first && kept < 0:
		return input[:max(count+kept, 0)], nil
	case first:
		return input[:kept], nil
	}
	return input[min(value.Number(float64(count)-most.ToNumber()).IntOr(0), count):], nil
}

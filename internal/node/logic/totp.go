package logic

import (
	"strconv"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() {
	register("totp", 1, func(*workflow.Node) (node.Model, error) { return pure(mapItems(oneTimePassword)), nil })
}

// oneTimePassword gives a stand-in code that, like the real one, changes with each period.
func oneTimePassword(p *parameters, _ item.Item) (item.Item, error) {
	periodMs, nowMs := int64(max(p.integer(30, "options", "period"), 1))*1000, p.context.Now().UnixMilli()
	code := strings.Repeat(strconv.FormatUint(value.Mix(0, uint64(nowMs/periodMs)), 10), 10)
	return item.Item{JSON: value.Object(
		value.M("token", value.String(code[:min(max(p.integer(6, "options", "digits"), 1), 10)])),
		value.M("secondsRemaining", value.Int(int((periodMs-nowMs%periodMs)/1000))),
	)}, nil
}

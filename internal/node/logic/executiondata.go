package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/value"
)

func init() { register("executionData", 1.1, plain(mapItems(saveExecutionData))) }

// saveExecutionData only evaluates what n8n would file with the execution, since that can fail.
func saveExecutionData(p *parameters, in item.Item) (item.Item, error) {
	p.get(value.Undefined, "dataToSave")
	p.err = asOperationError(p.err)
	return in, nil
}

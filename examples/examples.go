// Package examples holds small workflows that each show one retry bug or its
// cure, and bundles the one that the demo uses.
package examples

import (
	_ "embed" // For the demo's workflow.
	"time"
)

// RefundFile is the name of the demo's workflow in this folder.
const RefundFile = "refund-webhook.json"

// RefundWorkflow is the demo's n8n export. It needs no JavaScript.
//
//go:embed refund-webhook.json
var RefundWorkflow string

// RefundEvent is the body of the demo's webhook request, for propose.Options.Events.
const RefundEvent = `{"id": "evt_refund_001", "order_id": "ord_1042", "amount": 4200}`

// RefundApproval is when the demo's contract counts as approved. It is fixed, so that the demo always gives the same capsule.
func RefundApproval() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }

package propose

import (
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/propose/shape"
	"retryproof/internal/world"
)

// vendor is how a Webhook shows who calls it.
type vendor struct {
	sender string
	// sure lists the starts of paths that only this vendor delivers.
	sure []string
	// likely lists those that settle it if the Webhook is also named after the vendor.
	likely []string
}

func vendors() []vendor {
	return []vendor{
		{"stripe", []string{"$.headers.stripe-signature", "$.body.data.object."}, []string{"$.body.type", "$.body.data"}},
		{"shopify", []string{"$.headers.x-shopify-"}, []string{"$.body.line_items", "$.body.total_price", "$.body.order_number", "$.body.id"}},
		{"github", []string{"$.headers.x-github-", "$.body.pull_request.", "$.body.head_commit."}, []string{"$.body.repository", "$.body.issue", "$.headers.x-hub-signature"}},
		{"slack", []string{"$.headers.x-slack-retry-", "$.body.event.channel", "$.body.event.thread_ts", "$.body.event.bot_id"}, []string{"$.body.event."}},
		{"telegram", []string{"$.headers.x-telegram-", "$.body.update_id", "$.body.message.chat.id", "$.body.callback_query."}, []string{"$.body.message."}},
		{"twilio", []string{"$.body.MessageSid", "$.body.SmsSid", "$.body.MessageStatus"}, []string{"$.body.Body"}},
		{"whatsapp", []string{"$.body.entry[0].changes[0].value.messages"}, nil},
		{"meta", []string{"$.body.entry[0].messaging[0].message"}, nil},
		{"hubspot", []string{"$.body[0].objectId", "$.body[0].subscriptionType", "$.body[0].portalId"}, nil},
		{"paypal", []string{"$.headers.paypal-"}, []string{"$.body.resource", "$.body.event_type"}},
		{"typeform", []string{"$.headers.typeform-signature", "$.body.form_response."}, nil},
		{"woocommerce", []string{"$.headers.x-wc-webhook-"}, []string{"$.body.billing", "$.body.line_items"}},
	}
}

// sender returns the trigger's own sender, or for a Webhook the vendor that the workflow clearly shows.
func (d *drafter) sender(trigger *engine.Site) world.Sender {
	sender, cached := d.senders[trigger]
	if cached {
		return sender
	}
	id := trigger.Model.Trigger.Sender
	if isWebhook(trigger) {
		id = d.vendorOf(trigger)
	}
	sender, known := world.SenderByID(id)
	if !known {
		sender, _ = world.SenderByID("app")
	}
	d.senders[trigger] = sender
	return sender
}

func (d *drafter) vendorOf(trigger *engine.Site) string {
	var paths []string
	d.analysis.Source(trigger).Root.Walk(func(slot *shape.Slot) {
		if len(slot.Readers) > 0 {
			paths = append(paths, slot.Path())
		}
	})
	reads := func(start string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, start) })
	}
	name := strings.ToLower(trigger.Name + " " + trigger.Node.Parameters.Get("path").Str())
	for _, v := range vendors() {
		if slices.ContainsFunc(v.sure, reads) || strings.Contains(name, v.sender) && slices.ContainsFunc(v.likely, reads) {
			return v.sender
		}
	}
	return world.UnknownSender
}

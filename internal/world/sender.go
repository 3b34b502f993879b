package world

import (
	"slices"
	"sync"
)

// Sender is how the system that delivers events behaves when it gets no 2xx.
type Sender struct {
	ID string
	// Name is how a sentence calls it.
	Name string
	// TimeoutMs is how long it waits for an answer, or 0 if that is not known.
	TimeoutMs int64
	// RetriesErrors and RetriesSilence say whether it sends the event again
	// after a non-2xx, and after a timeout or a closed connection.
	RetriesErrors, RetriesSilence bool
	// WindowMs is how long after the first delivery its last one may come.
	WindowMs int64
	// Ticks marks a sender whose second event is its next tick over the same stores.
	Ticks bool
	// Key lists the paths, in a Webhook node's item, that together identify an event.
	Key []string
	// SharesEntity marks a sender that is known to send several events about one entity.
	SharesEntity bool
	// RetryHeader counts the retries, in a header that the first delivery lacks.
	RetryHeader string
}

// UnknownSender is the id of the profile for a webhook that anything may call.
const UnknownSender = "unknown"

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	// unknownWindow outlasts a short lock, but not an hour's guard.
	unknownWindow = 30 * minute
)

func retrying(id, name string, timeoutMs, windowMs int64, key ...string) Sender {
	return Sender{ID: id, Name: name, TimeoutMs: timeoutMs, RetriesErrors: true, RetriesSilence: true, WindowMs: windowMs, Key: key}
}

func sendingOnce(id, name string, timeoutMs int64, key ...string) Sender {
	return Sender{ID: id, Name: name, TimeoutMs: timeoutMs, Key: key}
}

func ticking(id, name string) Sender { return Sender{ID: id, Name: name, Ticks: true} }

func (s Sender) sharingEntity() Sender {
	s.SharesEntity = true
	return s
}

// Senders returns every profile. The vendors' figures are from their documentation; see docs/senders.md.
func Senders() []Sender { return slices.Clone(senders()) }

var senders = sync.OnceValue(func() []Sender {
	slack := retrying("slack", "Slack", 3*second, 6*minute, "$.body.event_id")
	slack.RetryHeader = "x-slack-retry-num"
	twilio := sendingOnce("twilio", "Twilio", 15*second, "$.body.MessageSid", "$.body.MessageStatus").sharingEntity()
	twilio.RetriesSilence = true
	return []Sender{
		retrying(UnknownSender, "the sender", 0, unknownWindow),
		sendingOnce("never_retries", "the sender", 0),
		retrying("stripe", "Stripe", 0, 3*day, "$.body.id").sharingEntity(),
		retrying("shopify", "Shopify", 5*second, 4*hour, "$.headers.x-shopify-event-id").sharingEntity(),
		sendingOnce("github", "GitHub", 10*second, "$.headers.x-github-delivery").sharingEntity(),
		slack, twilio,
		retrying("telegram", "Telegram", minute, day, "$.body.update_id"),
		retrying("whatsapp", "WhatsApp", 0, 7*day, "$.body.entry[0].changes[0].value.messages[0].id"),
		retrying("meta", "Meta", 0, 36*hour, "$.body.entry[0].messaging[0].message.mid"),
		retrying("hubspot", "HubSpot", 5*second, unknownWindow, "$.body[0].eventId").sharingEntity(),
		retrying("paypal", "PayPal", 0, 3*day, "$.body.id").sharingEntity(),
		retrying("typeform", "Typeform", 30*second, 10*hour, "$.body.event_id"),
		sendingOnce("woocommerce", "WooCommerce", minute).sharingEntity(),
		retrying("svix", "Svix", 15*second, 27*hour, "$.headers.webhook-id"),
		sendingOnce("app", "the app", 0),
		sendingOnce("form", "the form", 0),
		sendingOnce("chat", "the chat", 0),
		sendingOnce("workflow", "the calling workflow", 0),
		sendingOnce("error", "n8n", 0),
		sendingOnce("poll", "the poll", 0),
		ticking("schedule", "the schedule"),
		ticking("manual", "a manual start"),
	}
})

// SenderByID returns the profile with that id.
func SenderByID(id string) (Sender, bool) {
	for _, s := range senders() {
		if s.ID == id {
			return s, true
		}
	}
	return Sender{}, false
}

// Retries reports whether the sender ever sends an event again by itself.
func (s Sender) Retries() bool { return s.RetriesErrors || s.RetriesSilence }

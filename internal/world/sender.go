package world

import "slices"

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
	// DelayMs is the logical time between an event's later deliveries.
	DelayMs int64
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
	// typicalDelay lets a short lock expire between attempts, and an hour's guard last.
	typicalDelay = 10 * minute
)

func retrying(id, name string, timeoutMs int64, key ...string) Sender {
	return Sender{ID: id, Name: name, TimeoutMs: timeoutMs, RetriesErrors: true, RetriesSilence: true, DelayMs: typicalDelay, Key: key}
}

func sendingOnce(id, name string, timeoutMs int64, key ...string) Sender {
	return Sender{ID: id, Name: name, TimeoutMs: timeoutMs, DelayMs: typicalDelay, Key: key}
}

func ticking(id, name string) Sender { return Sender{ID: id, Name: name, DelayMs: second, Ticks: true} }

func (s Sender) sharingEntity() Sender {
	s.SharesEntity = true
	return s
}

// Senders returns every profile. The vendors' figures are from their documentation; see docs/senders.md.
func Senders() []Sender {
	slack := retrying("slack", "Slack", 3*second, "$.body.event_id")
	slack.DelayMs, slack.RetryHeader = minute, "x-slack-retry-num"
	telegram := retrying("telegram", "Telegram", minute, "$.body.update_id")
	telegram.DelayMs = minute
	twilio := sendingOnce("twilio", "Twilio", 15*second, "$.body.MessageSid", "$.body.MessageStatus").sharingEntity()
	twilio.RetriesSilence, twilio.DelayMs = true, second
	return []Sender{
		retrying(UnknownSender, "the sender", 0),
		sendingOnce("never_retries", "the sender", 0),
		retrying("stripe", "Stripe", 0, "$.body.id").sharingEntity(),
		retrying("shopify", "Shopify", 5*second, "$.headers.x-shopify-event-id").sharingEntity(),
		sendingOnce("github", "GitHub", 10*second, "$.headers.x-github-delivery").sharingEntity(),
		slack, telegram, twilio,
		retrying("whatsapp", "WhatsApp", 0, "$.body.entry[0].changes[0].value.messages[0].id"),
		retrying("meta", "Meta", 0, "$.body.entry[0].messaging[0].message.mid"),
		retrying("hubspot", "HubSpot", 5*second, "$.body[0].eventId").sharingEntity(),
		retrying("paypal", "PayPal", 0, "$.body.id").sharingEntity(),
		retrying("typeform", "Typeform", 30*second, "$.body.event_id"),
		sendingOnce("woocommerce", "WooCommerce", minute).sharingEntity(),
		retrying("svix", "Svix", 15*second, "$.headers.webhook-id"),
		sendingOnce("app", "the app", 0),
		sendingOnce("form", "the form", 0),
		sendingOnce("chat", "the chat", 0),
		sendingOnce("workflow", "the calling workflow", 0),
		sendingOnce("error", "n8n", 0),
		{ID: "poll", Name: "the poll", DelayMs: second},
		ticking("schedule", "the schedule"),
		ticking("manual", "a manual start"),
	}
}

// SenderByID returns the profile with that id.
func SenderByID(id string) (Sender, bool) {
	senders := Senders()
	if i := slices.IndexFunc(senders, func(s Sender) bool { return s.ID == id }); i >= 0 {
		return senders[i], true
	}
	return Sender{}, false
}

// Retries reports whether the sender ever sends an event again by itself.
func (s Sender) Retries() bool { return s.RetriesErrors || s.RetriesSilence }

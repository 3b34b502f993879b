package endpoint

import (
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/value"
)

// Key says how a provider takes an idempotency key.
type Key struct {
	// Header or BodyField names where the key goes. Both are empty if Support is KeyIgnored.
	Header, BodyField string
	Support           node.KeySupport
}

// standardHeader is the header of the IETF draft, the best guess for an unknown host.
const standardHeader = "Idempotency-Key"

// KeyFor returns how the provider at an address takes an idempotency key.
func KeyFor(to Address) Key {
	at := func(hosts ...string) bool { return matches(to.Host, hosts) }
	post := to.Method == "POST"
	switch {
	case post && at("api.stripe.com", "*.adyen.com", "*.adyenpayments.com", "api.svix.com", "api.*.svix.com"),
		post && at("api.resend.com") && matches(strings.TrimRight(to.Path, "/"), []string{"/emails", "/emails/batch"}):
		return Key{Header: standardHeader, Support: node.KeyHonoured}
	case at("*.paypal.com"):
		key := Key{Header: "PayPal-Request-Id"}
		// Not every PayPal API takes the header.
		if post && matches(to.Path, []string{"/v2/payments/*", "/v2/checkout/orders*", "/v1/payments/payouts", "/v1/billing/subscriptions", "/v3/vault/*"}) {
			key.Support = node.KeyHonoured
		}
		return key
	case at("connect.squareup.com", "connect.squareupsandbox.com"):
		return Key{BodyField: "idempotency_key", Support: node.KeyHonoured}
	case at("api.mercadopago.com"):
		return Key{Header: "X-Idempotency-Key"}
	case at("api.yookassa.ru"):
		return Key{Header: "Idempotence-Key"}
	case at("slack.com", "*.slack.com", "gmail.googleapis.com", "sheets.googleapis.com", "api.telegram.org", "api.twilio.com"),
		at("www.googleapis.com") && strings.Contains(to.Path, "/gmail/"):
		return Key{Support: node.KeyIgnored}
	}
	return Key{Header: standardHeader}
}

// SentKey returns the idempotency key that a request carries, and what the
// provider does with it. A key in a place where a known provider does not look
// is ignored. For an unknown provider, only the standard header is a key.
func SentKey(request node.Request) (string, node.KeySupport) {
	key := KeyFor(Address{request.Method, request.Host, request.Path})
	sent := request.Headers.Get(strings.ToLower(key.Header))
	if key.BodyField != "" {
		sent = request.Body.Get(key.BodyField)
	}
	if sent.Truthy() {
		return sent.ToString(), key.Support
	}
	if key.Support == node.KeyUnknown {
		return "", key.Support
	}
	for _, fields := range []value.Value{request.Headers, request.Body} {
		for name, field := range fields.Members() {
			if field.Str() != "" && strings.Contains(strings.ToLower(name), "idempoten") {
				return field.Str(), node.KeyIgnored
			}
		}
	}
	return "", key.Support
}

// TermsFor returns how far a key holds at an address, by the vendor's documentation.
func TermsFor(to Address) node.KeyTerms {
	at := func(path string, hosts ...string) bool {
		return matches(to.Host, hosts) && strings.HasPrefix(to.Path, path)
	}
	switch {
	case at("/v1/", "api.stripe.com"):
		return node.KeyTerms{SpansPaths: true, KeptHours: 24}
	case at("", "api.resend.com"):
		return node.KeyTerms{KeptHours: 24}
	case at("", "api.svix.com", "api.*.svix.com"):
		return node.KeyTerms{KeptHours: 12}
	case at("/v2/checkout/orders", "*.paypal.com"):
		return node.KeyTerms{KeptHours: 6}
	case at("/v3/vault/", "*.paypal.com"):
		return node.KeyTerms{KeptHours: 3}
	case at("/v1/billing/subscriptions", "*.paypal.com"):
		return node.KeyTerms{KeptHours: 72}
	}
	return node.KeyTerms{}
}

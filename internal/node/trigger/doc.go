// Package trigger models the triggers other than Webhook.
package trigger

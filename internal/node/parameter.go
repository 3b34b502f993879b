package node

import (
	"strings"

	"retryproof/internal/value"
)

// IsExpression reports whether n8n evaluates an exported parameter.
func IsExpression(parameter value.Value) bool { return strings.HasPrefix(parameter.Str(), "=") }

// Located returns the value of a resource locator, and any other value as it is.
func Located(parameter value.Value) value.Value {
	if parameter.IsObject() {
		return parameter.Get("value")
	}
	return parameter
}

package script

import (
	"strings"
	"testing"

	"retryproof/internal/halt"
)

func TestTheParsersLimitBlocksRatherThanFails(t *testing.T) {
	for source, blocked := range map[string]bool{
		strings.Repeat("1+", 2000) + "1":                            true,
		strings.Repeat("(", 2000) + "1" + strings.Repeat(")", 2000): true,
		"1 + + * 'too many nested'":                                 false,
	} {
		if _, err := parseExpression(source); err == nil || (halt.As(err) != nil) != blocked {
			t.Errorf("%.20s: got %v", source, err)
		}
	}
}

package call

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"retryproof/internal/node"
	"retryproof/internal/value"
)

// stable is the counterpart of node.Unique: inside a string of an answer it
// stands for a number that depends only on what the call is about. It keeps two
// events apart without telling two attempts apart.
const stable = "{{stable}}"

// passing matches what differs between attempts and changes no fact: a time of
// day, and the prose of an earlier model's sample.
var passing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|Sample [a-z]+ (?:\d )?\d{9}`)
})

// settle replaces stable in an answer about subject.
func settle(answer, subject value.Value) value.Value {
	var number string
	return answer.MapStrings(func(text string) string {
		if !strings.Contains(text, stable) {
			return text
		}
		if number == "" {
			number = strconv.FormatUint(100_000+subject.MapStrings(lasting).Hash()%900_000, 10)
		}
		return strings.ReplaceAll(text, stable, number)
	})
}

func lasting(text string) string {
	// The pattern is slow on a long prompt, so it sees only the lines with a digit.
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if strings.ContainsAny(line, "0123456789") {
			line = passing().ReplaceAllString(line, "")
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// stabilize turns every node.Unique of a sample into stable.
func stabilize(sample value.Value) value.Value {
	return sample.MapStrings(func(text string) string { return strings.ReplaceAll(text, node.Unique, stable) })
}

package secret

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run ./generate

// A table has one rule a line: name, keywords, least entropy and pattern, between tabs.
var (
	//go:embed vendors.tsv
	vendorTable string
	//go:embed gitleaks.tsv
	gitleaksTable string
)

// longestToken is the length past which a run of token bytes is taken for encoded data.
const longestToken = 4096

// rule is one token shape. Its pattern's first group, if any, is the secret.
type rule struct {
	keywords []string
	entropy  float64
	// pattern compiles on the first hit of a keyword, as compiling all would take longer than a scan.
	pattern func() *regexp.Regexp
}

var rules = sync.OnceValue(func() []rule {
	var all []rule
	for line := range strings.Lines(vendorTable + gitleaksTable) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); line[0] != '#' {
			least, _ := strconv.ParseFloat(fields[2], 64)
			pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(fields[3]) })
			all = append(all, rule{strings.Split(fields[1], ","), least, pattern})
		}
	}
	return all
})

// findTokens appends the vendors' tokens in text. Rules see only the runs that could hold one.
func findTokens(spans []span, text string) []span {
	for start := 0; start+shortestRandom <= len(text); {
		end := start
		for end < len(text) && isTokenByte(text[end]) {
			end++
		}
		if run := text[start:end]; len(run) >= shortestRandom && len(run) <= longestToken && mayHoldToken(run) {
			spans = appendTokens(spans, run, start)
		}
		start = end + 1
	}
	return spans
}

func isTokenByte(b byte) bool {
	return isWordByte(b) || b == '-' || b == '.' || b == '+' || b == '/' || b == '=' || b == '~' || b == ':'
}

// mayHoldToken passes over names, paths and UUIDs, which are most of the long runs.
func mayHoldToken(run string) bool {
	if len(run) == 36 && run[8] == '-' && run[13] == '-' && run[18] == '-' && run[23] == '-' {
		return false
	}
	unusual, length := 0, 0
	for i := range len(run) {
		if length++; !isLetter(run[i]) && !isDigit(run[i]) {
			length = 0
		} else if isDigit(run[i]) || isUpper(run[i]) {
			unusual++
		}
		if unusual >= 5 || length >= 24 {
			return true
		}
	}
	return false
}

func appendTokens(spans []span, run string, offset int) []span {
	lower := strings.ToLower(run)
	for _, r := range rules() {
		if !r.mentionedIn(lower) {
			continue
		}
		for _, match := range r.pattern().FindAllStringSubmatchIndex(run, -1) {
			if len(match) > 2 && match[2] >= 0 {
				match = match[2:]
			}
			if found := run[match[0]:match[1]]; entropy(found) >= r.entropy && !isExample(found) {
				spans = append(spans, span{offset + match[0], offset + match[1]})
			}
		}
	}
	return spans
}

func (r rule) mentionedIn(lower string) bool {
	for _, keyword := range r.keywords {
		if strings.Contains(lower, keyword) {
			return true
		}
	}
	return false
}

package shape

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// pattern is a JavaScript pattern, as far as Go can follow it. It only guides
// the choice of a value: a probe runs the real one.
type pattern struct {
	tree     *syntax.Regexp
	compiled *regexp.Regexp
}

// maxPatterns bounds the cache, which a server shares between uploads.
const maxPatterns = 1024

var patterns struct {
	sync.Mutex
	bySource map[string]pattern
}

var (
	lookaround    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?<?[=!](?:[^()\\]|\\.|\([^()]*\))*\)`) })
	unicodeEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\u\{?([0-9a-fA-F]{4,5})\}?`) })
)

func patternOf(written string) pattern {
	patterns.Lock()
	defer patterns.Unlock()
	p, cached := patterns.bySource[written]
	if !cached {
		if len(patterns.bySource)%maxPatterns == 0 {
			patterns.bySource = map[string]pattern{}
		}
		p = translate(written)
		patterns.bySource[written] = p
	}
	return p
}

func translate(written string) pattern {
	source := written
	if end := strings.LastIndex(written, "/"); end > 0 && written[0] == '/' {
		source = written[1:end]
		for _, flag := range "ims" {
			if strings.ContainsRune(written[end:], flag) {
				source = "(?" + string(flag) + ")" + source
			}
		}
	}
	source = unicodeEscape().ReplaceAllString(lookaround().ReplaceAllString(source, ""), `\x{$1}`)
	compiled, err := regexp.Compile(source)
	if err != nil {
		return pattern{}
	}
	tree, _ := syntax.Parse(source, syntax.Perl)
	return pattern{tree, compiled}
}

// matches returns unsure if Go cannot follow the pattern.
func (p pattern) matches(text string, unsure bool) bool {
	if p.compiled == nil {
		return unsure
	}
	return p.compiled.MatchString(text)
}

// example returns a text that matches, and differs by position where it can.
func (p pattern) example(position int) string {
	var text strings.Builder
	if p.tree != nil {
		writeExample(&text, p.tree, position)
	}
	return text.String()
}

func writeExample(text *strings.Builder, tree *syntax.Regexp, position int) {
	times := 1
	switch tree.Op {
	case syntax.OpLiteral:
		literal := string(tree.Rune)
		if tree.Flags&syntax.FoldCase != 0 {
			literal = strings.ToLower(literal)
		}
		text.WriteString(literal)
	case syntax.OpCharClass:
		text.WriteRune(pick(tree.Rune, position))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteRune(pick([]rune{'a', 'z'}, position))
	case syntax.OpAlternate:
		writeExample(text, tree.Sub[0], position)
		return
	case syntax.OpQuest:
		times = 0
	case syntax.OpRepeat:
		times = tree.Min
	default:
	}
	for ; times > 0 && text.Len() < maxLength; times-- {
		for _, sub := range tree.Sub {
			writeExample(text, sub, position)
		}
	}
}

// pick returns a plain character from a list of ranges.
func pick(ranges []rune, position int) rune {
	for _, letter := range []rune{'a' + rune(position%6), '1' + rune(position%8), 'A' + rune(position%6), ' ', '1', ':', '-'} {
		for i := 0; i+1 < len(ranges); i += 2 {
			if ranges[i] <= letter && letter <= ranges[i+1] {
				return letter
			}
		}
	}
	if len(ranges) == 0 {
		return 'a'
	}
	return ranges[0]
}

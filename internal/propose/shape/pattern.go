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

// groups returns what the first match captures, or the match itself if it captures nothing.
func (p pattern) groups(text string) []string {
	found := p.compiled.FindStringSubmatch(text)
	if len(found) > 1 {
		return found[1:]
	}
	return found
}

// example returns a text that matches, and differs by position where it can.
// group, if set, may replace a group's text, and insist on an optional one.
func (p pattern) example(position int, group func(index int, usual string) (text string, needed bool)) string {
	if p.tree == nil {
		return ""
	}
	w := exampleWriter{position: position, group: group}
	text, _ := w.write(p.tree)
	if group != nil {
		text, _ = group(0, text)
	}
	return text
}

type exampleWriter struct {
	position int
	group    func(index int, usual string) (string, bool)
}

func (w exampleWriter) write(tree *syntax.Regexp) (text string, needed bool) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(tree.Rune)), false
		}
		return string(tree.Rune), false
	case syntax.OpCharClass:
		return string(pick(tree.Rune, w.position)), false
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string(pick([]rune{'a', 'z'}, w.position)), false
	case syntax.OpAlternate:
		return w.write(tree.Sub[0])
	default:
	}
	for _, sub := range tree.Sub {
		subText, subNeeded := w.write(sub)
		text, needed = text+subText, needed || subNeeded
	}
	switch {
	case tree.Op == syntax.OpCapture && w.group != nil:
		replaced, insists := w.group(tree.Cap, text)
		return replaced, needed || insists
	case tree.Op == syntax.OpQuest && !needed:
		return "", false
	case tree.Op == syntax.OpRepeat:
		return strings.Repeat(text, min(tree.Min, maxLength/(len(text)+1))), needed
	}
	return text, needed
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

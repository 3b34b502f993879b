package call

import (
	"regexp"
	"strings"
	"sync"

	"retryproof/internal/value"
)

// hole stands for an expression in a prompt.
const hole = "\x00"

// sketch reads the JSON that people draw in prompts, which is seldom valid:
//
//	{"score": 0-100, tier: "hot" | "cold", // why
//	 "tags": [string, ...]}
//
// It never fails, and reads each byte a bounded number of times.
type sketch struct {
	rest string
	// fields counts the keys read whose value is no expression. An object full
	// of expressions is the prompt's input, not the shape of its answer.
	fields int
}

// findSketch returns an example of the object, or list of objects, that a text
// draws with the most fields. It is undefined if the text draws none.
func findSketch(text string) (example value.Value) {
	s, most := sketch{rest: text}, 0
	for {
		start := strings.IndexByte(s.rest, '{')
		if start < 0 {
			return example
		}
		inList := strings.HasSuffix(strings.TrimRight(s.rest[:start], " \t\r\n"), "[")
		s.rest, s.fields = s.rest[start+1:], 0
		s.skipFiller()
		if _, length := keyAt(s.rest); length == 0 {
			continue
		}
		found := s.object(1)
		if inList {
			found = value.Array(found)
		}
		if s.fields > 0 && s.fields >= most {
			example, most = found, s.fields
		}
	}
}

// longestKey keeps the look for a key from reading far ahead.
const longestKey = 80

// keyAt returns the key that text starts with, and its length up to the colon.
func keyAt(text string) (key string, length int) {
	before, _, found := strings.Cut(text[:min(len(text), longestKey)], ":")
	key = strings.TrimRight(before, " ?")
	if quoted := len(key) > 2 && (key[0] == '"' || key[0] == '\'') && key[len(key)-1] == key[0]; quoted {
		key = key[1 : len(key)-1]
	} else if strings.Contains(key, " ") {
		return "", 0
	}
	if !found || key == "" || strings.ContainsAny(key, "\"\n{}[],"+hole) {
		return "", 0
	}
	return key, len(before) + 1
}

// skipFiller skips space, commas, dots and comments.
func (s *sketch) skipFiller() {
	for {
		s.rest = strings.TrimLeft(s.rest, " \t\r\n,.…")
		switch {
		case strings.HasPrefix(s.rest, "//"), strings.HasPrefix(s.rest, "#"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		case strings.HasPrefix(s.rest, "/*"):
			_, s.rest, _ = strings.Cut(s.rest, "*/")
		default:
			return
		}
	}
}

// closes skips filler, and reports and skips the end of an object or list.
func (s *sketch) closes() bool {
	s.skipFiller()
	if s.rest != "" && s.rest[0] != '}' && s.rest[0] != ']' {
		return false
	}
	s.rest = s.rest[min(1, len(s.rest)):]
	return true
}

func (s *sketch) object(depth int) value.Value {
	var object value.Builder
	for !s.closes() {
		key, length := keyAt(s.rest)
		s.rest = strings.TrimLeft(s.rest[length:], " \t\r\n")
		member := s.value(depth)
		if length > 0 {
			object.Set(key, member.Or(value.String("")))
			if member.Defined() {
				s.fields++
			}
		}
	}
	return object.Value()
}

func (s *sketch) value(depth int) value.Value {
	switch {
	case depth < deepest && strings.HasPrefix(s.rest, "{"):
		s.rest = s.rest[1:]
		return s.object(depth + 1)
	case depth < deepest && strings.HasPrefix(s.rest, "["):
		s.rest = s.rest[1:]
		var elements []value.Value
		for !s.closes() {
			if element := s.value(depth + 1); element.Defined() && (len(elements) == 0 || element.Kind() == elements[0].Kind()) {
				elements = append(elements, element)
			}
		}
		return value.Array(elements...)
	}
	return scalarExample(s.scalar())
}

// scalar returns the text up to the end of the line, or to a comma, comment or
// closing bracket outside quotes and brackets.
func (s *sketch) scalar() string {
	end, quoted, open := 0, false, 0
scan:
	for ; end < len(s.rest) && s.rest[end] != '\n'; end++ {
		switch letter := s.rest[end]; {
		case letter == '\\' && end+1 < len(s.rest):
			end++
		case letter == '"':
			quoted = !quoted
		case quoted:
		case strings.IndexByte("(<[{", letter) >= 0:
			open++
		case open > 0 && strings.IndexByte(")>]}", letter) >= 0:
			open--
		case open == 0 && (strings.IndexByte(",]}", letter) >= 0 || strings.HasPrefix(s.rest[end:], " //")):
			break scan
		}
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	return strings.TrimSpace(text)
}

var (
	sketchedNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^["<(]?(?:number|integer|int|float)\b|^[<(]?-?\d|^<.*(?:\d ?(?:-|–|to) ?\d|number|integer)`)
	})
	sketchedRange   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d ?(?:-|–|to|and) ?(\d+(?:\.\d+)?)`) })
	sketchedBoolean = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^["<(]?(?:bool|true ?(?:/|\||or) ?false)|^<?(?:true|false)\b`)
	})
)

// scalarExample returns a value of the type that text describes, or undefined for an expression.
func scalarExample(text string) value.Value {
	if strings.Contains(text, hole) {
		return value.Undefined
	}
	literal, err := value.Parse([]byte(text))
	switch {
	case err == nil && (literal.IsNumber() || literal.IsBool()):
		return literal
	case text == "null":
		return value.String("")
	case sketchedBoolean().MatchString(text):
		return value.True
	case sketchedNumber().MatchString(text):
		if match := sketchedRange().FindStringSubmatch(text); match != nil {
			return number(match[1])
		}
		return value.Int(1)
	case strings.HasSuffix(text, "[]"):
		return value.EmptyArray
	case err == nil && literal.IsString():
		return literal
	case strings.HasPrefix(text, `"`) && strings.Count(text, `"`) == 2:
		return value.String(strings.Split(text, `"`)[1])
	}
	return value.String(strings.NewReplacer(`"`, "", "'", "").Replace(text))
}

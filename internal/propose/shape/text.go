package shape

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/value"
)

// maxPieces bounds the words or lines that a goal can ask of a text.
const maxPieces = 600

// inText reports whether the slot is something that the workflow takes out of a text.
func (s *Slot) inText() bool { return s.Step >= Parsed }

// compose changes a text so that the workflow finds in it what it takes out.
func (r *Renderer) compose(s *Slot, text string, position int) string {
	for _, child := range s.Children {
		if !r.wanted(child) {
			continue
		}
		switch child.Step {
		case Split:
			text = r.split(child, text, position)
		case Matched:
			text = r.matched(child, text, position)
		case Decoded:
			text = base64.StdEncoding.EncodeToString([]byte(asText(r.slot(child, value.Undefined, position))))
		default:
		}
	}
	return text
}

func asText(v value.Value) string {
	if v.IsObject() || v.IsArray() {
		return v.JSON()
	}
	return v.Or(value.String("")).ToString()
}

func (r *Renderer) split(s *Slot, text string, position int) string {
	separator := s.Name
	if len(separator) > 2 && separator[0] == '/' {
		separator = patternOf(separator).example(position, nil)
	}
	if separator == "" {
		return text
	}
	pieces := texts(strings.Split(text, separator)...)
	for _, child := range s.Children {
		index, _ := strconv.Atoi(child.Name)
		if !r.wanted(child) || child.Step != Piece {
			continue
		}
		for len(pieces) <= index {
			pieces = append(pieces, value.String("part"+strconv.Itoa(position)))
		}
		pieces[index] = r.slot(child, pieces[index], position)
	}
	all, _ := meet(value.Array(pieces...), value.Array(pieces...), r.goals(s), position)
	parts := make([]string, all.Len())
	for i, piece := range all.Elems() {
		parts[i] = asText(piece)
	}
	return strings.Join(parts, separator)
}

func (r *Renderer) matched(s *Slot, text string, position int) string {
	p := patternOf(s.Name)
	demanded := slices.ContainsFunc(s.Children, func(child *Slot) bool { return r.Demands.Needs(child) })
	if !slices.ContainsFunc(s.Children, r.wanted) && !r.Demands.Needs(s) || !demanded && p.matches(text, true) {
		return text
	}
	example := p.example(position, func(group int, usual string) (string, bool) {
		child := s.Find(Piece, strconv.Itoa(group))
		if child == nil || !r.wanted(child) {
			return usual, false
		}
		return asText(r.slot(child, value.String(usual), position)), r.Demands.Needs(child)
	})
	// A line break comes last, since it would break a JSON body that the text or a group is put into.
	for _, both := range []string{text + " " + example, text + example, example + " " + text, text + "\n" + example, example + "\n" + text} {
		if keepsMatches(s, both, text, example) {
			return both
		}
	}
	if both := example + "\n" + text; p.matches(both, false) {
		return both
	}
	return example
}

// keepsMatches reports whether a joined text gives the slot's pattern the groups
// of its example, and leaves to the patterns before it those that they had.
func keepsMatches(s *Slot, joined, before, example string) bool {
	for _, earlier := range s.Parent.Children[:slices.Index(s.Parent.Children, s)] {
		if earlier.Step != Matched {
			continue
		}
		if p := patternOf(earlier.Name); p.matches(before, false) && !slices.Equal(p.groups(before), p.groups(joined)) {
			return false
		}
	}
	p := patternOf(s.Name)
	return p.matches(joined, false) && slices.Equal(p.groups(example), p.groups(joined))
}

func (r *Renderer) jsonText(s, parsed *Slot, sample value.Value, position int) value.Value {
	inside, _ := value.Parse([]byte(sample.Str()))
	if !inside.Defined() && len(parsed.Children) == 0 && parsed.kind == Unknown {
		inside = value.Object(value.M("text", value.String("Sample "+strconv.Itoa(position))))
	}
	if inside = r.slot(parsed, inside, position); !inside.Defined() {
		return value.String("This is not JSON")
	}
	text := inside.JSON()
	fenced := "```json\n" + text + "\n```"
	for _, child := range s.Children {
		// A text that is searched for a code block may also be parsed as it is, which a fence would break.
		if child.Step == Matched && strings.Contains(child.Name, "```") && !patternOf(child.Name).matches(text, true) && patternOf(child.Name).matches(fenced, false) {
			return value.String(fenced)
		}
		if child.Step == Split && strings.HasPrefix(child.Name, "```") && r.wanted(child) {
			return value.String(fenced)
		}
	}
	return value.String(text)
}

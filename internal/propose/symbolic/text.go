package symbolic

import (
	"strconv"
	"strings"

	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
)

// keepingMethods change a text in ways that most tests do not notice.
const keepingMethods = "trim trimStart trimEnd toLowerCase toUpperCase toLocaleLowerCase replace replaceAll normalize " +
	"substring substr padStart padEnd removeTags removeMarkdown toTitleCase toSentenceCase urlDecode urlEncode"

func (r *reader) textMethod(receiver *term, name string, args []*term) *term {
	subject := argument(args, 0)
	if shape.Among(name, keepingMethods+" split startsWith endsWith match matchAll search charAt isEmail isUrl extractDomain extractEmail extractUrl base64Decode") {
		r.expect(receiver, shape.Text, true)
	}
	switch name {
	case "startsWith":
		return r.compare(shape.StartsWith, receiver, subject)
	case "endsWith":
		return r.compare(shape.EndsWith, receiver, subject)
	case "match":
		return r.matching(receiver, subject, false)
	case "matchAll":
		found := r.matching(receiver, subject, false)
		return &term{op: list, origin: unknown(receiver), parts: []part{{is: found, when: found}}}
	case "isEmail":
		return r.matching(receiver, fixed(looksLikeEmail().Operand), true)
	case "isUrl":
		return r.matching(receiver, fixed(looksLikeURL().Operand), true)
	case "split":
		return r.split(receiver, subject)
	case "base64Decode":
		return r.inside(receiver, shape.Decoded, "")
	}
	switch {
	case receiver.op == constant && name == "toLowerCase":
		return fixed(value.String(strings.ToLower(receiver.value.Str())))
	case receiver.op == constant && name == "trim":
		return fixed(value.String(strings.TrimSpace(receiver.value.Str())))
	case shape.Among(name, keepingMethods):
		return apply(same, receiver)
	}
	return unknown(append([]*term{receiver}, args...)...)
}

func looksLikeURL() shape.Goal {
	return shape.Goal{Test: shape.Matches, Operand: value.String(`/^https:\/\/example\.com\/\w+/`)}
}

func looksLikeEmail() shape.Goal {
	return shape.Goal{Test: shape.Matches, Operand: value.String(`/^\w+@example\.com$/`)}
}

// inside returns what is taken out of a text.
func (r *reader) inside(text *term, step shape.Step, name string) *term {
	return r.read(r.through(text, func(t *term) *term {
		if t.op == slot && t.slot.Parent != nil {
			return at(t.slot.Child(step, name))
		}
		if t.op == joined && step == shape.Matched {
			return apply(match, t, fixed(value.String(name)))
		}
		return unknown(t)
	}))
}

func (r *reader) split(text, separator *term) *term {
	switch {
	case separator.op != constant:
		return unknown(text, separator)
	case text.op != constant:
		return r.inside(text, shape.Split, separator.value.Str())
	}
	result := &term{op: list}
	for piece := range strings.SplitSeq(text.value.Str(), separator.value.Str()) {
		result.parts = append(result.parts, part{is: fixed(value.String(piece)), when: truth(true)})
	}
	return result
}

func (r *reader) matching(text, pattern *term, asTruth bool) *term {
	switch {
	case pattern.op != constant:
		return unknown(text, pattern)
	case asTruth:
		r.expect(text, shape.Text, false)
		return ask(shape.Matches, text, pattern)
	}
	return r.inside(text, shape.Matched, pattern.value.Str())
}

func isPieces(s *shape.Slot) bool { return s.Step == shape.Split || s.Step == shape.Matched }

func piece(s *shape.Slot, index int) *term { return at(s.Child(shape.Piece, strconv.Itoa(index))) }

// parse is JSON.parse. JSON that is cut out of a text is taken to be the whole text.
func (r *reader) parse(t *term) *term {
	return r.read(r.through(t, func(t *term) *term {
		switch {
		case t.op == slot && t.slot.Parent != nil:
			whole := t.slot
			for whole.Step == shape.Piece && isPieces(whole.Parent) || isPieces(whole) {
				whole = whole.Parent
			}
			parsed := at(whole.Child(shape.Parsed, ""))
			r.breaks = append(r.breaks, negate(exists(parsed)))
			return parsed
		case t.op == constant:
			v, _ := value.Parse([]byte(t.value.Str()))
			return fromValue(v)
		case t.op == object || t.op == list || t.op == slot:
			return t
		}
		return unknown(t)
	}))
}

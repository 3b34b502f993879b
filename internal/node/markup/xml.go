package markup

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"retryproof/internal/limit"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// XMLStyle is how XML and JSON correspond.
type XMLStyle struct {
	// AttributeKey and TextKey name the members that hold an element's attributes and text.
	AttributeKey, TextKey string

	// These apply to reading.
	AlwaysArrays, DropRoot, IgnoreAttributes, MergeAttributes bool
	Trim, SqueezeSpaces, LowerCaseTags                        bool

	// These apply to writing.
	RootName        string
	Headless, CDATA bool
}

// ErrMalformedXML reports text that is not XML.
var ErrMalformedXML = errors.New("the text is not well-formed XML")

var severalSpaces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s{2,}`) })

// FromXML reads the first element of a document. Blank text gives null.
func FromXML(text string, style XMLStyle) (value.Value, error) {
	if strings.TrimSpace(text) == "" {
		return value.Null, nil
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.Entity = xml.HTMLEntity
	// The text is decoded already, whatever its declaration says.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		token, err := decoder.RawToken()
		if data, isText := token.(xml.CharData); err != nil || (isText && strings.TrimSpace(string(data)) != "") {
			return value.Undefined, ErrMalformedXML
		}
		if start, ok := token.(xml.StartElement); ok {
			root, err := style.readElement(decoder, start, 1)
			if style.DropRoot {
				return root, err
			}
			return value.Object(value.M(style.tagName(start.Name), root)), err
		}
	}
}

func safeName(name xml.Name) string {
	if name.Space != "" {
		return name.Space + ":" + name.Local
	}
	if field.Reserved(name.Local) {
		return "sanitized_" + name.Local
	}
	return name.Local
}

func (s XMLStyle) tagName(name xml.Name) string {
	if s.LowerCaseTags {
		name = xml.Name{Space: strings.ToLower(name.Space), Local: strings.ToLower(name.Local)}
	}
	return safeName(name)
}

// siblings collects the values that share a key.
type siblings struct {
	keys   []string
	values map[string][]value.Value
}

func (s *siblings) add(key string, v value.Value) {
	if s.values == nil {
		s.values = map[string][]value.Value{}
	}
	if s.values[key] == nil {
		s.keys = append(s.keys, key)
	}
	s.values[key] = append(s.values[key], v)
}

func (s XMLStyle) readElement(decoder *xml.Decoder, start xml.StartElement, depth int) (value.Value, error) {
	if depth > limit.Depth {
		return value.Undefined, value.ErrTooDeep
	}
	var attributes value.Builder
	var children siblings
	for _, a := range start.Attr {
		switch {
		case s.IgnoreAttributes:
		case s.MergeAttributes:
			children.add(safeName(a.Name), value.String(a.Value))
		default:
			attributes.Set(safeName(a.Name), value.String(a.Value))
		}
	}
	var text strings.Builder
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return value.Undefined, ErrMalformedXML
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			child, err := s.readElement(decoder, token, depth+1)
			if err != nil {
				return child, err
			}
			children.add(s.tagName(token.Name), child)
		case xml.EndElement:
			if token.Name != start.Name {
				return value.Undefined, ErrMalformedXML
			}
			return s.assemble(text.String(), attributes.Value(), children), nil
		}
	}
}

func (s XMLStyle) assemble(text string, attributes value.Value, children siblings) value.Value {
	blank := strings.TrimSpace(text) == ""
	if s.SqueezeSpaces && !blank {
		text = severalSpaces().ReplaceAllString(text, " ")
	}
	if (s.Trim || s.SqueezeSpaces) && !blank {
		text = strings.TrimSpace(text)
	}
	if attributes.Len() == 0 && len(children.keys) == 0 {
		return value.String(text)
	}
	var b value.Builder
	if !blank {
		b.Set(s.TextKey, value.String(text))
	}
	if attributes.Len() > 0 {
		b.Set(s.AttributeKey, attributes)
	}
	for _, key := range children.keys {
		if values := children.values[key]; len(values) == 1 && !s.AlwaysArrays {
			b.Set(key, values[0])
		} else {
			b.Set(key, value.Array(values...))
		}
	}
	return b.Value()
}

package markup

import (
	"fmt"
	"strings"
	"unicode"

	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// ToXML writes an object as an indented document. A lone member is the root, unless the style names one.
func ToXML(object value.Value, style XMLStyle) (string, error) {
	name := style.RootName
	if object.Len() == 1 && name == "root" {
		name = object.Keys()[0]
		object = object.Get(name)
	}
	w := xmlWriter{XMLStyle: style}
	if !style.Headless {
		w.out.WriteString(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n")
	}
	w.element(name, object, "")
	return strings.TrimSuffix(w.out.String(), "\n"), w.err
}

type xmlWriter struct {
	XMLStyle
	out strings.Builder
	err error
}

// parts returns the attributes of an element as written, and its content, in which text has the key TextKey.
func (w *xmlWriter) parts(v value.Value) (attributes string, content []value.Member) {
	if !field.IsContainer(v) && !v.Nullish() {
		return "", []value.Member{value.M(w.TextKey, v)}
	}
	for _, elem := range v.Elems() {
		for key, member := range field.Spread(elem).Members() {
			content = append(content, value.M(key, member))
		}
	}
	for key, member := range v.Members() {
		switch {
		case key == w.AttributeKey:
			for name, text := range member.Members() {
				escaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
				attributes += " " + w.checked(name) + `="` + escaper.Replace(text.ToString()) + `"`
			}
		case member.IsArray() && key != w.TextKey:
			for _, elem := range member.Elems() {
				content = append(content, value.M(key, elem))
			}
		default:
			content = append(content, value.M(key, member))
		}
	}
	return attributes, content
}

func (w *xmlWriter) element(name string, v value.Value, indent string) {
	attributes, content := w.parts(v)
	w.out.WriteString(indent + "<" + w.checked(name) + attributes)
	onlyText := len(content) == 1 && content[0].Key == w.TextKey
	switch {
	case len(content) == 0 || (onlyText && field.Blank(content[0].Value)):
		w.out.WriteString("/>\n")
		return
	case onlyText:
		w.out.WriteString(">" + w.text(content[0].Value))
	default:
		w.out.WriteString(">\n")
		for _, member := range content {
			if member.Key == w.TextKey {
				w.out.WriteString(indent + "  " + w.text(member.Value) + "\n")
			} else {
				w.element(member.Key, member.Value, indent+"  ")
			}
		}
		w.out.WriteString(indent)
	}
	w.out.WriteString("</" + name + ">\n")
}

func (w *xmlWriter) text(v value.Value) string {
	text := v.ToString()
	switch {
	case !strings.ContainsAny(text, "&<>\r"):
		return text
	case w.CDATA && strings.ContainsAny(text, "&<>"):
		return "<![CDATA[" + strings.Replace(text, "]]>", "]]]]><![CDATA[>", 1) + "]]>"
	}
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;").Replace(text)
}

// checked returns name, and notes an error if XML does not allow it.
func (w *xmlWriter) checked(name string) string {
	valid := name != ""
	for i, r := range name {
		starts := r == '_' || r == ':' || unicode.IsLetter(r)
		valid = valid && (starts || (i > 0 && (r == '-' || r == '.' || unicode.IsDigit(r) || unicode.IsMark(r))))
	}
	if !valid && w.err == nil {
		w.err = fmt.Errorf("%q cannot be a name in XML", name)
	}
	return name
}

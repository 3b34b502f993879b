package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"retryproof/internal/limit"
)

// ErrTooDeep reports JSON nested past limit.Depth.
var ErrTooDeep = fmt.Errorf("JSON is nested more than %d levels deep", limit.Depth)

// parser gathers the members of all open containers on two stacks, so that
// each container is allocated once, at its size.
type parser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	keys    []string
	values  []Value
	// recent spares a repeated key or short string its allocation.
	recent [256]string
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse reads one JSON text as JavaScript's JSON.parse does: the last of two
// equal keys wins. Syntax errors are *jsontext.SyntacticError.
func Parse(data []byte) (Value, error) {
	p := parsers.Get().(*parser)
	p.input = *bytes.NewBuffer(data)
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := p.value(0)
	if errors.Is(err, io.EOF) {
		return Undefined, io.ErrUnexpectedEOF
	}
	if err != nil {
		return Undefined, err
	}
	end := p.decoder.InputOffset()
	// Only now are the stacks sure to be empty.
	parsers.Put(p)
	if len(bytes.Trim(data[end:], " \t\r\n")) > 0 {
		return Undefined, &jsontext.SyntacticError{ByteOffset: end, Err: errors.New("text follows the JSON value")}
	}
	return v, nil
}

// MustParse is Parse for JSON written in the program itself.
func MustParse(text string) Value {
	v, err := Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func (p *parser) value(depth int) (Value, error) {
	kind := p.decoder.PeekKind()
	if kind == '[' || kind == '{' {
		return p.container(kind, depth+1)
	}
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return Undefined, err
	}
	switch kind {
	case '"':
		return String(p.unquote(raw)), nil
	case '0':
		// The only error is a number out of range, which is infinite in JavaScript too.
		n, _ := strconv.ParseFloat(string(raw), 64)
		return Number(n), nil
	case 't', 'f':
		return Bool(kind == 't'), nil
	default:
		return Null, nil
	}
}

func (p *parser) unquote(raw []byte) string {
	const short = 32
	text := raw[1 : len(raw)-1]
	if bytes.IndexByte(text, '\\') >= 0 || !utf8.Valid(text) {
		// The only error is invalid UTF-8, which is read as U+FFFD.
		text, _ = jsontext.AppendUnquote(make([]byte, 0, len(text)), raw)
	}
	if len(text) == 0 || len(text) > short {
		return string(text)
	}
	slot := &p.recent[byte(len(text))*31+text[0]*7+text[len(text)-1]]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

func (p *parser) container(kind jsontext.Kind, depth int) (Value, error) {
	if depth > limit.Depth {
		return Undefined, ErrTooDeep
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return Undefined, err
	}
	firstKey, firstValue := len(p.keys), len(p.values)
	for next := p.decoder.PeekKind(); next != ']' && next != '}'; next = p.decoder.PeekKind() {
		if kind == '{' {
			key, err := p.decoder.ReadValue()
			if err != nil {
				return Undefined, err
			}
			p.keys = append(p.keys, p.unquote(key))
		}
		member, err := p.value(depth)
		if err != nil {
			return Undefined, err
		}
		p.values = append(p.values, member)
	}
	v := assemble(kind, p.keys[firstKey:], p.values[firstValue:])
	p.keys, p.values = p.keys[:firstKey], p.values[:firstValue]
	_, err := p.decoder.ReadToken()
	return v, err
}

func assemble(kind jsontext.Kind, keys []string, values []Value) Value {
	switch {
	case len(values) == 0 && kind == '[':
		return EmptyArray
	case len(values) == 0:
		return EmptyObject
	case kind == '[':
		return Array(slices.Clone(values)...)
	}
	b := Builder{keys: make([]string, 0, len(keys)), values: make([]Value, 0, len(keys))}
	for i, key := range keys {
		b.Set(key, values[i])
	}
	return b.Value()
}

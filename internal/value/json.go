package value

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"retryproof/internal/limit"
)

// ErrTooDeep reports JSON nested past limit.Depth.
var ErrTooDeep = fmt.Errorf("JSON is nested more than %d levels deep", limit.Depth)

// Parse reads one JSON text as JavaScript's JSON.parse does: the last of two
// equal keys wins. Syntax errors are *jsontext.SyntacticError.
func Parse(data []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := decode(decoder, 0)
	if errors.Is(err, io.EOF) {
		return Undefined, io.ErrUnexpectedEOF
	}
	if err != nil {
		return Undefined, err
	}
	end := decoder.InputOffset()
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

func decode(decoder *jsontext.Decoder, depth int) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return Undefined, err
	}
	switch kind := token.Kind(); kind {
	case '"':
		return String(token.String()), nil
	case '0':
		return Number(parseNumber(token.String())), nil
	case 't', 'f':
		return Bool(kind == 't'), nil
	case '[', '{':
		if depth >= limit.Depth {
			return Undefined, ErrTooDeep
		}
		if kind == '[' {
			return decodeArray(decoder, depth+1)
		}
		return decodeObject(decoder, depth+1)
	default:
		return Null, nil
	}
}

func decodeArray(decoder *jsontext.Decoder, depth int) (Value, error) {
	var elems []Value
	for decoder.PeekKind() != ']' {
		elem, err := decode(decoder, depth)
		if err != nil {
			return Undefined, err
		}
		elems = append(elems, elem)
	}
	_, err := decoder.ReadToken()
	return Array(elems...), err
}

func decodeObject(decoder *jsontext.Decoder, depth int) (Value, error) {
	var b Builder
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return Undefined, err
		}
		key := token.String()
		member, err := decode(decoder, depth)
		if err != nil {
			return Undefined, err
		}
		b.Set(key, member)
	}
	_, err := decoder.ReadToken()
	return b.Value(), err
}

// AppendJSON appends v as JSON.stringify writes it. Undefined members are left
// out; any other undefined value, NaN and the infinities become null.
func (v Value) AppendJSON(out []byte) []byte { return v.appendJSON(out, false) }

func (v Value) appendJSON(out []byte, sorted bool) []byte {
	switch v.kind {
	case KindString:
		return appendQuoted(out, v.str)
	case KindBool:
		return strconv.AppendBool(out, v.num != 0)
	case KindNumber:
		if !math.IsNaN(v.num) && !math.IsInf(v.num, 0) {
			return append(out, formatNumber(v.num)...)
		}
	case KindArray:
		out = append(out, '[')
		for i, elem := range v.box.values {
			if i > 0 {
				out = append(out, ',')
			}
			out = elem.appendJSON(out, sorted)
		}
		return append(out, ']')
	case KindObject:
		return v.appendObject(out, sorted)
	case KindUndefined, KindNull:
	}
	return append(out, "null"...)
}

func (v Value) appendObject(out []byte, sorted bool) []byte {
	keys := v.box.keys
	if sorted {
		keys = slices.SortedFunc(slices.Values(keys), compareUTF16)
	}
	out = append(out, '{')
	start := len(out)
	for i, key := range keys {
		member := v.box.values[i]
		if sorted {
			member = v.Get(key)
		}
		if !member.Defined() {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = member.appendJSON(append(appendQuoted(out, key), ':'), sorted)
	}
	return append(out, '}')
}

func compareUTF16(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

func appendQuoted(out []byte, text string) []byte {
	// The only error is invalid UTF-8, which is written as U+FFFD.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

// JSON returns v as JSON.stringify writes it.
func (v Value) JSON() string { return string(v.AppendJSON(nil)) }

// String returns v as JSON, for logs and test failures.
func (v Value) String() string {
	if !v.Defined() {
		return "undefined"
	}
	return v.JSON()
}

// Canonical returns the RFC 8785 bytes of v.
func (v Value) Canonical() []byte { return v.appendJSON(nil, true) }

// Digest returns the SHA-256 of the canonical bytes, in hexadecimal.
func (v Value) Digest() string {
	sum := sha256.Sum256(v.Canonical())
	return hex.EncodeToString(sum[:])
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = Parse(data)
	return err
}

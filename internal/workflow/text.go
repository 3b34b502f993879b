package workflow

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"retryproof/internal/limit"
	"retryproof/internal/value"
)

// DecodeText returns a text file's content as UTF-8 without a byte order mark.
// It reads UTF-8, and UTF-16 with a mark. Anything else is a *SyntaxError, since
// a guess could change a name, and too large a file is a *LimitError.
func DecodeText(data []byte) ([]byte, error) {
	if len(data) > limit.FileBytes {
		return nil, &LimitError{UnitBytes, limit.FileBytes}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &SyntaxError{1, 1, "the file is not valid UTF-16; save it as UTF-8"}
	}
	if offset := bytes.IndexByte(data, 0); offset >= 0 {
		return nil, syntaxError(data, offset, "a NUL byte: the file is binary, UTF-32, or UTF-16 without a byte order mark; save it as UTF-8")
	}
	if utf8.Valid(data) {
		return data, nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			return nil, syntaxError(data, offset, "the file's encoding is not UTF-8 (perhaps it is Windows-1252); save it as UTF-8")
		}
		offset += size
	}
}

// ParseJSON reads a JSON file as people save it. Its errors are *SyntaxError and *LimitError.
func ParseJSON(data []byte) (value.Value, error) {
	_, root, err := parse(data)
	return root, err
}

func parse(data []byte) (text []byte, root value.Value, err error) {
	if text, err = DecodeText(data); err != nil {
		return nil, value.Undefined, err
	}
	root, err = value.Parse(text)
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return text, root, nil
	case errors.Is(err, value.ErrTooDeep):
		err = &LimitError{UnitLevels, limit.Depth}
	case len(bytes.TrimSpace(text)) == 0:
		err = &SyntaxError{1, 1, "not JSON: the file is empty"}
	case errors.As(err, &syntax) && !errors.Is(err, io.ErrUnexpectedEOF):
		err = explain(text, int(syntax.ByteOffset))
	default:
		err = syntaxError(text, len(text), "not JSON: the text ends too early; part of it is missing")
	}
	return nil, value.Undefined, err
}

// explain words a syntax error itself, because the parser's message quotes keys and text.
func explain(text []byte, offset int) error {
	const space = " \t\r\n"
	offset = min(offset, len(text))
	complete := jsontext.Value(text[:offset]).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if complete {
		offset = len(text) - len(bytes.TrimLeft(text[offset:], space))
	}
	before, rest := bytes.TrimRight(text[:offset], space), text[offset:]
	next, _ := utf8.DecodeRune(rest)
	afterComma := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(",")), space)
	closes := bytes.HasPrefix(afterComma, []byte("}")) || bytes.HasPrefix(afterComma, []byte("]"))
	cause := "unexpected character; look for a missing comma, quote or bracket"
	switch {
	case bytes.HasPrefix(rest, []byte("```")):
		cause = "a Markdown code fence surrounds the JSON; remove the ``` lines"
	case bytes.HasPrefix(rest, []byte("<<<<<<<")):
		cause = "a merge conflict marker; resolve the conflict"
	case next == '/' || next == '#':
		cause = "a comment, which JSON does not allow"
	case strings.ContainsRune("“”„‘’'", next):
		cause = `a curly or single quote, where JSON needs a straight double quote (")`
	case strings.ContainsRune("\u00a0\u200b\u202f\u2028\u3000\ufeff", next):
		cause = "a no-break space or other invisible character; replace it with a plain space"
	case complete:
		cause = "more text follows the end of the JSON"
	case closes && (next == ',' || bytes.HasSuffix(before, []byte(","))):
		cause = "a trailing comma before a closing bracket"
	case next == 'N' || next == 'I' || next == 'T' || next == 'F' || next == 'u':
		cause = "a bare word such as NaN, Infinity, None or True; JSON has only true, false and null"
	case next < ' ':
		cause = "a line break or control character inside a string; a quote may be missing"
	case next == '\\':
		cause = "a backslash that starts no valid escape"
	case len(before) == 0:
		cause = "the text does not start with { or ["
	}
	return syntaxError(text, offset, "not JSON: "+cause)
}

func syntaxError(text []byte, offset int, cause string) *SyntaxError {
	before := text[:offset]
	return &SyntaxError{
		Line:   1 + lineBreaks(before),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:]),
		Cause:  cause,
	}
}

// lineBreaks counts LF, CRLF and lone CR.
func lineBreaks(text []byte) int {
	count := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		count += returns - bytes.Count(text, []byte("\r\n"))
	}
	return count
}

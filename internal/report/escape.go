package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a character can move a terminal's cursor, start a new line or reorder text.
func acts(r rune) bool {
	return unicode.IsControl(r) || r >= 0x61c && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean makes untrusted text one line that cannot act on a terminal.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !acts(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text)
}

// Command joins words into a line that a shell splits into the same words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// Operand keeps a path from being read as a flag.
func Operand(path string) string {
	if path != "-" && strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

func quote(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./=,:+@", r)
	}
	switch {
	case word != "" && word[0] != '=' && !strings.ContainsFunc(word, special):
		return word
	case utf8.ValidString(word) && !strings.ContainsFunc(word, acts):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	out := []byte("$'")
	for _, b := range []byte(word) {
		if b >= utf8.RuneSelf || special(rune(b)) {
			out = fmt.Appendf(out, `\%03o`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(out) + "'"
}

// jsonEscaper escapes the acting characters that JSON allows in strings. Each write must hold whole characters.
type jsonEscaper struct{ io.Writer }

func (e jsonEscaper) Write(data []byte) (int, error) {
	for rest := data; ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && acts(r) })
		if i < 0 {
			_, err := e.Writer.Write(rest)
			return len(data), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		if _, err := fmt.Fprintf(e.Writer, `%s\u%04x`, rest[:i], r); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}

package logic

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"retryproof/internal/halt"
)

const byteOrderMark = "\ufeff"

// charsetNamed returns a character set, and whether it can start with a byte order mark.
func charsetNamed(name string) (charset encoding.Encoding, marked bool, err error) {
	switch strings.ReplaceAll(strings.ToLower(name), "-", "") {
	case "", "utf8":
		return unicode.UTF8, true, nil
	case "ucs2", "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true, nil
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true, nil
	case "latin1", "binary", "iso88591":
		return charmap.ISO8859_1, false, nil
	}
	alias := strings.NewReplacer("windows", "win", "cp125", "win125", "-", "", " ", "")
	for _, known := range charmap.All {
		if table, ok := known.(*charmap.Charmap); ok && alias.Replace(strings.ToLower(table.String())) == alias.Replace(strings.ToLower(name)) {
			return table, false, nil
		}
	}
	return nil, false, halt.Unsupported("the encoding %q is not modelled", name)
}

// encodeText follows the options encoding and addBOM.
func encodeText(p *parameters, text string) ([]byte, error) {
	name := p.text("", "options", "encoding")
	switch {
	case name == "base64":
		return decodeBase64(text), nil
	case name == "ascii" && isASCII(text):
		return []byte(text), nil
	}
	charset, marked, err := charsetNamed(name)
	if err != nil {
		return nil, err
	}
	// n8n drops the option where the editor hides it: while no encoding is chosen.
	if marked && name != "" && p.flag(false, "options", "addBOM") {
		text = byteOrderMark + text
	}
	if table, ok := charset.(*charmap.Charmap); ok {
		text = strings.Map(func(r rune) rune {
			if _, known := table.EncodeRune(r); !known {
				return '?'
			}
			return r
		}, text)
	}
	return charset.NewEncoder().Bytes([]byte(text))
}

// decodeText follows the option encoding.
func decodeText(p *parameters, content []byte, stripMark bool) (string, error) {
	name := p.text("", "options", "encoding")
	switch {
	case name == "base64":
		return base64.StdEncoding.EncodeToString(content), nil
	case name == "ascii" && isASCII(string(content)):
		return string(content), nil
	}
	charset, _, err := charsetNamed(name)
	if err != nil {
		return "", err
	}
	decoded, err := charset.NewDecoder().Bytes(content)
	if stripMark {
		return strings.TrimPrefix(string(decoded), byteOrderMark), err
	}
	return string(decoded), err
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// opaque reports whether a file's text has to come from the fixtures: it is a
// stand-in, or n8n would have to guess its encoding.
func opaque(p *parameters, content []byte) bool {
	return isStandIn(content) || (!utf8.Valid(content) && p.text("", "options", "encoding") == "")
}

// Package view holds the HTML pieces that the workbench and the offline report
// share: the graph, the timeline, the grid and the findings. They use no inline
// script or style, and all text from a workflow stays text.
package view

//go:generate go tool templ generate -include-version=false

import (
	"embed"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed assets/*.css assets/*.js
var assets embed.FS

// Assets returns the style sheets and the scripts, which are independent modules.
func Assets() fs.FS {
	files, _ := fs.Sub(assets, "assets") // Sub fails only for a malformed name.
	return files
}

// Join returns the text of the files that match a pattern, in the order of their names.
func Join(files fs.FS, pattern string) string {
	var text strings.Builder
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		data, _ := fs.ReadFile(files, name) // Embedded files cannot fail to be read.
		text.Write(data)
	}
	return text.String()
}

// Capital upper-cases the first letter of a text.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 || strings.HasPrefix(text, "n8n") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// shorten cuts a text to at most that many characters, the last of them an ellipsis.
func shorten(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return strings.TrimRight(string([]rune(text)[:most-1]), " ") + "…"
}

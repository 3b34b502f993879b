package markup

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	blockTags = "address article aside audio blockquote body canvas center dd dir div dl dt fieldset figcaption figure footer form frameset " +
		"h1 h2 h3 h4 h5 h6 header hgroup hr html li main menu nav noframes noscript ol output p pre section table tbody td tfoot th thead tr ul"
	ignoredTags = "area base col command embed head input keygen link meta param script source style track wbr"
	inlineTags  = "strong b del s strike em i img"
)

// MarkdownStyle is how HTML is written as Markdown.
type MarkdownStyle struct {
	Bullet, Fence, Emphasis, Strong string
	// Ignored and Blocks are more tags to leave out and to set apart, separated by spaces.
	// A block cannot be left out.
	Ignored, Blocks string
	IndentCode      bool
	KeepDataImages  bool
	LinkReferences  bool
	// Replacements each change the first place in every run of text where they fit.
	Replacements [][2]string
	// MostNewlines is the longest run of line breaks.
	MostNewlines int
}

type markdownPatterns struct{ special, lineStart, entryBreak, entryEnd, quote, backticks, language, spaces, breaks, doctype *regexp.Regexp }

var patterns = sync.OnceValue(func() markdownPatterns {
	return markdownPatterns{
		special:    regexp.MustCompile("[\\\\`*_~\\[\\]]"),
		lineStart:  regexp.MustCompile(`(?m)^(\s*?)(\+\s|[=>-]|#{1,6}\s)|(\d+)(\.\s)`),
		entryBreak: regexp.MustCompile(`([^\n])\n+`),
		entryEnd:   regexp.MustCompile(`(?m)(\S)[ \t]+$`),
		quote:      regexp.MustCompile(`(?m)^(>*)[ \t]?`),
		backticks:  regexp.MustCompile("`+"),
		language:   regexp.MustCompile(`language-(\S+)`),
		spaces:     regexp.MustCompile(`[\s\x{a0}]+`),
		doctype:    regexp.MustCompile(`(?i)^<!doctype[^>]*>[ \t]`),
		breaks:     regexp.MustCompile(`\n+`),
	}
})

// ToMarkdown converts HTML.
func ToMarkdown(source string, style MarkdownStyle) (string, error) {
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", err
	}
	w := markdownWriter{MarkdownStyle: style}
	if patterns().doctype.MatchString(source) {
		w.write(" ") // n8n's parser takes the declaration for text, and only the space after it is left
	}
	w.children(document, markdownScope{depth: -1})
	if style.LinkReferences {
		w.newlines(1)
		for i, address := range w.addresses {
			w.out = fmt.Appendf(w.out, "\n[%d]: %s", i+1, address)
		}
	}
	tooMany := regexp.MustCompile(fmt.Sprintf(`(?:\n\s*)+((?:\n\s*){%d})`, min(max(style.MostNewlines, 1), 100)))
	return strings.Trim(tooMany.ReplaceAllString(string(w.out), "$1"), "\n"), nil
}

type markdownWriter struct {
	MarkdownStyle
	out       []byte
	addresses []string
}

// markdownScope is what the elements around a node mean for it.
type markdownScope struct {
	verbatim, unescaped bool
	// only lists the tags that have a meaning here, or is empty for all.
	only string
	// depth counts the lists around, from 0. number counts the entries of an ordered one.
	depth  int
	number *int
}

func (w *markdownWriter) children(parent *html.Node, scope markdownScope) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.TextNode:
			w.text(n.Data, scope)
		case n.Type != html.ElementNode || (n.FirstChild == nil && !among(n.Data, "br hr img")):
		case scope.only != "" && !among(n.Data, scope.only):
			w.children(n, scope)
		case among(n.Data, "ul ol li"):
			w.list(n, scope)
		case among(n.Data, blockTags) || among(n.Data, w.Blocks):
			w.newlines(2)
			w.element(n, scope)
			w.newlines(2)
		case !among(n.Data, ignoredTags) && !among(n.Data, w.Ignored):
			w.element(n, scope)
		}
	}
}

func (w *markdownWriter) write(text string) { w.out = append(w.out, text...) }

func (w *markdownWriter) trailingSpace() []byte {
	tail := w.out[max(len(w.out)-10, 0):]
	return tail[len(bytes.TrimRightFunc(tail, unicode.IsSpace)):]
}

func (w *markdownWriter) newlines(count int) {
	w.write(strings.Repeat("\n", max(count-bytes.Count(w.trailingSpace(), []byte("\n")), 0)))
}

// inner returns the Markdown of an element's content without keeping it.
func (w *markdownWriter) inner(n *html.Node, scope markdownScope) string {
	start := len(w.out)
	w.children(n, scope)
	content := string(w.out[start:])
	w.out = w.out[:start]
	return content
}

func (w *markdownWriter) text(text string, scope markdownScope) {
	if !scope.verbatim {
		if text = patterns().spaces.ReplaceAllString(text, " "); text == " " && (len(w.out) == 0 || len(w.trailingSpace()) > 0) {
			return
		}
	}
	if !scope.unescaped {
		text = patterns().lineStart.ReplaceAllString(patterns().special.ReplaceAllString(text, `\$0`), `$1$3\$2$4`)
		for _, replacement := range w.Replacements {
			text = strings.Replace(text, replacement[0], replacement[1], 1)
		}
	}
	w.write(text)
}

func (w *markdownWriter) element(n *html.Node, scope markdownScope) {
	switch n.Data {
	case "br":
		if !scope.verbatim && scope.only == "" {
			w.write("  ")
		}
		w.write("\n")
	case "hr":
		w.write("---")
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.write(strings.Repeat("#", int(n.Data[1]-'0')) + " ")
		w.children(n, scope)
	case "strong", "b":
		w.marked(w.inner(n, scope), w.Strong)
	case "em", "i":
		w.marked(w.inner(n, scope), w.Emphasis)
	case "del", "s", "strike":
		w.marked(w.inner(n, scope), "~~")
	case "blockquote":
		w.write(patterns().quote.ReplaceAllString(strings.Trim(w.inner(n, scope), "\n"), ">$1 "))
	case "pre":
		scope.verbatim, scope.unescaped = true, true
		w.children(n, scope)
	case "code":
		w.code(n, scope)
	case "a":
		w.link(n, scope)
	case "img":
		if source := attribute(n, "src"); source != "" && (w.KeepDataImages || !strings.HasPrefix(source, "data:")) {
			w.write("![" + attribute(n, "alt") + "](" + source + title(n) + ")")
		}
	case "table":
		w.table(n, scope)
	default:
		w.children(n, scope)
	}
}

func title(n *html.Node) string {
	if text := attribute(n, "title"); text != "" {
		return ` "` + text + `"`
	}
	return ""
}

// marked puts a mark around each line of content, inside the line's spaces.
func (w *markdownWriter) marked(content, mark string) {
	if strings.TrimSpace(content) == "" {
		return
	}
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		if core := strings.TrimSpace(line); core != "" {
			before, after, _ := strings.Cut(line, core)
			lines[i] = before[max(len(before)-1, 0):] + mark + core + mark + after[:min(len(after), 1)]
		}
	}
	w.apart(strings.Join(lines, "\n"))
}

// apart writes text so that its first mark does not run into the one before.
func (w *markdownWriter) apart(text string) {
	if len(w.out) > 0 && w.out[len(w.out)-1] == text[0] {
		w.write(" ")
	}
	w.write(text)
}

func (w *markdownWriter) code(n *html.Node, scope markdownScope) {
	scope.unescaped = true
	if n.Parent.Data != "pre" || n.Parent.FirstChild != n.Parent.LastChild {
		content, padding := w.inner(n, scope), ""
		mark := "`" + slices.Max(append(patterns().backticks.FindAllString(content, -1), ""))
		if len(mark) > 1 {
			padding = " "
		}
		w.apart(mark + padding + content + padding + mark)
		return
	}
	scope.only = "br"
	if w.IndentCode {
		w.write("    " + strings.ReplaceAll(w.inner(n, scope), "\n", "\n    "))
		return
	}
	language := append(patterns().language.FindStringSubmatch(attribute(n, "class")), "", "")[1]
	w.write(w.Fence + language + "\n" + w.inner(n, scope) + "\n" + w.Fence)
}

func (w *markdownWriter) link(n *html.Node, scope markdownScope) {
	written := attribute(n, "href")
	address := strings.NewReplacer("(", "%28", ")", "%29", "_", "%5F", "*", "%2A").Replace(written)
	switch written {
	case "":
		w.children(n, scope)
		return
	case textContent(n):
		w.write("<" + address + ">")
		return
	}
	scope.only = "br " + inlineTags
	w.write("[")
	w.write(patterns().breaks.ReplaceAllString(w.inner(n, scope), " ") + "]")
	if !w.LinkReferences {
		w.write("(" + address + title(n) + ")")
		return
	}
	if !slices.Contains(w.addresses, address) {
		w.addresses = append(w.addresses, address)
	}
	w.out = fmt.Appendf(w.out, "[%d]", slices.Index(w.addresses, address)+1)
}

func (w *markdownWriter) list(n *html.Node, scope markdownScope) {
	if n.Data != "li" {
		gap := 1
		if scope.depth, scope.number = scope.depth+1, nil; scope.depth == 0 {
			gap = 2
		}
		if n.Data == "ol" {
			scope.number = new(int)
		}
		w.newlines(gap)
		w.children(n, scope)
		w.newlines(gap)
		return
	}
	indent, marker := strings.Repeat("   ", max(scope.depth, 0)), w.Bullet
	content := strings.TrimSpace(w.inner(n, scope))
	if content == "" {
		return
	}
	if scope.number != nil {
		*scope.number++
		marker = fmt.Sprintf("%d.", *scope.number)
	}
	w.newlines(1)
	w.write(indent + marker + " " + patterns().entryEnd.ReplaceAllString(patterns().entryBreak.ReplaceAllString(content, "$1  \n"+indent), "$1  "))
	w.newlines(1)
}

func (w *markdownWriter) table(n *html.Node, scope markdownScope) {
	scope.only = "a " + inlineTags
	var rows [][]string
	var widths []int
	for row := range n.Descendants() {
		if row.Type == html.ElementNode && row.Data == "caption" {
			w.write("__" + strings.TrimSpace(w.inner(row, scope)) + "__\n")
		}
		if row.Type != html.ElementNode || row.Data != "tr" || row.Parent.Parent != n {
			continue
		}
		var cells []string
		for cell := range row.ChildNodes() {
			if cell.Type == html.ElementNode {
				cells = append(cells, strings.Replace(strings.TrimSpace(w.inner(cell, scope)), "|", `\|`, 1))
				widths = append(widths, make([]int, max(len(cells)-len(widths), 0))...)
				widths[len(cells)-1] = max(widths[len(cells)-1], utf8.RuneCountInString(cells[len(cells)-1]))
			}
		}
		rows = append(rows, cells)
	}
	for i, cells := range rows {
		rule := ""
		for column, width := range widths {
			w.out = fmt.Appendf(w.out, "| %-*s ", width, append(cells, make([]string, len(widths))...)[column])
			rule += "| " + strings.Repeat("-", width) + " "
		}
		if w.write("|\n"); i == 0 {
			w.write(rule + "|\n")
		}
	}
}

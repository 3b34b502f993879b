// Package markup converts between HTML, Markdown, XML, text and JSON, with the
// results of the JavaScript libraries that n8n uses for that.
package markup

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const textWidth = 80

// Text returns what is inside an element as plain text: wrapped at 80 columns,
// with headings in capitals and each link's address after it.
func Text(element *html.Node, skip func(*html.Node) bool) string {
	b := textBlock{width: textWidth, skip: skip}
	if element.Data == "html" && element.LastChild != nil {
		element = element.LastChild // the body
	}
	return b.layOut(element)
}

// textBlock lays out the words and nested blocks of one block.
type textBlock struct {
	width         int
	skip          func(*html.Node) bool
	capitals, raw bool

	text strings.Builder
	// line is the last line, which is not in text yet.
	line string
	// space and breaks are owed before the next word.
	space  bool
	breaks int
	// leading is how many breaks the block wants before it.
	leading int
	words   int
}

func (b *textBlock) addChildren(parent *html.Node) {
	for child := range parent.ChildNodes() {
		b.add(child)
	}
}

func (b *textBlock) add(n *html.Node) {
	if n.Type == html.TextNode {
		b.addWords(n.Data, b.capitals)
	}
	if n.Type != html.ElementNode || b.skip(n) {
		return
	}
	inner := &textBlock{width: b.width, skip: b.skip, capitals: b.capitals, raw: b.raw, leading: 2}
	switch n.Data {
	case "script", "style":
	case "br":
		b.newLines(1)
	case "img":
		b.addWords(strings.TrimSpace(attribute(n, "alt")+" "+bracketed(attribute(n, "src"))), false)
	case "a":
		b.addLink(n)
	case "ul", "ol":
		b.addList(n, inner)
	case "hr":
		b.addBlock(inner, strings.Repeat("-", textWidth), 2)
	case "article", "aside", "div", "footer", "form", "header", "main", "nav", "section":
		inner.leading = 1
		b.addBlock(inner, inner.layOut(n), 1)
	case "blockquote":
		inner.width = max(b.width-2, 20)
		b.addBlock(inner, "> "+strings.ReplaceAll(strings.Trim(inner.layOut(n), "\n"), "\n", "\n> "), 2)
	case "h1", "h2", "h3", "h4", "h5", "h6", "p", "pre", "table":
		inner.capitals, inner.raw = b.capitals || n.Data[0] == 'h', b.raw || n.Data == "pre"
		if n.Data < "h4" {
			inner.leading = 3
		}
		b.addBlock(inner, inner.layOut(n), 2)
	default:
		b.addChildren(n)
	}
}

func (b *textBlock) layOut(n *html.Node) string {
	b.addChildren(n)
	return b.text.String() + b.line
}

func (b *textBlock) addLink(n *html.Node) {
	before := b.words
	b.addChildren(n)
	switch address := strings.TrimPrefix(attribute(n, "href"), "mailto:"); {
	case address == "" || address[0] == '#':
	case b.words == before:
		b.addWords(address, false)
	default:
		b.addWords(" "+bracketed(address), false)
	}
}

func (b *textBlock) addList(n *html.Node, list *textBlock) {
	nested := n.Parent != nil && n.Parent.Data == "li"
	entries := slices.DeleteFunc(slices.Collect(n.ChildNodes()), func(child *html.Node) bool { return child.Type != html.ElementNode })
	first, err := strconv.Atoi(attribute(n, "start"))
	if err != nil {
		first = 1
	}
	marker := func(i int) string {
		text := " * "
		if n.Data == "ol" {
			text = " " + strconv.Itoa(first+i) + ". "
		}
		if nested {
			return text[1:]
		}
		return text
	}
	indent := strings.Repeat(" ", len(marker(len(entries)-1)))
	for i, entry := range entries {
		inner := &textBlock{width: max(b.width-len(indent), 20), skip: b.skip, capitals: b.capitals, raw: b.raw, leading: 1}
		inner.add(entry)
		text := strings.ReplaceAll(inner.text.String()+inner.line, "\n", "\n"+indent)
		list.addBlock(inner, (marker(i) + indent)[:len(indent)]+text, 1)
	}
	if list.leading, list.breaks = 2, 0; nested {
		list.leading = 1
	}
	if len(entries) > 0 {
		b.addBlock(list, list.text.String(), list.leading)
	}
}

func (b *textBlock) addBlock(inner *textBlock, text string, trailing int) {
	gap := max(b.breaks, inner.leading)
	if b.text.Len() > 0 || b.line != "" {
		b.newLines(gap)
	} else {
		b.leading = gap
	}
	b.text.WriteString(text)
	b.breaks, b.words = max(inner.breaks, trailing), b.words+inner.words
}

func (b *textBlock) newLines(count int) {
	b.text.WriteString(b.line + strings.Repeat("\n", count))
	b.line = ""
}

func (b *textBlock) addWords(text string, capitals bool) {
	if b.raw {
		b.text.WriteString(text)
		return
	}
	words := strings.FieldsFunc(text, isHTMLSpace)
	if text == "" || (b.breaks > 0 && len(words) == 0) {
		return
	}
	if b.breaks > 0 {
		b.newLines(b.breaks)
	}
	b.space, b.breaks = b.space || strings.TrimLeftFunc(text, isHTMLSpace) != text, 0
	for _, word := range words {
		if capitals {
			word = strings.ToUpper(word)
		}
		b.addWord(word)
		b.space = true
	}
	b.space = strings.TrimRightFunc(text, isHTMLSpace) != text
}

func (b *textBlock) addWord(word string) {
	b.words++
	if !b.space {
		cut := strings.LastIndexByte(b.line, ' ')
		b.line, word = b.line[:max(cut, 0)], b.line[cut+1:]+word
	}
	switch {
	case b.line == "":
	case utf8.RuneCountInString(b.line)+1+utf8.RuneCountInString(word) > b.width:
		b.newLines(1)
	default:
		b.line += " "
	}
	b.line += word
}

func isHTMLSpace(r rune) bool { return strings.ContainsRune(" \t\r\n\f\u200b", r) }

func bracketed(address string) string {
	if address == "" {
		return ""
	}
	return "[" + address + "]"
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

package markup

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// HTMLStyle is how Markdown is written as HTML.
type HTMLStyle struct {
	Tables, Strikethrough, TaskLists, BareLinks bool
	HardBreaks, NewWindow, WholeDocument        bool
	// NoHeadingIDs leaves ids out; DashedHeadingIDs keeps a heading's spaces, as dashes.
	NoHeadingIDs, DashedHeadingIDs bool
	HeadingIDPrefix                string
	// TopHeading is the level of a first-level heading.
	TopHeading int
}

var (
	notInID        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\W`) })
	notInDashedID  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[&+$,/:;=?@\"#{}|^~\\[\\]`\\\\*)(%.!'<>]") })
	fencedLanguage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<code class="language-([^"]+)">`) })
)

// FromMarkdown converts Markdown to HTML.
func FromMarkdown(markdown string, style HTMLStyle) (string, error) {
	source, converter := []byte(markdown), style.converter()
	document := converter.Parser().Parse(text.NewReader(source))
	ids := map[string]int{}
	if err := ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			style.adjust(n, source, ids)
		}
		return ast.WalkContinue, nil
	}); err != nil {
		return "", err
	}
	var out strings.Builder
	if err := converter.Renderer().Render(&out, source, document); err != nil {
		return "", err
	}
	page := strings.NewReplacer("<li>\n<p>", "<li><p>", "</p>\n</li>", "</p></li>").Replace(strings.TrimSuffix(out.String(), "\n"))
	page = fencedLanguage().ReplaceAllString(page, `<code class="$1 language-$1">`)
	if style.WholeDocument {
		page = "<!DOCTYPE HTML>\n<html>\n<head>\n<meta charset=\"utf-8\">\n</head>\n<body>\n" + page + "\n</body>\n</html>"
	}
	return page, nil
}

func (s HTMLStyle) converter() goldmark.Markdown {
	var extensions []goldmark.Extender
	for _, choice := range []struct {
		on       bool
		extender goldmark.Extender
	}{{s.Tables, extension.Table}, {s.Strikethrough, extension.Strikethrough}, {s.TaskLists, extension.TaskList}, {s.BareLinks, extension.Linkify}} {
		if choice.on {
			extensions = append(extensions, choice.extender)
		}
	}
	// The result is item data, which is never shown as a page.
	options := []renderer.Option{html.WithUnsafe(), html.WithXHTML(), html.WithWriter(quoteKeeper{html.DefaultWriter})}
	if s.HardBreaks {
		options = append(options, html.WithHardWraps())
	}
	return goldmark.New(goldmark.WithExtensions(extensions...), goldmark.WithRendererOptions(options...))
}

func (s HTMLStyle) adjust(n ast.Node, source []byte, ids map[string]int) {
	switch n := n.(type) {
	case *ast.Link, *ast.AutoLink:
		if s.NewWindow {
			n.SetAttributeString("rel", []byte("noopener noreferrer"))
			n.SetAttributeString("target", []byte("_blank"))
		}
	case *ast.Heading:
		n.Level = min(max(n.Level+s.TopHeading-1, 1), 6)
		id := strings.ToLower(s.HeadingIDPrefix + string(n.Lines().Value(source)))
		if s.DashedHeadingIDs {
			id = notInDashedID().ReplaceAllString(strings.ReplaceAll(id, " ", "-"), "")
		} else {
			id = notInID().ReplaceAllString(id, "")
		}
		if ids[id]++; ids[id] > 1 {
			id += "-" + strconv.Itoa(ids[id]-1)
		}
		if !s.NoHeadingIDs {
			n.SetAttributeString("id", []byte(id))
		}
	}
}

// quoteKeeper leaves double quotes in text as they are. Outside code it also joins three dots into an ellipsis.
type quoteKeeper struct{ html.Writer }

func (k quoteKeeper) Write(w util.BufWriter, source []byte) {
	keepQuotes(w, bytes.ReplaceAll(source, []byte("..."), []byte("…")), k.Writer.Write)
}

func (k quoteKeeper) RawWrite(w util.BufWriter, source []byte) {
	keepQuotes(w, source, k.Writer.RawWrite)
}

func keepQuotes(w util.BufWriter, source []byte, write func(util.BufWriter, []byte)) {
	for i, part := range strings.Split(string(source), `"`) {
		if i > 0 {
			_ = w.WriteByte('"') // the writer is a buffer in memory
		}
		write(w, []byte(part))
	}
}

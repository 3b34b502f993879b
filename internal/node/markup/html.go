package markup

import (
	"strings"

	"golang.org/x/net/html"
)

// InnerHTML writes what is inside an element as a browser does. Go's own
// renderer escapes quotes and closes void elements, which a browser does not.
func InnerHTML(element *html.Node) string {
	var out strings.Builder
	writeChildren(&out, element, strings.NewReplacer("&", "&amp;", "\u00a0", "&nbsp;", "<", "&lt;", ">", "&gt;"),
		strings.NewReplacer("&", "&amp;", "\u00a0", "&nbsp;", `"`, "&quot;"))
	return out.String()
}

func writeChildren(out *strings.Builder, parent *html.Node, inText, inAttribute *strings.Replacer) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.CommentNode:
			out.WriteString("<!--" + n.Data + "-->")
		case n.Type == html.TextNode && among(parent.Data, "script style xmp iframe noembed noframes noscript plaintext"):
			out.WriteString(n.Data)
		case n.Type == html.TextNode:
			out.WriteString(inText.Replace(n.Data))
		case n.Type == html.ElementNode:
			out.WriteString("<" + n.Data)
			for _, a := range n.Attr {
				out.WriteString(" " + strings.TrimPrefix(a.Namespace+":", ":") + a.Key + `="` + inAttribute.Replace(a.Val) + `"`)
			}
			out.WriteString(">")
			if !among(n.Data, "area base br col embed hr img input keygen link meta param source track wbr") {
				writeChildren(out, n, inText, inAttribute)
				out.WriteString("</" + n.Data + ">")
			}
		}
	}
}

// among reports whether tag is one of a list of tags that spaces separate.
func among(tag, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == tag {
			return true
		}
	}
	return false
}

func textContent(n *html.Node) string {
	var text strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

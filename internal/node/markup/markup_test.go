package markup

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"retryproof/internal/value"
)

var usualXML = XMLStyle{AttributeKey: "$", TextKey: "_", RootName: "root"}

func TestXMLRoundTrip(t *testing.T) {
	object := value.MustParse(`{"order": {"$": {"id": "1 & \"2\""}, "line": ["<a>", {"_": "b", "$": {"n": "2"}}], "note": ""}}`)
	text, err := ToXML(object, usualXML)
	if back, _ := FromXML(text, usualXML); err != nil || back.JSON() != object.JSON() {
		t.Errorf("%v: %s came back as %s", err, text, back)
	}
}

func TestXMLRefusals(t *testing.T) {
	for text, want := range map[string]error{"<a><b></a>": ErrMalformedXML, "text": ErrMalformedXML, "<a>": ErrMalformedXML, strings.Repeat("<a>", 100): value.ErrTooDeep} {
		if _, err := FromXML(text, usualXML); !errors.Is(err, want) {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func FuzzConvertersKeepWords(f *testing.F) {
	for _, page := range []string{"<ol start=x><li><li>a</ol>", "<table><tr><td>a<tr></table>", "<b> </b><code></code>", "<pre><code>a</code></pre>"} {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		page = "<p>kept</p>" + page
		document, err := html.Parse(strings.NewReader(page))
		if err != nil {
			return
		}
		markdown, _ := ToMarkdown(page, MarkdownStyle{Bullet: "*", Emphasis: "_", Strong: "**", MostNewlines: 3})
		for _, converted := range []string{markdown, Text(document, func(*html.Node) bool { return false }), InnerHTML(document)} {
			if !strings.Contains(converted, "kept") {
				t.Errorf("%q became %q", page, converted)
			}
		}
	})
}

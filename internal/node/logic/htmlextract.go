package logic

import (
	"cmp"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/node/markup"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("htmlExtract", 1, buildHTMLExtract) }

func buildHTMLExtract(*workflow.Node) (node.Model, error) {
	return reading(func(c node.Context) (node.Output, error) {
		return node.EachItem(c, func(index int, in item.Item) ([]item.Item, error) {
			p := parametersAt(c, index)
			objects, err := extractFromPages(p, in)
			return itemsOf(index, objects), cmp.Or(p.err, err)
		})
	}), nil
}

func extractFromPages(p *parameters, in item.Item) ([]value.Value, error) {
	pages, err := pagesOf(p, in)
	if err != nil {
		return nil, err
	}
	entries := p.list(blanks("key", "cssSelector", "attribute"), "extractionValues", "values")
	objects := make([]value.Value, len(pages))
	for i, page := range pages {
		switch {
		case !page.IsString():
			return nil, &node.Error{Name: "Error", Message: "There is no HTML to read"}
		case standsForMarkup(page.Str()):
			objects[i], err = p.askFixtures("extract", value.Object(value.M("page", value.String(page.Digest()))), sampleExtract(entries))
		default:
			objects[i], err = extractFromPage(p, page.Str(), entries)
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// standsForMarkup reports whether text is a made-up value in the place of a
// document. Parsing it would end the path for a reason that no real run has.
func standsForMarkup(text string) bool {
	return strings.HasPrefix(text, standIn) || (strings.TrimSpace(text) != "" && !strings.Contains(text, "<"))
}

func pagesOf(p *parameters, in item.Item) ([]value.Value, error) {
	if p.text("json", "sourceData") != "json" {
		_, content, err := readFile(p, in, "dataPropertyName")
		return []value.Value{value.String(string(content))}, err
	}
	n, name := p.context.Node(), p.text("data", "dataPropertyName")
	notation := field.Notation(n.Version > 1 || n.ShortType() == "htmlExtract")
	switch pages := notation.Get(in.JSON, unbracket(notation, in.JSON, name)); {
	case !pages.Defined():
		return nil, node.Failf("The item has no field %q", name)
	case pages.IsArray():
		return pages.Elems(), nil
	default:
		return []value.Value{pages}, nil
	}
}

func sampleExtract(entries []value.Value) value.Value {
	var b value.Builder
	for _, entry := range entries {
		key := entry.Get("key").ToString()
		text := key + "-" + node.Unique
		if source := entry.Get("attribute").Str(); source == "href" || source == "src" {
			text = "https://example.com/" + node.Unique
		}
		b.Set(key, value.String(text))
		if entry.Get("returnArray").Truthy() {
			b.Set(key, value.Array(value.String(text+"-1"), value.String(text+"-2")))
		}
	}
	return b.Value()
}

func extractFromPage(p *parameters, page string, entries []value.Value) (value.Value, error) {
	document, err := goquery.NewDocumentFromReader(strings.NewReader(page))
	if err != nil {
		return value.Undefined, beyondMarkup(err)
	}
	var b value.Builder
	for _, entry := range entries {
		selector, err := selectorOf(entry.Get("cssSelector").Str())
		if err != nil {
			return value.Undefined, err
		}
		skipped, err := selectorOf(entry.Get("skipSelectors").Str())
		if err != nil {
			return value.Undefined, err
		}
		found, key := document.FindMatcher(selector), entry.Get("key").ToString()
		if !entry.Get("returnArray").Truthy() {
			b.Set(key, tidy(p, contentOfElements(p.context.Node(), found, entry, skipped)))
			continue
		}
		var values []value.Value
		for _, one := range found.EachIter() {
			values = append(values, tidy(p, contentOfElements(p.context.Node(), one, entry, skipped)))
		}
		b.Set(key, value.Array(values...))
	}
	return b.Value(), nil
}

func selectorOf(text string) (cascadia.Selector, error) {
	if strings.TrimSpace(text) == "" {
		return func(*html.Node) bool { return false }, nil
	}
	selector, err := cascadia.Compile(text)
	if err != nil {
		return nil, halt.Unsupported("the CSS selector %q is not modelled", text)
	}
	return selector, nil
}

func contentOfElements(n *workflow.Node, found *goquery.Selection, entry value.Value, skipped cascadia.Selector) value.Value {
	var text string
	present := found.Length() > 0
	switch kind := entry.Get("returnValue").StrOr("text"); {
	case kind == "attribute" && entry.Get("attribute").Str() == "" && present:
		var all value.Builder
		for _, attribute := range found.Nodes[0].Attr {
			all.Set(attribute.Key, value.String(attribute.Val))
		}
		return all.Value()
	case kind == "attribute":
		text, present = found.Attr(entry.Get("attribute").Str())
	case kind == "value":
		text, present = controlValue(found.First())
	case kind == "html" && present:
		text = markup.InnerHTML(found.Nodes[0])
		present = text != ""
	case kind == "text" && n.Version <= 1.1:
		text = found.Text()
		present = text != "" || n.ShortType() == "htmlExtract"
	case kind == "text":
		if present {
			text = markup.Text(found.Nodes[0], skipped)
		}
		present = true
	}
	if !present {
		return value.Undefined
	}
	return value.String(text)
}

func controlValue(control *goquery.Selection) (text string, present bool) {
	switch goquery.NodeName(control) {
	case "textarea":
		return control.Text(), true
	case "input", "option":
		return control.Attr("value")
	case "select":
		return control.Find("option[selected]").AddSelection(control.Find("option")).Attr("value")
	}
	return "", false
}

// tidy follows the options trimValues and cleanUpText. The old HTML Extract trims by default.
func tidy(p *parameters, v value.Value) value.Value {
	clean, trim := p.flag(false, "options", "cleanUpText"), p.flag(p.context.Node().ShortType() == "htmlExtract", "options", "trimValues")
	switch {
	case !v.Defined():
	case v.IsObject() && (clean || trim):
		p.err = cmp.Or(p.err, typeError("All of an element's attributes cannot be trimmed as if they were text"))
	case clean:
		return value.String(strings.Join(strings.Fields(strings.NewReplacer("\r", "", "\n", "").Replace(v.Str())), " "))
	case trim:
		return value.String(strings.TrimSpace(v.Str()))
	}
	return v
}

package logic

import (
	"strings"
	"unicode"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("html", 1.2, buildHTML) }

func buildHTML(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("generateHtmlTemplate"); operation {
	case "generateHtmlTemplate":
		return buildHTMLTemplate(n)
	case "extractHtmlContent":
		return buildHTMLExtract(n)
	case "convertToHtmlTable":
		return pure(wholeInput(htmlTable)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

// buildHTMLTemplate fills in each {{ }} with JavaScript's String of its value, so an object is not written as JSON.
func buildHTMLTemplate(n *workflow.Node) (node.Model, error) {
	written := n.Parameters.Get("html")
	if !written.IsString() {
		return node.Model{Kind: node.KindLogic}, halt.Unsupported("the HTML node's example page is not modelled; give the node a template")
	}
	texts, sources := cutExpressions(strings.TrimPrefix(written.Str(), "="))
	expressions := script.Compile(value.Array(sources...))
	return pure(mapItems(func(p *parameters, _ item.Item) (item.Item, error) {
		results, err := expressions.Eval(p.context.Scripts(), p.context, p.index)
		var page strings.Builder
		for i, result := range results.Elems() {
			page.WriteString(texts[i] + result.ToString())
		}
		page.WriteString(texts[len(texts)-1])
		return item.Item{JSON: value.Object(value.M("html", value.String(page.String())))}, err
	})), nil
}

func htmlTable(p *parameters, input []item.Item) ([]item.Item, error) {
	var tableStyle, headStyle, cellStyle string
	if !p.flag(false, "options", "customStyling") {
		const ruled = "style='margin:0; padding:7px 20px 7px 0px; border-bottom:1px solid #eee"
		tableStyle = "style='border-spacing:0; font-family:helvetica,arial,sans-serif'"
		headStyle, cellStyle = ruled+"; text-align:left; color:#888; font-weight:normal'", ruled+"'"
	}
	var table strings.Builder
	table.WriteString("<table " + tableStyle + " " + p.option("tableAttributes") + ">")
	if caption := p.option("caption"); caption != "" {
		table.WriteString("<caption>" + caption + "</caption>")
	}
	table.WriteString("<thead " + headStyle + " " + p.option("headerAttributes") + "><tr>")
	columns := columnsOf(objectsOf(input))
	for _, column := range columns {
		if p.flag(false, "options", "capitalize") {
			column = capitalized(column)
		}
		table.WriteString("<th>" + column + "</th>")
	}
	table.WriteString("</tr></thead><tbody>")
	for i, in := range input {
		p.index = i
		table.WriteString("<tr  " + p.option("rowAttributes") + ">")
		for _, column := range columns {
			table.WriteString("<td " + cellStyle + " " + p.option("cellAttributes") + ">" + htmlCell(in.JSON.Get(column)) + "</td>")
		}
		table.WriteString("</tr>")
	}
	table.WriteString("</tbody></table>")
	return []item.Item{{JSON: value.Object(value.M("table", value.String(table.String()))), Pairs: item.PairWithAll(len(input))}}, nil
}

func objectsOf(items []item.Item) []value.Value {
	objects := make([]value.Value, len(items))
	for i, it := range items {
		objects[i] = it.JSON
	}
	return objects
}

func htmlCell(v value.Value) string {
	switch {
	case !v.IsBool():
		return v.ToString()
	case v.Truthy():
		return `<input type="checkbox" checked="checked"/>`
	}
	return `<input type="checkbox" />`
}

func capitalized(key string) string {
	words := strings.FieldsFunc(key, func(r rune) bool { return r == '_' })
	for i, word := range words {
		letters := []rune(word)
		letters[0] = unicode.ToUpper(letters[0])
		words[i] = string(letters)
	}
	return strings.Join(words, " ")
}

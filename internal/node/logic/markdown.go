package logic

import (
	"cmp"
	"slices"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/node/markup"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("markdown", 1, buildMarkdown) }

func buildMarkdown(n *workflow.Node) (node.Model, error) {
	convert, source := htmlToMarkdown, "html"
	switch mode := n.Parameters.Get("mode").StrOr("htmlToMarkdown"); mode {
	case "htmlToMarkdown":
	case "markdownToHtml":
		convert, source = markdownToHTML, "markdown"
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "mode", mode)
	}
	unmodelled := []string{"globalEscape", "lineStartEscape", "customizedHeaderId", "ghMentions", "parseImgDimensions", "rawHeaderId", "tablesHeaderId"}
	for name, option := range n.Parameters.Get("options").Members() {
		if slices.Contains(unmodelled, name) && option.Truthy() && (option.Len() > 0 || !field.IsContainer(option)) {
			return node.Model{Kind: node.KindLogic}, halt.Unsupported("the Markdown option %q is not modelled", name)
		}
	}
	return pure(mapItems(func(p *parameters, in item.Item) (item.Item, error) {
		converted, err := convert(p, p.get(value.Undefined, source))
		if err == nil {
			converted, err = field.Dotted.Set(in.JSON, p.text("data", "destinationKey"), converted)
		}
		return item.Item{JSON: converted}, err
	})), requireSet(n, source)
}

func htmlToMarkdown(p *parameters, source value.Value) (value.Value, error) {
	switch {
	case source.Nullish():
		return source, typeError("There is no HTML to convert")
	case field.IsContainer(source):
		return source, halt.Unsupported("converting an %s from HTML is not modelled", source.Kind())
	case !source.IsString():
		return value.EmptyObject, nil
	}
	tags := func(option string) string { return strings.ToLower(strings.Join(field.Names(p.option(option)), " ")) }
	var replacements [][2]string
	for _, entry := range p.list(blanks("pattern", "replacement"), "options", "textReplace", "values") {
		replacements = append(replacements, [2]string{entry.Get("pattern").ToString(), entry.Get("replacement").ToString()})
	}
	text, err := markup.ToMarkdown(source.Str(), markup.MarkdownStyle{
		Bullet: cmp.Or(p.option("bulletMarker"), "*"), Fence: cmp.Or(p.option("codeFence"), "```"),
		Emphasis: cmp.Or(p.option("emDelimiter"), "_"), Strong: cmp.Or(p.option("strongDelimiter"), "**"),
		Ignored: tags("ignore"), Blocks: tags("blockElements"), Replacements: replacements,
		// n8n's value for fences is not the one that its library knows, so either choice indents.
		IndentCode:     p.option("codeBlockStyle") != "",
		KeepDataImages: p.flag(false, "options", "keepDataImages"), LinkReferences: p.flag(false, "options", "useLinkReferenceDefinitions"),
		MostNewlines: cmp.Or(p.integer(0, "options", "maxConsecutiveNewlines"), 3),
	})
	return value.String(text), beyondMarkup(err)
}

// beyondMarkup turns a converter's refusal, which is of a document nested too deeply, into a halt.
func beyondMarkup(err error) error {
	if err != nil {
		return halt.OverBudget("%s", err)
	}
	return nil
}

func markdownToHTML(p *parameters, source value.Value) (value.Value, error) {
	if !source.Truthy() {
		return source, nil
	}
	if !source.IsString() {
		return source, typeError("Markdown must be text, not " + source.Kind().String())
	}
	on := func(option string) bool { return p.flag(false, "options", option) }
	page, err := markup.FromMarkdown(source.Str(), markup.HTMLStyle{
		Tables: on("tables"), Strikethrough: on("strikethrough"), TaskLists: on("tasklists"), BareLinks: on("simplifiedAutoLink"),
		HardBreaks: on("simpleLineBreaks"), NewWindow: on("openLinksInNewWindow"), WholeDocument: on("completeHTMLDocument"),
		NoHeadingIDs: on("noHeaderId"), DashedHeadingIDs: on("ghCompatibleHeaderId"), HeadingIDPrefix: p.option("prefixHeaderId"),
		TopHeading: p.integer(1, "options", "headerLevelStart"),
	})
	return value.String(page), beyondMarkup(err)
}

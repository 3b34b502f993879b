package logic

import (
	"cmp"
	"errors"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/node/markup"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("xml", 1, buildXML) }

func buildXML(n *workflow.Node) (node.Model, error) {
	convert, model := xmlToJSON, reading
	switch mode := n.Parameters.Get("mode").StrOr("xmlToJson"); mode {
	case "xmlToJson":
	case "jsonToxml":
		convert, model = jsonToXML, pure
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "mode", mode)
	}
	return model(wholeInput(func(p *parameters, input []item.Item) ([]item.Item, error) {
		style, name := xmlStyle(p), p.text("data", "dataPropertyName")
		if field.Reserved(style.AttributeKey) || field.Reserved(style.TextKey) {
			return nil, node.Failf("The key for attributes or text is a reserved name")
		}
		var out []item.Item
		for i, in := range input {
			p.index = i
			// When it is set to go on, n8n drops an item that fails.
			if json, err := convert(p, in.JSON, name, style); err == nil {
				out = append(out, item.From(i, json))
			} else if !node.Continues(p.context, err) {
				return nil, err
			}
		}
		return out, nil
	})), nil
}

func xmlStyle(p *parameters) markup.XMLStyle {
	on := func(option string) bool { return p.flag(false, "options", option) }
	return markup.XMLStyle{
		AttributeKey: cmp.Or(p.option("attrkey"), "$"), TextKey: cmp.Or(p.option("charkey"), "_"),
		AlwaysArrays: on("explicitArray"), DropRoot: !p.flag(true, "options", "explicitRoot"),
		IgnoreAttributes: on("ignoreAttrs"), MergeAttributes: p.flag(true, "options", "mergeAttrs"),
		Trim: on("trim"), SqueezeSpaces: on("normalize"), LowerCaseTags: on("normalizeTags"),
		RootName: p.text("root", "options", "rootName"), Headless: on("headless"), CDATA: on("cdata"),
	}
}

func xmlToJSON(p *parameters, object value.Value, name string, style markup.XMLStyle) (value.Value, error) {
	if !object.Get(name).Defined() {
		return object, node.Failf("The item has no field %q", name)
	}
	if text := object.Get(name); standsForMarkup(text.Str()) {
		return p.askFixtures("parse", value.Object(value.M("text", value.String(text.Digest()))), value.EmptyObject)
	}
	parsed, err := markup.FromXML(object.Get(name).ToString(), style)
	switch {
	case errors.Is(err, markup.ErrMalformedXML):
		return object, &node.Error{Name: "Error", Message: "The text is not well-formed XML"}
	case err != nil:
		return object, beyondMarkup(err)
	}
	return field.Spread(parsed), nil
}

func jsonToXML(_ *parameters, object value.Value, name string, style markup.XMLStyle) (value.Value, error) {
	text, err := markup.ToXML(object, style)
	if err != nil {
		return object, &node.Error{Name: "Error", Message: err.Error()}
	}
	return value.Object(value.M(name, value.String(text))), nil
}

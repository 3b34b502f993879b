package logic

import (
	"cmp"
	"path"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("editImage", 1.1, buildEditImage) }

func buildEditImage(n *workflow.Node) (node.Model, error) {
	if n.Parameters.Get("operation").Str() == "information" {
		return reading(mapItems(imageInformation)), nil
	}
	return pure(mapItems(editImage)), nil
}

func imageInformation(p *parameters, in item.Item) (item.Item, error) {
	file, _, err := readFile(p, in, "dataPropertyName")
	if err == nil {
		in.JSON, err = p.askFixtures("information", aboutFile(file), value.MustParse(
			`{"Format": "PNG", "format": "PNG", "Geometry": "1024x768", "size": {"width": 1024, "height": 768}, "depth": 8, "Filesize": "100Ki"}`))
	}
	return in, err
}

// editImage replaces the image with a stand-in that depends on it and on the edits.
func editImage(p *parameters, in item.Item) (item.Item, error) {
	edits, format := p.get(value.EmptyObject), p.option("format")
	first := cmp.Or(edits.Get("operations", "operations").At(0).Get("operation").Str(), edits.Get("operation").Str())
	source, _, err := readFile(p, in, "dataPropertyName")
	if first == "create" {
		format, err = cmp.Or(format, "png"), nil
	}
	property := cmp.Or(p.option("destinationKey"), edits.Get("dataPropertyName").StrOr("data"))
	target, mimeType := in.Binary.Get(property), source.Get("mimeType").Str()
	if format != "" {
		mimeType = "image/" + format
		if name := target.Get("fileName").Str(); path.Ext(name) != "" {
			target = target.With("fileName", value.String(strings.TrimSuffix(name, path.Ext(name))+"."+format))
		}
	}
	if name := edits.Get("options", "fileName"); name.Defined() {
		target = target.With("fileName", name)
	}
	in.Binary = in.Binary.With(property, value.Assign(target, makeFile(standInContent("image", value.Array(in.Binary, edits)), "", mimeType)))
	return in, err
}

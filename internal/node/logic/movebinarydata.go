package logic

import (
	"cmp"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("moveBinaryData", 1.1, buildMoveBinaryData) }

func buildMoveBinaryData(n *workflow.Node) (node.Model, error) {
	switch mode := n.Parameters.Get("mode").StrOr("binaryToJson"); mode {
	case "binaryToJson":
		return reading(moveEach(moveToJSON)), nil
	case "jsonToBinary":
		return pure(moveEach(moveToFile)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "mode", mode)
	}
}

// moveEach drops an item that has nothing to move, for which move returns no JSON.
func moveEach(move func(*parameters, item.Item) (item.Item, error)) run {
	return func(c node.Context) (node.Output, error) {
		var out []item.Item
		for i, in := range c.Input(0) {
			p := parametersAt(c, i)
			moved, err := move(p, in)
			if err = cmp.Or(p.err, err); err != nil {
				return nil, err
			}
			if moved.JSON.Defined() {
				out = append(out, moved)
			}
		}
		return node.Output{out}, nil
	}
}

func moveToJSON(p *parameters, in item.Item) (item.Item, error) {
	source, destination := p.text("data", "sourceKey"), p.text("data", "destinationKey")
	file := in.Binary.Get(source)
	if !file.Defined() {
		return item.Item{}, nil
	}
	if !p.flag(false, "options", "keepSource") {
		in.Binary = in.Binary.Without(source)
	}
	whole, operation := p.flag(true, "setAllData"), "text"
	if whole || p.flag(false, "options", "jsonParse") {
		operation = "fromJson"
	}
	moved := file.Get("data")
	var err error
	if whole || !p.flag(false, "options", "keepAsBase64") {
		moved, err = textOrJSON(p, file, operation, destination)
	}
	switch {
	case err != nil:
	case whole:
		in.JSON = field.Spread(moved)
	default:
		in.JSON, err = field.Dotted.Set(in.JSON, destination, moved)
	}
	return in, err
}

func moveToFile(p *parameters, in item.Item) (item.Item, error) {
	whole, source, rest := p.flag(true, "convertAllData"), in.JSON, value.EmptyObject
	if !whole {
		name := p.text("data", "sourceKey")
		if source, rest = field.Dotted.Get(in.JSON, name), field.Dotted.Unset(in.JSON, name); !source.Defined() {
			return item.Item{}, nil
		}
	}
	var content []byte
	var err error
	mimeType, version := p.option("mimeType"), p.context.Node().Version
	switch {
	case !whole && p.flag(false, "options", "dataIsBase64"):
		content, err = bytesOf(source)
	case p.flag(false, "options", "useRawData") && cast.TypeOf(source) != value.KindObject:
		content, err = encodeText(p, source.ToString())
	default:
		content, err = encodeText(p, source.JSON())
		mimeType = cmp.Or(mimeType, "application/json")
	}
	if version == 1 {
		mimeType = cmp.Or(mimeType, "application/json")
	}
	file := makeFile(content, p.option("fileName"), mimeType)
	if version > 1 {
		file = withDefaultName(file)
	}
	in.Binary = in.Binary.With(p.text("data", "destinationKey"), file)
	if !p.flag(false, "options", "keepSource") {
		in.JSON = rest
	}
	return in, err
}

package logic

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() {
	register("convertToFile", 1.1, buildConvertToFile)
	register("iCal", 1, plain(mapItems(calendarFile)))
}

func buildConvertToFile(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("csv"); {
	case isSpreadsheet(operation):
		return pure(writeSpreadsheet(operation, "File")), nil
	case operation == "toBinary" || operation == "toText":
		return pure(mapItems(fieldToFile)), requireSet(n, "sourceProperty")
	case operation == "toJson" && n.Parameters.Get("mode").StrOr("once") == "once":
		return pure(wholeInput(allToJSONFile)), nil
	case operation == "toJson":
		return pure(mapItems(func(p *parameters, in item.Item) (item.Item, error) { return jsonFile(p, in.JSON) })), nil
	case operation == "iCal":
		return pure(mapItems(calendarFile)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

// fileItem returns an item that holds nothing but the file.
func fileItem(p *parameters, file value.Value) item.Item {
	return item.Item{JSON: value.EmptyObject, Binary: value.Object(value.M(p.text("data", "binaryPropertyName"), file))}
}

func fieldToFile(p *parameters, in item.Item) (item.Item, error) {
	source := in.JSON
	if name := p.get(value.Undefined, "sourceProperty"); name.Truthy() {
		if source = field.Dotted.Get(in.JSON, name.ToString()); !source.Defined() {
			return in, node.Failf("The item has no field %q", name.ToString())
		}
	}
	name, mimeType := p.option("fileName"), p.option("mimeType")
	if p.text("", "operation") == "toText" {
		name, mimeType = cmp.Or(name, "file.txt"), "text/plain"
	} else if p.context.Node().Version > 1 || p.flag(true, "options", "dataIsBase64") {
		content, err := bytesOf(source)
		return fileItem(p, withDefaultName(makeFile(content, name, mimeType))), err
	}
	text := source.ToString()
	if cast.TypeOf(source) == value.KindObject {
		text, mimeType = source.JSON(), "application/json"
	}
	content, err := encodeText(p, text)
	return fileItem(p, withDefaultName(makeFile(content, name, mimeType))), err
}

// bytesOf reads base64, or an array of bytes.
func bytesOf(source value.Value) ([]byte, error) {
	if source.IsString() {
		return decodeBase64(source.Str()), nil
	}
	if source.Get("type").Str() == "Buffer" {
		source = source.Get("data")
	}
	if !source.IsArray() {
		return nil, node.Failf("A value of type %s is not base64 text", source.Kind())
	}
	content := make([]byte, source.Len())
	for i, elem := range source.Elems() {
		content[i] = byte(elem.IntOr(0))
	}
	return content, nil
}

func allToJSONFile(p *parameters, input []item.Item) ([]item.Item, error) {
	out, err := jsonFile(p, value.Array(objectsOf(input)...))
	out.Pairs = item.PairWithAll(len(input))
	return []item.Item{out}, err
}

func jsonFile(p *parameters, v value.Value) (item.Item, error) {
	text := jsontext.Value(v.AppendJSON(nil))
	if p.flag(false, "options", "format") {
		if err := text.Indent(jsontext.WithIndent("  ")); err != nil {
			return item.Item{}, err
		}
	}
	content, err := encodeText(p, string(text))
	return fileItem(p, withDefaultName(makeFile(content, p.option("fileName"), "application/json"))), err
}

func calendarFile(p *parameters, _ item.Item) (item.Item, error) {
	event := p.get(value.EmptyObject)
	name := cmp.Or(event.Get("additionalFields", "fileName").Str(), "event.ics")
	return fileItem(p, makeFile(standInContent("calendar", event), name, "text/calendar")), nil
}

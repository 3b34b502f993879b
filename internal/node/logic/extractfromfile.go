package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() {
	register("extractFromFile", 1.1, buildExtractFromFile)
	register("readPDF", 1, func(*workflow.Node) (node.Model, error) { return reading(mapItems(readPDF)), nil })
}

func buildExtractFromFile(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("csv"); {
	case isSpreadsheet(operation):
		return reading(readSpreadsheets(operation)), nil
	case operation == "binaryToPropery": // n8n's spelling
		return pure(extraction(extractBase64)), nil
	case operation == "text" || operation == "xml" || operation == "fromJson" || operation == "fromIcs":
		return reading(extraction(extractText)), nil
	case operation == "pdf":
		return reading(extraction(func(p *parameters, into, file value.Value) (value.Value, error) {
			document, err := pdfOf(p, file)
			return value.Assign(into, document), err
		})), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

// extraction keeps as much of each input as the option keepSource asks for.
func extraction(extract func(p *parameters, into, file value.Value) (value.Value, error)) run {
	return mapItems(func(p *parameters, in item.Item) (item.Item, error) {
		property, keep := p.get(value.String("data"), "binaryPropertyName"), p.option("keepSource")
		file, err := fileOf(in, property)
		if err != nil {
			return in, err
		}
		if keep == "" || keep == "binary" {
			in.JSON = value.EmptyObject
		}
		if keep != "binary" && keep != "both" {
			in.Binary = in.Binary.Without(property.ToString())
		}
		in.JSON, err = extract(p, in.JSON, file)
		return in, asOperationError(err)
	})
}

func extractBase64(p *parameters, into, file value.Value) (value.Value, error) {
	return field.Dotted.Set(into, p.text("data", "destinationKey"), file.Get("data"))
}

func extractText(p *parameters, into, file value.Value) (value.Value, error) {
	operation, destination := p.text("", "operation"), p.text("data", "destinationKey")
	extracted, err := textOrJSON(p, file, operation, destination)
	if err != nil {
		return into, err
	}
	return field.Dotted.Set(into, destination, extracted)
}

// textOrJSON reads a file for the operation "text", "xml", "fromJson" or "fromIcs".
// A fixture has the result under the name of its destination.
func textOrJSON(p *parameters, file value.Value, operation, destination string) (value.Value, error) {
	content := contentOf(file)
	if opaque(p, content) || operation == "fromIcs" {
		answer, err := p.askFixtures(operation, aboutFile(file), value.Object(value.M(destination, sampleContent(operation))))
		return answer.Get(destination), err
	}
	text, err := decodeText(p, content, p.option("encoding") == "" || p.flag(true, "options", "stripBOM"))
	switch {
	case err != nil || operation != "fromJson":
		return value.String(text), err
	case text == "":
		return value.EmptyObject, nil
	}
	parsed, err := value.Parse([]byte(text))
	if err != nil {
		return parsed, node.Failf("The file is not JSON")
	}
	return parsed, nil
}

func sampleContent(operation string) value.Value {
	switch operation {
	case "fromJson":
		return value.EmptyObject
	case "xml":
		return value.String("<document><id>" + node.Unique + "</id></document>")
	case "fromIcs":
		return value.MustParse(`{"version": "2.0", "prodId": "stand-in", "events": [
			{"uid": "event-1", "summary": "First event", "start": {"date": "2026-01-15T09:00:00.000Z"}, "end": {"date": "2026-01-15T10:00:00.000Z"}},
			{"uid": "event-2", "summary": "Second event", "start": {"date": "2026-01-16T09:00:00.000Z"}, "end": {"date": "2026-01-16T10:00:00.000Z"}}]}`)
	}
	return value.String("The text of file " + node.Unique + ".")
}

func pdfOf(p *parameters, file value.Value) (value.Value, error) {
	text := sampleContent("text")
	if !p.flag(true, "options", "joinPages") {
		text = value.Array(text)
	}
	return p.askFixtures("pdf", aboutFile(file), value.Object(
		value.M("numpages", value.Int(1)), value.M("numrender", value.Int(1)),
		value.M("info", value.Object(value.M("PDFFormatVersion", value.String("1.7")))),
		value.M("text", text), value.M("version", value.String(standIn)),
	))
}

func readPDF(p *parameters, in item.Item) (item.Item, error) {
	file, _, err := readFile(p, in, "binaryPropertyName")
	if err == nil {
		in.JSON, err = pdfOf(p, file)
	}
	return in, err
}

package logic

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// standInSheet starts a spreadsheet that is not CSV. Its rows follow as JSON, so that a later node can read them.
const standInSheet = standIn + " spreadsheet "

func init() { register("spreadsheetFile", 2, buildSpreadsheetFile) }

func buildSpreadsheetFile(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("fromFile"); {
	case operation == "toFile":
		return pure(writeSpreadsheet(n.Parameters.Get("fileFormat").StrOr("xls"), "spreadsheet")), nil
	case operation != "fromFile":
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	case n.Version < 2: // it reads even CSV as a workbook, guessing the type of each cell
		return reading(readSpreadsheets("xls")), nil
	}
	return reading(readSpreadsheets(n.Parameters.Get("fileFormat").StrOr("autodetect"))), nil
}

func isSpreadsheet(format string) bool {
	return slices.Contains([]string{"csv", "html", "rtf", "ods", "xls", "xlsx"}, format)
}

func writeSpreadsheet(format, defaultName string) run {
	return wholeInput(func(p *parameters, input []item.Item) ([]item.Item, error) {
		rows := make([]value.Value, len(input))
		for i, in := range input {
			rows[i] = field.Flatten(in.JSON)
		}
		content := standInSheet + value.Array(rows...).JSON()
		if format == "csv" {
			content = byteOrderMark + csvOf(rows, cmp.Or(p.option("delimiter"), ","), p.flag(true, "options", "headerRow"))
		}
		out := fileItem(p, makeFile([]byte(content), cmp.Or(p.option("fileName"), defaultName+"."+format), ""))
		out.Pairs = item.PairWithAll(len(input))
		return []item.Item{out}, nil
	})
}

// columnsOf returns the keys of all objects, in the order in which they first appear.
func columnsOf(objects []value.Value) []string {
	var columns []string
	seen := map[string]bool{}
	for _, object := range objects {
		for _, key := range object.Keys() {
			if !seen[key] {
				seen[key], columns = true, append(columns, key)
			}
		}
	}
	return columns
}

func csvOf(rows []value.Value, delimiter string, withHeader bool) string {
	columns := columnsOf(rows)
	var lines []string
	addLine := func(cell func(column string) string) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			// A file that starts with a bare ID would be taken for another format.
			if cells[i] = cell(column); strings.ContainsAny(cells[i], delimiter[:1]+"\n\"") || cells[i] == "ID" {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
		}
		lines = append(lines, strings.Join(cells, delimiter))
	}
	if withHeader {
		addLine(func(column string) string { return column })
	}
	for _, row := range rows {
		addLine(func(column string) string { return cellText(row.Get(column)) })
	}
	return strings.Join(lines, "\n")
}

// cellText writes a value in a spreadsheet's General format, which has room for eleven characters.
func cellText(v value.Value) string {
	size := math.Abs(v.Num())
	switch {
	case v.Nullish():
		return ""
	case v.IsBool():
		return strings.ToUpper(v.ToString())
	case !v.IsNumber() || size == 0:
		return v.ToString()
	case size >= 1e11 || size < 1e-9:
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(v.Num(), 'E', 5, 64), "E")
		return trimZeros(mantissa) + "E" + exponent
	}
	wholeDigits := len(strconv.Itoa(int(size)))
	return trimZeros(strconv.FormatFloat(v.Num(), 'f', max(10-wholeDigits, 0), 64))
}

func trimZeros(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}

func readSpreadsheets(format string) run {
	return func(c node.Context) (node.Output, error) {
		return node.EachItem(c, func(index int, in item.Item) ([]item.Item, error) {
			p := parametersAt(c, index)
			rows, err := spreadsheetRows(p, in, format)
			return itemsOf(index, rows), asOperationError(cmp.Or(p.err, err))
		})
	}
}

func spreadsheetRows(p *parameters, in item.Item, format string) ([]value.Value, error) {
	file, content, err := readFile(p, in, "binaryPropertyName")
	if err != nil {
		return nil, err
	}
	if (format == "csv" || (format == "autodetect" && file.Get("mimeType").Str() == "text/csv")) && !opaque(p, content) {
		return csvRows(p, content)
	}
	sample := value.MustParse(`[{"id": "row-1-{{unique}}"}, {"id": "row-2-{{unique}}"}]`)
	if !p.flag(true, "options", "headerRow") {
		sample = value.MustParse(`[{"row": ["row-1-{{unique}}"]}, {"row": ["row-2-{{unique}}"]}]`)
	} else if written, ours := bytes.CutPrefix(content, []byte(standInSheet)); ours {
		if rows, _ := value.Parse(written); rows.IsArray() {
			sample = rows
		}
	}
	rows, err := p.askFixtures(format, aboutFile(file), sample)
	return rows.Elems(), err
}

func csvRows(p *parameters, content []byte) ([]value.Value, error) {
	text, err := decodeText(p, content, p.flag(false, "options", "enableBOM"))
	delimiter := []rune(cmp.Or(p.option("delimiter"), ","))
	if len(delimiter) > 1 {
		err = halt.Unsupported("a CSV delimiter of more than one character is not modelled")
	}
	if err != nil {
		return nil, err
	}
	lines := strings.SplitAfterN(text, "\n", max(p.integer(1, "options", "fromLine"), 1))
	reader := csv.NewReader(strings.NewReader(lines[len(lines)-1]))
	reader.Comma, reader.LazyQuotes = delimiter[0], p.flag(false, "options", "relaxQuotes")
	skipping := p.get(value.Undefined, "options", "skipRecordsWithErrors", "value")
	var header []string
	var rows []value.Value
	for skipped, most := 0, p.integer(-1, "options", "maxRowCount"); len(rows) != most; {
		record, err := reader.Read()
		_, malformed := errors.AsType[*csv.ParseError](err)
		switch mostSkipped := skipping.Get("maxSkippedRecords").IntOr(-1); {
		case errors.Is(err, io.EOF):
			return rows, nil
		case malformed && skipping.Get("enabled").Truthy() && (mostSkipped <= 0 || skipped < mostSkipped):
			skipped++
		case err != nil:
			return nil, node.Failf("The file is not CSV: %s", err)
		case header == nil && p.flag(true, "options", "headerRow"):
			header = record
		default:
			rows = append(rows, csvRow(header, record, p.flag(false, "options", "includeEmptyCells")))
		}
	}
	return rows, nil
}

func csvRow(header, record []string, keepEmpty bool) value.Value {
	var b value.Builder
	for i, cell := range record {
		key := strconv.Itoa(i)
		if header != nil {
			key = header[i]
		}
		if cell != "" || keepEmpty {
			b.Set(key, value.String(cell))
		}
	}
	row := b.Value()
	switch {
	case header != nil:
		return row
	case keepEmpty:
		row = value.Array(field.Values(row)...)
	}
	return value.Object(value.M("row", row))
}

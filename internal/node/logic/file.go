package logic

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"path"
	"strconv"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// standIn starts the content of a file whose real bytes the simulation does not have.
const standIn = "stand-in"

func isStandIn(content []byte) bool { return bytes.HasPrefix(content, []byte(standIn)) }

// standInContent returns content that is the same whenever what it is made from is.
func standInContent(kind string, madeFrom value.Value) []byte {
	return []byte(standIn + " " + kind + " " + madeFrom.Digest())
}

// fileOf returns the file that a parameter names, or that it holds itself.
func fileOf(in item.Item, property value.Value) (value.Value, error) {
	if property.Has("mimeType") && (property.Has("data") || property.Has("id")) {
		return property, nil
	}
	if file := in.Binary.Get(property.ToString()); file.IsObject() {
		return file, nil
	}
	return value.Undefined, node.Failf("The item has no file named %q", property.ToString())
}

// readFile returns the file that a parameter names, by default "data".
func readFile(p *parameters, in item.Item, parameter string) (file value.Value, content []byte, err error) {
	file, err = fileOf(in, p.get(value.String("data"), parameter))
	return file, contentOf(file), err
}

func contentOf(file value.Value) []byte { return decodeBase64(file.Get("data").Str()) }

// aboutFile is what an answer about a file depends on.
func aboutFile(file value.Value) value.Value {
	return value.Object(value.M("file", value.String(file.Get("data").Digest())))
}

// decodeBase64 is as lenient as Node.js: it reads both alphabets and skips what is in neither.
func decodeBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r == '+' || r == '/' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z'):
			return r
		}
		return -1
	}, text)
	content, _ := base64.RawStdEncoding.DecodeString(text) // only a lone last character is an error, and it holds no byte
	return content
}

// makeFile returns a file in n8n's shape. filePath and mimeType may be empty.
func makeFile(content []byte, filePath, mimeType string) value.Value {
	extension := strings.TrimPrefix(path.Ext(strings.TrimPrefix(path.Base(filePath), ".")), ".")
	if mimeType == "" {
		mimeType = mimeTypeOf(extension)
	}
	if mimeType == "" {
		mimeType = sniff(content)
	}
	if extension == "" {
		extension = extensionOf(mimeType)
	}
	if mimeType == "" {
		mimeType = "text/plain"
	}
	var b value.Builder
	setText := func(key, text string) {
		if text != "" {
			b.Set(key, value.String(text))
		}
	}
	setText("mimeType", mimeType)
	setText("fileType", fileTypeOf(mimeType))
	setText("fileExtension", extension)
	b.Set("data", value.String(base64.StdEncoding.EncodeToString(content)))
	directory, name := path.Split(filePath)
	setText("directory", strings.TrimSuffix(directory, "/"))
	setText("fileName", name)
	setText("fileSize", readableSize(len(content)))
	b.Set("bytes", value.Int(len(content)))
	return b.Value()
}

// sniff returns the type that content's first bytes show, under n8n's name for it, or "".
func sniff(content []byte) string {
	switch mimeType := http.DetectContentType(content); {
	case strings.HasPrefix(mimeType, "text/") || mimeType == "application/octet-stream":
		return ""
	case mimeType == "audio/wave":
		return "audio/wav"
	case mimeType == "application/ogg":
		return "audio/ogg"
	default:
		return strings.Replace(mimeType, "x-gzip", "gzip", 1)
	}
}

// withDefaultName names a file that has no name after its type.
func withDefaultName(file value.Value) value.Value {
	name := strings.TrimSuffix("file."+file.Get("fileExtension").Str(), ".")
	return file.With("fileName", file.Get("fileName").Or(value.String(name)))
}

func readableSize(count int) string {
	size, units := float64(count), []string{"B", "kB", "MB", "GB"}
	for size >= 1000 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return value.Number(value.String(strconv.FormatFloat(size, 'g', 3, 64)).ToNumber()).ToString() + " " + units[0]
}

func fileTypeOf(mimeType string) string {
	for _, known := range [][2]string{
		{"application/json", "json"}, {"text/html", "html"}, {"image/", "image"}, {"audio/", "audio"}, {"video/", "video"},
		{"text/", "text"}, {"application/javascript", "text"}, {"application/pdf", "pdf"},
	} {
		if strings.HasPrefix(mimeType, known[0]) {
			return known[1]
		}
	}
	return ""
}

// mimeTypes pairs extensions with types, the preferred of each first. Go's own
// table is not used because it reads the machine's.
var mimeTypes = [...][2]string{
	{"txt", "text/plain"}, {"log", "text/plain"}, {"csv", "text/csv"}, {"tsv", "text/tab-separated-values"}, {"html", "text/html"}, {"htm", "text/html"},
	{"md", "text/markdown"}, {"ics", "text/calendar"}, {"css", "text/css"}, {"js", "text/javascript"}, {"yaml", "text/yaml"}, {"yml", "text/yaml"},
	{"json", "application/json"}, {"xml", "application/xml"}, {"xml", "text/xml"}, {"pdf", "application/pdf"}, {"rtf", "application/rtf"},
	{"zip", "application/zip"}, {"gz", "application/gzip"}, {"tar", "application/x-tar"}, {"bin", "application/octet-stream"},
	{"doc", "application/msword"}, {"docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
	{"xls", "application/vnd.ms-excel"}, {"xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	{"pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"}, {"ods", "application/vnd.oasis.opendocument.spreadsheet"},
	{"png", "image/png"}, {"jpg", "image/jpeg"}, {"jpeg", "image/jpeg"}, {"gif", "image/gif"}, {"webp", "image/webp"}, {"svg", "image/svg+xml"},
	{"bmp", "image/bmp"}, {"tif", "image/tiff"}, {"tiff", "image/tiff"},
	{"mpga", "audio/mpeg"}, {"mp3", "audio/mpeg"}, {"mp3", "audio/mp3"}, {"wav", "audio/wav"}, {"oga", "audio/ogg"}, {"ogg", "audio/ogg"}, {"m4a", "audio/mp4"},
	{"mp4", "video/mp4"}, {"mov", "video/quicktime"}, {"webm", "video/webm"},
}

func mimeTypeOf(extension string) string { return lookUpMime(0, extension) }

func extensionOf(mimeType string) string {
	bare, _, _ := strings.Cut(mimeType, ";")
	return lookUpMime(1, bare)
}

func lookUpMime(column int, known string) string {
	for _, row := range mimeTypes {
		if strings.EqualFold(row[column], known) {
			return row[1-column]
		}
	}
	return ""
}

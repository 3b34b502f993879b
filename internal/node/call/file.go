package call

import (
	"cmp"
	"encoding/base64"
	"path"
	"strconv"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
)

// File returns a stand-in for a file that a provider sends, in n8n's shape. Its
// content is a text that starts with "stand-in" and differs with origin.
func File(name, mimeType string, origin value.Value) value.Value {
	content := "stand-in " + strconv.FormatUint(origin.Hash(), 16)
	fileType, subtype, _ := strings.Cut(mimeType, "/")
	if fileType == "application" {
		fileType = subtype
	}
	return value.Object(
		value.M("data", value.String(base64.StdEncoding.EncodeToString([]byte(content)))),
		value.M("mimeType", value.String(mimeType)),
		value.M("fileType", value.String(fileType)),
		value.M("fileExtension", value.String(strings.TrimPrefix(path.Ext(name), "."))),
		value.M("fileName", value.String(name)),
		value.M("fileSize", value.String(strconv.Itoa(len(content))+" B")),
	)
}

// file names a download after its item, so that a fixture can choose the file's type.
func (a *app) file(json, parameters value.Value) value.Value {
	name, mimeType := "sample.pdf", "application/pdf"
	switch {
	case a.op.Resource == "image", a.host == "editImage", a.host == "quickChart":
		name, mimeType = "sample.png", "image/png"
	case a.op.Resource == "audio":
		name, mimeType = "sample.mp3", "audio/mpeg"
	case a.op.Resource == "video":
		name, mimeType = "sample.mp4", "video/mp4"
	}
	name = cmp.Or(parameters.Get("options", "fileName").Str(), json.Get("fileName").Str(), name)
	return File(name, json.Get("mimeType").StrOr(mimeType), value.Array(json, parameters))
}

// fileProperty returns the binary property that a node puts its file in.
func fileProperty(op catalog.Operation, parameters value.Value) string {
	if op.Harm == node.PaidJob && op.FileProperty != "" {
		// Its other binary parameters name the files that it takes in.
		return parameters.Get("options", "binaryPropertyOutput").StrOr(op.FileProperty)
	}
	for _, name := range []string{"binaryPropertyOutput", "binaryPropertyName", "binaryProperty", "dataPropertyName", "output"} {
		if property := cmp.Or(parameters.Get("options", name).Str(), parameters.Get(name).Str()); property != "" {
			return property
		}
	}
	return cmp.Or(op.FileProperty, "data")
}

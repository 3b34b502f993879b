package web

import (
	"strconv"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

// draft is a request before its query, headers and body are encoded.
type draft struct {
	method                    string
	url, query, headers, body value.Value
	// contentType is set where the kind of body fixes it, whatever the headers say.
	contentType string
}

// draftRequest reads the request of versions 3 and later.
func draftRequest(p *parameters) draft {
	d := draft{url: p.get("url"), method: p.text("GET", "method")}
	if p.get("sendBody").Truthy() {
		d.readBody(p)
	}
	if p.get("sendQuery").Truthy() {
		d.query = fieldsOrJSON(p, "specifyQuery", "queryParameters", "jsonQuery")
	}
	if p.get("sendHeaders").Truthy() {
		d.headers = fieldsOrJSON(p, "specifyHeaders", "headerParameters", "jsonHeaders")
	}
	return d
}

func fieldsOrJSON(p *parameters, choice, list, text string) value.Value {
	if p.text("keypair", choice) == "json" {
		return p.parse(p.get(text), text)
	}
	return collect(listed(p, list), p.c.Node().Version >= 4.3)
}

// listed returns a list's entries. The default is the editor's one blank entry, and n8n sends it.
func listed(p *parameters, list string) []value.Value {
	if !p.has(list) {
		return []value.Value{value.Object(value.M("name", value.String("")), value.M("value", value.String("")))}
	}
	return p.pairs(list, "parameters")
}

// collect makes an object of entries. With gather, a repeated name gets a list of its values.
func collect(entries []value.Value, gather bool) value.Value {
	var fields value.Builder
	for _, entry := range entries {
		name, content := entry.Get("name").ToString(), entry.Get("value")
		switch earlier := fields.Get(name); {
		case gather && earlier.IsArray():
			content = value.Array(append(earlier.Elems(), content)...)
		case gather && earlier.Defined():
			content = value.Array(earlier, content)
		}
		fields.Set(name, content)
	}
	return fields.Value()
}

func (d *draft) readBody(p *parameters) {
	version, kind, specify := p.c.Node().Version, p.text("json", "contentType"), p.text("keypair", "specifyBody")
	entries := func() []value.Value { return listed(p, "bodyParameters") }
	switch {
	case kind == "raw":
		d.body, d.contentType = jsonOrText(p.get("body")), p.text("", "rawContentType")
	case kind == "binaryData":
		in, name := p.c.Input(0)[p.item], p.text("", "inputDataFieldName")
		d.body, d.contentType = jsonOrText(p.fileText(in, name)), in.Binary.Get(name, "mimeType").Str()
	case kind == "multipart-form-data":
		d.body, d.contentType = multipart(p, entries()), multipartType
	case specify == "string":
		d.body = decodeForm(p.get("body").Str()).Or(value.EmptyObject)
	case specify == "json":
		d.body = p.objectOrParse(p.get("jsonBody"), "The JSON body")
		if d.body.IsNumber() || d.body.IsBool() {
			p.fail("A number or a boolean cannot be sent as the body")
		}
	case kind == "json" && version >= 4:
		d.body = value.EmptyObject
		for _, entry := range entries() {
			if p.err == nil {
				d.body, p.err = field.Dotted.Set(d.body, entry.Get("name").ToString(), entry.Get("value"))
			}
		}
	default:
		d.body = collect(entries(), version >= 4.3)
	}
	if kind == "form-urlencoded" {
		d.contentType = formType
	}
}

func multipart(p *parameters, entries []value.Value) value.Value {
	for i, entry := range entries {
		if name := entry.Get("inputDataFieldName").Str(); name != "" && entry.Get("parameterType").Str() == "formBinaryData" {
			entries[i] = entry.With("value", p.file(p.c.Input(0)[p.item], name))
		}
	}
	return collect(entries, true)
}

// draftOldRequest reads the request of versions 1 and 2.
func draftOldRequest(p *parameters) draft {
	d := draft{url: p.get("url"), method: p.text("GET", "requestMethod")}
	kind := p.text("json", "options", "bodyContentType")
	hasBody := d.method == "POST" || d.method == "PUT" || d.method == "PATCH" || d.method == "DELETE"
	asJSON := p.get("jsonParameters").Truthy()
	read := func(part string) value.Value {
		if !asJSON && p.has(part+"Ui", "parameter") {
			return collect(p.pairs(part+"Ui", "parameter"), part == "queryParameters")
		}
		if !asJSON {
			return value.Undefined
		}
		switch text := p.get(part + "Json"); {
		case field.Blank(text):
			return value.Undefined
		case kind == "raw":
			return jsonOrText(text)
		default:
			return p.objectOrParse(text, part+"Json")
		}
	}
	if hasBody && asJSON && p.get("sendBinaryData").Truthy() {
		d.body = oldFiles(p, kind)
	} else if hasBody {
		d.body = read("bodyParameters")
	}
	d.headers, d.query = read("headerParameters"), read("queryParameters")
	switch kind {
	case "form-urlencoded":
		d.contentType = formType
	case "multipart-form-data":
		d.contentType = multipartType
	default:
		d.contentType = p.text("", "options", "bodyContentCustomMimeType")
	}
	return d
}

func oldFiles(p *parameters, kind string) (files value.Value) {
	in, names := p.c.Input(0)[p.item], p.text("data", "binaryPropertyName")
	switch kind {
	case "raw":
		return jsonOrText(p.fileText(in, names))
	case "multipart-form-data":
		for _, entry := range field.Names(names) {
			part, name, named := strings.Cut(entry, ":")
			if !named {
				part, name = "file", entry
			}
			files = files.With(part, p.file(in, name))
		}
	default:
		p.fail("A file can be sent only in a raw or multipart body")
	}
	return files
}

// encode returns the request as the provider gets it. A form's body is its encoded text.
func (d draft) encode(p *parameters, writtenURL string) node.Request {
	request := node.Request{Method: strings.ToUpper(d.method), Body: d.body}
	locate(p, &request, d.url, writtenURL)
	if d.query.Len() > 0 {
		request.Query = value.Assign(request.Query, flatten(d.query, p.text("indices", "options", "queryParameterArrays")))
	}
	var headers value.Builder
	if d.body.Defined() {
		headers.Set("content-type", value.String("application/json"))
	}
	for name, content := range d.headers.Members() {
		if name != "" && !content.Nullish() {
			headers.Set(strings.ToLower(name), value.String(strings.TrimSpace(content.ToString())))
		}
	}
	if d.contentType != "" {
		headers.Set("content-type", value.String(d.contentType))
	}
	if headers.Get("content-type").Str() == formType && d.body.IsObject() {
		request.Body = value.String(node.URLEncode(flatten(d.body, "indices")))
	}
	request.Headers = headers.Value()
	return request
}

// flatten returns an object of strings, with nesting written as a[b][0].
func flatten(object value.Value, arrays string) value.Value {
	var flat value.Builder
	var add func(name string, v value.Value)
	add = func(name string, v value.Value) {
		switch {
		case v.IsArray() && arrays != "indices":
			flat.Set(name+map[string]string{"brackets": "[]"}[arrays], value.String(v.ToString()))
		case v.IsArray():
			for i, elem := range v.Elems() {
				add(name+"["+strconv.Itoa(i)+"]", elem)
			}
		case v.IsObject():
			for key, member := range v.Members() {
				add(name+"["+key+"]", member)
			}
		case v.Kind() == value.KindNull:
			flat.Set(name, value.String(""))
		case v.Defined():
			flat.Set(name, value.String(v.ToString()))
		}
	}
	for name, member := range object.Members() {
		add(name, member)
	}
	return flat.Value()
}

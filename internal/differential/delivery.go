package differential

import (
	"context"
	"encoding/base64"
	"errors"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"
)

// request encodes the delivery's body as its content type says, or else as JSON.
func (d Delivery) request(ctx context.Context, method, address string) (*http.Request, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	for name, v := range d.Headers.Members() {
		header.Set(name, v.ToString())
	}
	body := ""
	switch kind := header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "multipart/"):
		var text strings.Builder
		form := multipart.NewWriter(&text)
		if err := d.writeParts(form); err != nil {
			return nil, err
		}
		body = text.String()
		header.Set("Content-Type", form.FormDataContentType())
	case strings.HasPrefix(kind, "application/x-www-form-urlencoded"):
		form := url.Values{}
		for name, v := range d.Body.Members() {
			form.Set(name, v.StrOr(v.JSON()))
		}
		body = form.Encode()
	case d.Body.Defined():
		body = d.Body.JSON()
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = header, header.Get("Host")
	return request, nil
}

func (d Delivery) writeParts(form *multipart.Writer) error {
	var problems []error
	for name, v := range d.Body.Members() {
		problems = append(problems, form.WriteField(name, v.StrOr(v.JSON())))
	}
	for name, file := range d.Files.Members() {
		content, notBase64 := base64.StdEncoding.DecodeString(file.Get("data").Str())
		part, err := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(name, file.Get("fileName").StrOr(name))},
			"Content-Type":        {file.Get("mimeType").Str()},
		})
		if err == nil {
			_, err = part.Write(content)
		}
		problems = append(problems, notBase64, err)
	}
	return errors.Join(append(problems, form.Close())...)
}

package node

import (
	"net/url"
	"strings"

	"retryproof/internal/value"
)

// PathAndQuery returns the path with its query string, as a provider sees it.
func (r Request) PathAndQuery() string {
	path := r.Path
	if plain, err := url.PathUnescape(path); err == nil {
		path = (&url.URL{Path: plain, RawPath: path}).EscapedPath()
	}
	if r.Query.Len() == 0 {
		return path
	}
	return path + "?" + URLEncode(r.Query)
}

// URLEncode writes an object of strings as a query string or form, in the object's order.
func URLEncode(fields value.Value) string {
	pairs := make([]string, 0, fields.Len())
	for name, text := range fields.Members() {
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(text.Str()))
	}
	return strings.ReplaceAll(strings.Join(pairs, "&"), "+", "%20")
}

package web

import (
	"strings"
	"testing"

	"retryproof/internal/node"
	"retryproof/internal/value"
)

func FuzzSplitURL(f *testing.F) {
	f.Add("=https://a@b/{{ c }}?d=%zz&e#f")
	f.Fuzz(func(t *testing.T, text string) {
		host, path, query := splitURL(skeleton(text))
		if strings.ContainsAny(host, "/?#@") || !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#") {
			t.Errorf("host %q, path %q", host, path)
		}
		if fields := decodeForm(query); fields.Defined() && !value.Equal(decodeForm(node.URLEncode(fields)), fields) {
			t.Errorf("%q does not survive encoding", query)
		}
	})
}

package gate

import (
	"net/http"
	"testing"
)

func TestClientOf(t *testing.T) {
	for _, c := range []struct {
		peer      string
		forwarded []string
		hops      int
		want      string
	}{
		{"192.0.2.1:5", []string{"198.51.100.1"}, 0, "192.0.2.1"},
		{"192.0.2.1:5", nil, 1, "192.0.2.1"},
		{"192.0.2.1:5", []string{"203.0.113.9, 198.51.100.1"}, 1, "198.51.100.1"},
		{"192.0.2.1:5", []string{"203.0.113.9", "198.51.100.1:443, 192.0.2.7"}, 2, "198.51.100.1"},
		{"192.0.2.1:5", []string{"198.51.100.1"}, 2, "192.0.2.1"},
		{"[2001:db8::1:2]:5", nil, 0, "2001:db8::/64"},
		{"[::ffff:192.0.2.1]:5", nil, 0, "192.0.2.1"},
	} {
		if got := clientOf(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}}, c.hops); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

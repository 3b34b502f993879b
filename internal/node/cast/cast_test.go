package cast

import (
	"testing"

	"retryproof/internal/value"
)

func TestTo(t *testing.T) {
	for _, c := range [][3]string{
		{"number", `" 5 "`, "5"}, {"number", `""`, "0"}, {"number", `"5x"`, ""}, {"boolean", `"FALSE"`, "false"}, {"boolean", `"1"`, "true"}, {"boolean", `""`, ""},
		{"string", `{"a": 1}`, `"{\"a\":1}"`}, {"array", `"['a']"`, `["a"]`}, {"array", `"{}"`, ""}, {"object", `[]`, ""},
		{"object", `"{a: 'it\\'s', 'b c': [-1, true, name],}"`, `{"a":"it's","b c":[-1,true,"name"]}`},
	} {
		got, ok := To(c[0], value.MustParse(c[1]))
		if ok != (c[2] != "") || (ok && got.JSON() != c[2]) {
			t.Errorf("%s to %s: got %s, %v", c[1], c[0], got, ok)
		}
	}
}

func TestAlike(t *testing.T) {
	for pair, want := range map[string]bool{`[1, "1"]`: true, `[true, "TRUE"]`: true, `[false, 0]`: true, `[null, []]`: true, `[[1], "[1]"]`: true, `[1, "1.0"]`: false, `[null, 0]`: false} {
		if v := value.MustParse(pair); Alike(v.At(0), v.At(1)) != want || Alike(v.At(1), v.At(0)) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

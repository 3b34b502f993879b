package field

import (
	"slices"
	"testing"

	"retryproof/internal/value"
)

func TestSplit(t *testing.T) {
	for path, want := range map[string][]string{
		"a.b[0].c": {"a", "b", "0", "c"}, `a["b.c"]['d\'e']`: {"a", "b.c", "d'e"}, ".a..b.": {"", "a", "", "b", ""}, "a[]": {"a", ""}, "a[b c]": {"a", "b c"},
	} {
		if got := Split(path); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAKeyThatExistsWinsOverAPath(t *testing.T) {
	object := value.MustParse(`{"a.b": 1, "a": {"b": 2}}`)
	changed, _ := Dotted.Set(object, "a.b", value.Int(3))
	if got := Dotted.Get(object, "a.b").JSON() + changed.JSON() + Dotted.Unset(object, "a.b").JSON(); got != `1{"a.b":3,"a":{"b":2}}{"a":{"b":2}}` {
		t.Error(got)
	}
}

func TestMerge(t *testing.T) {
	a, b := value.MustParse(`{"l": [1, 2], "o": {"x": 1}, "s": "a"}`), value.MustParse(`{"l": [9], "o": {"y": 2}, "s": ""}`)
	for merger, want := range map[Merger]string{
		{}:                                `{"l":[9,2],"o":{"x":1,"y":2},"s":""}`,
		{Shallow: true, KeepFilled: true}: `{"l":[9],"o":{"y":2},"s":"a"}`,
	} {
		if got := merger.Merge(a, b).JSON(); got != want {
			t.Errorf("%+v: got %s", merger, got)
		}
	}
}

func FuzzWhatIsSetCanBeGot(f *testing.F) {
	for _, path := range []string{"a", "a.b[2].c", `["x"].y`, "a..", "[", "].["} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		object, err := Dotted.Set(value.EmptyObject, path, value.True)
		if keys := Split(path); err != nil || len(keys) == 0 || slices.ContainsFunc(keys, Reserved) {
			return
		}
		if !value.Equal(Dotted.Get(object, path), value.True) || Dotted.Get(Dotted.Unset(object, path), path).Defined() {
			t.Errorf("%q made %s", path, object)
		}
	})
}

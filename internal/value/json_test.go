package value

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"retryproof/internal/limit"
)

func randomText(random *rand.Rand) string {
	pieces := []string{"a", "b", "0", "1", "10", "\"", "\\", "\n", "\x00", "é", "\u2028", "\ud7ff", "\ue000", "\uffff", "😀", "<"}
	var text strings.Builder
	for range random.IntN(4) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomValue(random *rand.Rand, depth int) Value {
	size := []int{0, 1, 3, 2 * indexedFrom}[random.IntN(4)]
	switch kind := random.IntN(7); {
	case kind == 0:
		return []Value{Null, True, False}[random.IntN(3)]
	case kind == 1:
		return Int(random.IntN(2000) - 1000)
	case kind == 2:
		return Number(random.NormFloat64() * math.Pow(10, float64(random.IntN(60)-30)))
	case kind == 3 || depth == 0:
		return String(randomText(random))
	case kind == 4:
		elems := make([]Value, size)
		for i := range elems {
			elems[i] = randomValue(random, depth-1)
		}
		return Array(elems...)
	}
	var b Builder
	for range size {
		b.Set(randomText(random), randomValue(random, depth-1))
	}
	return b.Value()
}

// agreeWithStandardLibrary checks that Parse and AppendJSON read and write text as encoding/json does.
func agreeWithStandardLibrary(t *testing.T, text []byte) {
	t.Helper()
	v, err := Parse(text)
	if errors.Is(err, ErrTooDeep) {
		return
	}
	if (err == nil) != json.Valid(text) {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	var want any
	if json.Unmarshal(text, &want) != nil {
		// Invalid, or a number that only JavaScript takes for Infinity.
		return
	}
	for _, written := range [][]byte{v.AppendJSON(nil), v.Canonical()} {
		var got any
		if err := json.Unmarshal(written, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was written as %q: %v", text, written, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		v := randomValue(random, 2)
		agreeWithStandardLibrary(t, v.AppendJSON(nil))
		if again := MustParse(v.JSON()); again.JSON() != v.JSON() || again.Hash() != v.Hash() {
			t.Fatalf("%s came back as %s", v, again)
		}
		if sorted := MustParse(string(v.Canonical())); !Equal(sorted, v) || sorted.Digest() != v.Digest() {
			t.Fatalf("%s differs from its canonical form %s", v, sorted)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0,2.5e3,"\u00e9\ud83d\ude00",null,true],"a":{}}`, `"\ud800"`, "\"\xff\"", `1e999`, ``, `[1,]`, `{"a"}`, `{1:2}`,
		`{[]:2}`, `[}`, `{]`, `{"a":}`, `]`, `1 2`, `01`, `[`, `nul`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreeWithStandardLibrary)
}

func TestParseFollowsJavaScript(t *testing.T) {
	for text, want := range map[string]string{
		`{"b":1,"a":2,"b":3}`:                    `{"b":3,"a":2}`,
		`{"x":0,"10":0,"2":0,"02":0,"-1":0}`:     `{"2":0,"10":0,"x":0,"02":0,"-1":0}`,
		`{"x":0,"4294967295":0,"4294967294":0}`:  `{"4294967294":0,"x":0,"4294967295":0}`,
		`[1e21,1e20,1e-7,0.000001,-0,1.0,1e999]`: `[1e+21,100000000000000000000,1e-7,0.000001,0,1,null]`,
		`9007199254740993`:                       `9007199254740992`,
		` "\u003c\/\u0001" `:                     `"</\u0001"`,
	} {
		if got := MustParse(text).JSON(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestUndefinedIsLeftOutOfObjectsOnly(t *testing.T) {
	v := Object(M("gone", Undefined), M("list", Array(Undefined, Number(math.NaN()))))
	if got := v.JSON(); got != `{"list":[null,null]}` {
		t.Errorf("got %s", got)
	}
}

func TestDepthLimit(t *testing.T) {
	for depth, want := range map[int]error{limit.Depth: nil, limit.Depth + 1: ErrTooDeep} {
		if _, err := Parse([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))); !errors.Is(err, want) {
			t.Errorf("depth %d: got %v, want %v", depth, err, want)
		}
	}
}

func TestCanonicalKeysAreInUTF16Order(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		a, b := randomText(random), randomText(random)
		if got, want := compareUTF16(a, b), slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))); got != want {
			t.Fatalf("%q against %q: got %d, want %d", a, b, got, want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	items := make([]string, 50)
	for i := range items {
		items[i] = `{"id":"evt_` + strconv.Itoa(i) + `","amount":500,"paid":true,"customer":{"name":"Ada","tags":["a","b"]}}`
	}
	text := []byte("[" + strings.Join(items, ",") + "]")
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}

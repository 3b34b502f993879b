package value

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestConversionsFollowJavaScript(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		v      Value
		truthy bool
		text   string
		number float64
	}{
		{Undefined, false, "undefined", nan},
		{Null, false, "null", 0},
		{True, true, "true", 1},
		{Number(math.Copysign(0, -1)), false, "0", 0},
		{Number(nan), false, "NaN", nan},
		{Number(math.Inf(-1)), true, "-Infinity", math.Inf(-1)},
		{Number(-1.5e-7), true, "-1.5e-7", -1.5e-7},
		{String(""), false, "", 0},
		{String("0"), true, "0", 0},
		{String(" 1.5e1\n"), true, " 1.5e1\n", 15},
		{String("0x1F"), true, "0x1F", 31},
		{String("010"), true, "010", 10},
		{String("1_0"), true, "1_0", nan},
		{String("inf"), true, "inf", nan},
		{String("12px"), true, "12px", nan},
		{EmptyArray, true, "", 0},
		{MustParse(`["7"]`), true, "7", 7},
		{MustParse(`[1,null,[2,{}]]`), true, "1,,2,[object Object]", nan},
		{EmptyObject, true, "[object Object]", nan},
	} {
		if c.v.Truthy() != c.truthy || c.v.ToString() != c.text || !Equal(Number(c.v.ToNumber()), Number(c.number)) {
			t.Errorf("%s: got %v, %q, %v", c.v, c.v.Truthy(), c.v.ToString(), c.v.ToNumber())
		}
	}
}

func TestAccessorsOnTheWrongKind(t *testing.T) {
	for _, v := range []Value{Undefined, Null, True, Int(1), String("a"), EmptyArray, EmptyObject} {
		if v.Get("a", "b").Defined() || v.At(0).Defined() || v.At(-1).Defined() || v.Has("a") || v.Len()+len(v.Keys())+len(v.Elems()) > 0 {
			t.Errorf("%s has members", v)
		}
	}
}

func TestEditsMatchParsingAndLeaveTheOriginal(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		v, key := randomValue(random, 1), randomText(random)
		if v.Len() == 0 || !v.IsObject() {
			continue
		}
		before, hash := v.JSON(), v.Hash()
		// Parsing a repeated key is the reference for setting one.
		want := MustParse(strings.TrimSuffix(before, "}") + "," + String(key).JSON() + `:"new"}`)
		for _, got := range []Value{v.With(key, String("new")), Assign(v, Object(M(key, String("new"))))} {
			if got.JSON() != want.JSON() || got.Hash() != want.Hash() || got.Hash() == hash || got.Get(key).Str() != "new" {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		if less := want.Without(key); less.Has(key) || !Equal(less, v.Without(key)) {
			t.Fatalf("%s without %q is %s", want, key, less)
		}
		v.MapStrings(strings.ToUpper)
		if v.JSON() != before || v.Has(key) != MustParse(before).Has(key) {
			t.Fatalf("%s became %s", before, v)
		}
	}
}

func TestNestedEdits(t *testing.T) {
	v := MustParse(`{"a":{"b":"x"},"c":["y",1]}`)
	if got := v.WithIn([]string{"a", "d", "e"}, True).MapStrings(strings.ToUpper).JSON(); got != `{"a":{"b":"X","d":{"e":true}},"c":["Y",1]}` {
		t.Errorf("got %s", got)
	}
}

func TestHashTellsValuesApart(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(4, 4)), map[uint64]string{}
	for range 5000 {
		v := randomValue(random, 1)
		if other, ok := seen[v.Hash()]; ok && other != v.JSON() {
			t.Fatalf("%s and %s hash alike", other, v)
		}
		seen[v.Hash()] = v.JSON()
	}
	a, b := MustParse(`{"a":1,"b":2}`), MustParse(`{"b":2,"a":1}`)
	if a.Hash() == b.Hash() || !Equal(a, b) {
		t.Error("key order must count in Hash and not in Equal")
	}
}

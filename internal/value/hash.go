package value

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Mix folds next into a running hash. The order of mixing matters.
func Mix(hash, next uint64) uint64 {
	hash = (bits.RotateLeft64(hash, 27) ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>31 ^ next) * 0x94d049bb133111eb
	return hash ^ hash>>29
}

// HashString returns a hash of text that is the same on every machine.
func HashString(text string) uint64 { return xxhash.Sum64String(text) }

// Hash returns a fast hash that is the same on every machine. Key order
// counts, since a script can see it. Containers remember their hash.
func (v Value) Hash() uint64 {
	switch {
	case v.tag == uint64(KindString):
		return HashString(v.str)
	case v.box == nil:
		return Mix(uint64(v.Kind()), math.Float64bits(v.num()))
	}
	if hash := v.box.hash.Load(); hash != 0 {
		return hash
	}
	hash := uint64(v.Kind())
	for _, key := range v.box.keys {
		hash = Mix(hash, HashString(key))
	}
	for _, member := range v.box.values {
		hash = Mix(hash, member.Hash())
	}
	v.box.hash.Store(hash)
	return hash
}

// Equal reports deep equality, whatever the order of keys. NaN equals NaN.
func Equal(a, b Value) bool {
	switch {
	case a.Kind() != b.Kind() || a.Len() != b.Len():
		return false
	case a.box == nil:
		return a.str == b.str && (a.num() == b.num() || (math.IsNaN(a.num()) && math.IsNaN(b.num())))
	case a.box == b.box:
		return true
	case a.tag == uint64(KindArray):
		return slices.EqualFunc(a.box.values, b.box.values, Equal)
	}
	for key, member := range a.Members() {
		if i := b.box.find(key); i < 0 || !Equal(member, b.box.values[i]) {
			return false
		}
	}
	return true
}

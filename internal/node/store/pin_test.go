package store

import (
	"math/rand/v2"
	"slices"
	"testing"

	"retryproof/internal/value"
)

func TestPinsChangeNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	cells := value.MustParse(`[0, 1, 2, "1", "1.0", " 1", "a", "A", "", "true", true, false, null, [1], {"a": 1}, "Infinity"]`).Elems()
	pick := func() (string, value.Value) {
		return []string{"x", "y"}[random.IntN(2)], cells[random.IntN(len(cells))]
	}
	for range 3000 {
		var filters []filter
		for range 1 + random.IntN(4) {
			column, v := pick()
			eq, _ := compared(column, "eq", v)
			filters = append(filters, []filter{equals(column, v), holds(column, v), eq, not(eq), allOf(eq, equals(pick()))}[random.IntN(5)])
		}
		row := value.Assign(one(pick()), one(pick()))
		want := slices.DeleteFunc(indexes(len(filters)), func(i int) bool { return !filters[i].match(row) })
		if got := slices.Sorted(slices.Values(matcher(filters)(row))); !slices.Equal(got, want) {
			t.Fatalf("%s matches %v, want %v", row, got, want)
		}
	}
}

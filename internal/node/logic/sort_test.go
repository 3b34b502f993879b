package logic

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortedIndexesIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for count := range 80 {
		keys, want := make([]int, count), make([]int, count)
		for i := range keys {
			keys[i], want[i] = random.IntN(6), i
		}
		slices.SortStableFunc(want, func(a, b int) int { return keys[a] - keys[b] })
		if got := sortedIndexes(count, func(a, b int) bool { return keys[a] < keys[b] }); !slices.Equal(got, want) {
			t.Fatalf("keys %v: got %v", keys, got)
		}
	}
}

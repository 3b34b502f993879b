package workflow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"retryproof/internal/value"
)

// fork returns a workflow whose trigger has one child at each position.
func fork(order string, positions [][2]int) string {
	nodes, targets := []string{`{"name": "Start", "type": "n8n-nodes-base.webhook"}`}, []string{}
	for i, p := range positions {
		nodes = append(nodes, fmt.Sprintf(`{"name": "N%d", "type": "n8n-nodes-base.noOp", "position": [%d, %d]}`, i, p[0], p[1]))
		targets = append(targets, fmt.Sprintf(`{"node": "N%d", "type": "main", "index": 0}`, i))
	}
	return fmt.Sprintf(`{"nodes": [%s], "connections": {"Start": {"main": [[%s]]}}, "settings": {"executionOrder": %q}}`,
		strings.Join(nodes, ","), strings.Join(targets, ","), order)
}

func TestHashChangesExactlyWhenAMoveChangesTheOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	byOrder, byHash := map[string]string{}, map[string]string{}
	legacy := mustImport(t, fork("v0", make([][2]int, 3)), Options{}).Hash
	for range 200 {
		positions := make([][2]int, 3)
		for i := range positions {
			positions[i] = [2]int{random.IntN(3), random.IntN(3)}
		}
		// Top to bottom, then left to right, then the last connection first.
		children := []int{0, 1, 2}
		rank := func(i int) int { return positions[i][1]*100 + positions[i][0]*10 - i }
		slices.SortFunc(children, func(a, b int) int { return rank(a) - rank(b) })
		order, hash := fmt.Sprint(children), mustImport(t, fork("v1", positions), Options{}).Hash
		if _, seen := byOrder[order]; (seen || byHash[hash] != "") && byOrder[order] != hash {
			t.Fatalf("%v runs in order %s, but has the hash of order %q", positions, order, byHash[hash])
		}
		byOrder[order], byHash[hash] = hash, order
		if mustImport(t, fork("v0", positions), Options{}).Hash != legacy {
			t.Fatalf("%v changed the hash in the legacy order", positions)
		}
	}
}

// shuffled reorders every object's keys and the list of nodes.
func shuffled(random *rand.Rand, v value.Value, isNodes bool) value.Value {
	if v.IsObject() {
		var b value.Builder
		for _, i := range random.Perm(v.Len()) {
			key := v.Keys()[i]
			b.Set(key, shuffled(random, v.Get(key), key == "nodes"))
		}
		return b.Value()
	}
	if !v.IsArray() {
		return v
	}
	elems := make([]value.Value, v.Len())
	for i, elem := range v.Elems() {
		elems[i] = shuffled(random, elem, false)
	}
	if isNodes {
		random.Shuffle(len(elems), func(i, j int) { elems[i], elems[j] = elems[j], elems[i] })
	}
	return value.Array(elems...)
}

func TestHashIgnoresTheOrderOfKeysAndNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, text := range []string{download, string(chain(5)), fork("v0", make([][2]int, 4))} {
		want := mustImport(t, text, Options{}).Hash
		for range 20 {
			if other := shuffled(random, value.MustParse(text), false).JSON(); mustImport(t, other, Options{}).Hash != want {
				t.Fatalf("%s has another hash", other)
			}
		}
	}
}

func TestWhichEditsChangeTheHash(t *testing.T) {
	readsName := strings.Replace(download, "café", "={{ $workflow.name }}", 1)
	for _, c := range []struct {
		text, before, after string
		changes             bool
	}{
		{download, "private", "other", false},
		{download, `"id": "7"`, `"id": "8"`, false},
		{download, `"name": "Refunds"`, `"name": "Copy"`, false},
		{download, `"name": "Refund",`, `"name": "Refund", "id": "n2", "disabled": false,`, false},
		{download, `"continueOnFail": true`, `"onError": "continueRegularOutput"`, false},
		{download, `"v1"`, `"v1", "saveManualExecutions": true, "timezone": "DEFAULT"`, false},
		{readsName, `"name": "Refunds"`, `"name": "Copy"`, true},
		{download, "/refunds", "/charges", true},
		{download, `"Refund"`, `"Pay back"`, true},
		{download, "4.2", "4.1", true},
		{download, `"maxTries": 4`, `"maxTries": 5`, true},
		{download, `"continueOnFail": true`, `"onError": "continueErrorOutput"`, true},
		{download, `"name": "Refund",`, `"name": "Refund", "disabled": true,`, true},
		{download, `"name": "Refund",`, `"name": "Refund", "executeOnce": true,`, true},
		{download, `"name": "Refund",`, `"name": "Refund", "alwaysOutputData": true,`, true},
		{download, `"main": [[`, `"main": [[], [`, true},
		{download, `"v1"`, `"v0"`, true},
		{download, `"v1"`, `"v1", "timezone": "Asia/Tokyo"`, true},
		{download, `"v1"`, `"v1", "errorWorkflow": "w2"`, true},
	} {
		edited := strings.ReplaceAll(c.text, c.before, c.after)
		changes := mustImport(t, edited, Options{}).Hash != mustImport(t, c.text, Options{}).Hash
		if edited == c.text || changes != c.changes {
			t.Errorf("%s to %s: hash changed: %v", c.before, c.after, changes)
		}
	}
}

package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"retryproof/internal/value"
)

func everyTable(string) bool { return true }

func cells(n int) value.Value { return value.Object(value.M("n", value.Int(n))) }

// describe lists all that a later operation can see of the stores.
func describe(s State) string {
	var text string
	for _, t := range s.Tables() {
		text += fmt.Sprint(t.Name, " next ", s.Begin().NextNumber(t.Name))
		for _, row := range t.Rows() {
			text += fmt.Sprint(" ", row.Number, row.Cells)
		}
	}
	return text
}

func changeAtRandom(random *rand.Rand, tx *Tx) {
	name := []string{"a", "b"}[random.IntN(2)]
	rows := tx.Scan(name, All)
	switch choice := random.IntN(3); {
	case choice == 0 || len(rows) == 0:
		tx.Insert(name, cells(random.IntN(2)))
	case choice == 1:
		tx.Update(name, rows[random.IntN(len(rows))], cells(random.IntN(2)))
	default:
		tx.Delete(name, rows[random.IntN(len(rows))])
	}
}

func TestStatesNeverChangeAndHashByContent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	states, descriptions := []State{{}}, []string{""}
	for range 1000 {
		tx := states[random.IntN(len(states))].Begin()
		// A Tx may go on after a Commit.
		for range 2 {
			for range random.IntN(3) {
				changeAtRandom(random, tx)
			}
			state := tx.Commit()
			states, descriptions = append(states, state), append(descriptions, describe(state))
		}
	}
	byHash, byContent := map[uint64]string{}, map[string]uint64{}
	for i, state := range states {
		content, hash := describe(state), state.Hash(everyTable)
		if content != descriptions[i] {
			t.Fatalf("%s became %s", descriptions[i], content)
		}
		if other, ok := byHash[hash]; ok && other != content {
			t.Fatalf("%s and %s hash alike", other, content)
		}
		if other, ok := byContent[content]; ok && other != hash {
			t.Fatalf("%s has two hashes", content)
		}
		byHash[hash], byContent[content] = content, hash
	}
}

func TestFindAgreesWithScanInEveryVersionOfALargeTable(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	pick := func() value.Value {
		n := random.IntN(300)
		if n == 0 {
			return value.True
		}
		return []value.Value{value.Int(n), value.String(fmt.Sprint(" ", n, ".0")), value.String(fmt.Sprint("K", n)), value.String(fmt.Sprint("k", n)), value.Null}[random.IntN(5)]
	}
	states, descriptions := []State{{}}, []string{""}
	for range 600 {
		tx, want := states[max(0, len(states)-1-random.IntN(2))].Begin(), pick()
		match := func(row Row) bool {
			cell := row.Cells.Get("n")
			return cell.ToNumber() == want.ToNumber() || strings.EqualFold(cell.ToString(), want.ToString())
		}
		for range 4 {
			found, all := tx.Find("a", KeyOn("n", want), match), tx.Scan("a", All)
			if scanned := tx.Scan("a", match); !slices.Equal(found, scanned) {
				t.Fatalf("for %s, Find gives %v and Scan %v", want, found, scanned)
			}
			switch choice := random.IntN(4); {
			case choice < 2 || len(all) == 0:
				tx.Insert("a", value.Object(value.M("n", pick())))
			case choice == 2:
				tx.Update("a", all[random.IntN(len(all))], value.Object(value.M("n", want)))
			default:
				tx.Delete("a", all[random.IntN(len(all))])
			}
		}
		states = append(states, tx.Commit())
		descriptions = append(descriptions, describe(tx.Commit()))
	}
	for i, state := range states {
		if table := state.Table("a"); describe(state) != descriptions[i] || table.Len() != len(table.Rows()) {
			t.Fatalf("version %d has changed", i)
		}
	}
	if pages := len(states[len(states)-1].Table("a").pages); pages < 5 {
		t.Errorf("the table has only %d pages", pages)
	}
}

func TestHashSeesOnlyIncludedTables(t *testing.T) {
	onlyA := func(name string) bool { return name == "a" }
	before := State{}.Seeded("a", []value.Value{cells(1)})
	after := before.Seeded("b", []value.Value{cells(2)})
	if before.Hash(onlyA) != after.Hash(onlyA) || before.Hash(everyTable) == after.Hash(everyTable) {
		t.Error("table b must count only where it is included")
	}
}

func TestTxRecordsReadsAndChanges(t *testing.T) {
	tx := State{}.Seeded("a", []value.Value{cells(1), cells(2)}).Begin()
	row := tx.Scan("a", func(r Row) bool { return r.Cells.Get("n").Num() == 2 })[0]
	tx.Update("a", row, cells(3))
	tx.Delete("a", row)
	tx.Update("a", row, cells(4))
	inserted := tx.Insert("a", cells(5))

	var changes []string
	for _, c := range tx.Changes {
		changes = append(changes, c.Before.Cells.String()+" to "+c.After.Cells.String())
	}
	if want := []string{`{"n":2} to {"n":3}`, `{"n":3} to undefined`, `undefined to {"n":5}`}; !slices.Equal(changes, want) {
		t.Errorf("got %q, want %q", changes, want)
	}
	if len(tx.Reads) != 1 || !tx.Reads[0].Match(row) || tx.Reads[0].Match(inserted) {
		t.Errorf("reads: %v", tx.Reads)
	}
	if row.Seed != "a#2" || inserted.Seed != "" || inserted.Number != 3 {
		t.Errorf("seeded %+v, inserted %+v", row, inserted)
	}
	state := tx.Commit()
	if settled := state.Settled().Table("a").Rows()[1]; settled.Seed != "a#3" || state.Table("a").Rows()[1].Seed != "" {
		t.Errorf("settled %+v", settled)
	}
}

func TestDeclareLeavesTheEarlierState(t *testing.T) {
	before := State{}.Seeded("a", []value.Value{cells(1)})
	tx, schema := before.Begin(), &Schema{Unique: [][]string{{"n"}}}
	tx.Declare("a", schema)
	if tx.Schema("a") != schema || before.Table("a").Schema != nil || tx.Commit().Hash(everyTable) == before.Hash(everyTable) {
		t.Error("a schema must show in the new state and its hash, and only there")
	}
}

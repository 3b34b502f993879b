package table

// Renumber makes an empty table count its inserts from 1 again. A table that
// has rows stays as it is.
func (tx *Tx) Renumber(name string) {
	if t := tx.own(name); len(t.Rows) == 0 {
		t.inserts = 0
	}
}

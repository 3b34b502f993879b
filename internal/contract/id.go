package contract

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	makingVerbs = []string{"create", "send", "issue", "make", "add", "post", "insert", "place"}
	smallWords  = []string{"to", "in", "on", "into", "via", "for", "with", "from", "by", "and", "or"}
)

// EffectID derives an id that is not taken from a node's name. A node that
// makes something is named after what it makes: "Create refund" gives "refunds".
func EffectID(nodeName string, taken func(id string) bool) string {
	words := wordsOf(nodeName)
	stem := strings.Join(words, "_")
	if len(words) == 0 {
		stem = "effect"
	} else if object := slices.DeleteFunc(words[1:], func(word string) bool { return word == "a" || word == "an" }); slices.Contains(makingVerbs, words[0]) && takesPlainPlural(object) {
		stem = strings.Join(object, "_") + "s"
	}
	id := stem
	for n := 2; taken(id) || taken(id+"s") || taken(strings.TrimSuffix(id, "s")); n++ {
		id = stem + "_" + strconv.Itoa(n)
	}
	return id
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func takesPlainPlural(words []string) bool {
	if len(words) == 0 || len(words) > 2 || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(smallWords, word) }) {
		return false
	}
	last := words[len(words)-1]
	return strings.IndexByte("bcdefgklmnprtw", last[len(last)-1]) >= 0
}

// noun returns the id without the plural that EffectID gave it.
func (e Effect) noun() string {
	if words := wordsOf(e.Node); len(words) > 0 && strings.HasSuffix(e.ID, words[len(words)-1]+"s") {
		return strings.TrimSuffix(e.ID, "s")
	}
	return e.ID
}

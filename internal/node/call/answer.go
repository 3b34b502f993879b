package call

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
)

// answers are what a language model might say: the sample first, and then
// variants of it that each differ in one category, flag or score. Never empty.
type answers []value.Value

const (
	// mostAnswers bounds the variants of one sample.
	mostAnswers = 32
	// mostValues bounds the size of one sample, which lists within lists and
	// schemas that refer to themselves would otherwise blow up.
	mostValues = 2000
	// deepest bounds its nesting.
	deepest = 10
	// listLength is how many items a list has, unless its schema says otherwise.
	listLength = 2
	// shortestProse is how many spaces make an example a sentence, whatever its field.
	shortestProse = 6
)

func freeText() answers { return answers{value.String("Sample answer " + node.Unique)} }

// place is where in an answer a value goes.
type place struct {
	field string
	// position is that of the nearest list item, counted from 1.
	position int
	depth    int
	left     *int
}

func top() place { return place{field: "answer", position: 1, left: new(mostValues)} }

func (p place) member(field string) place {
	*p.left--
	return place{field, p.position, p.depth + 1, p.left}
}

func (p place) element(index int) place {
	*p.left--
	return place{p.field, index + 1, p.depth + 1, p.left}
}

func (p place) full() bool { return p.depth > deepest || *p.left < 0 }

func objectAnswers(keys []string, member func(key string) answers) answers {
	var sample value.Builder
	var variants []value.Member
	for _, key := range keys {
		options := member(key)
		sample.Set(key, options[0])
		for _, option := range options[1:] {
			variants = append(variants, value.M(key, option))
		}
	}
	all := answers{sample.Value()}
	for _, variant := range variants[:min(len(variants), mostAnswers)] {
		all = append(all, all[0].With(variant.Key, variant.Value))
	}
	return all
}

// listAnswers varies the first element only.
func listAnswers(length int, element func(index int) answers) answers {
	if length <= 0 {
		return answers{value.EmptyArray}
	}
	firsts, rest := element(0), make([]value.Value, length-1)
	for i := range rest {
		rest[i] = element(i + 1)[0]
	}
	all := make(answers, len(firsts))
	for i, first := range firsts {
		all[i] = value.Array(append([]value.Value{first}, rest...)...)
	}
	return all
}

// fromExample returns answers of the same types as an example.
func fromExample(example value.Value, at place) answers {
	switch {
	case at.full():
		return answers{example}
	case example.IsObject():
		return objectAnswers(example.Keys(), func(key string) answers { return fromExample(example.Get(key), at.member(key)) })
	case example.IsArray():
		return listAnswers(listLength, func(i int) answers {
			return fromExample(example.At(min(i, example.Len()-1)).Or(value.String("")), at.element(i))
		})
	case example.IsString():
		return textAnswers(at, example.Str(), example.Str())
	case example.IsBool():
		return answers{example, value.Bool(!example.Truthy())}
	}
	return answers{example}
}

// fromSchema returns answers that a JSON Schema accepts, patterns aside.
func fromSchema(schema, root value.Value, at place) answers {
	if at.full() {
		return answers{value.Null}
	}
	if pointer, found := strings.CutPrefix(schema.Get("$ref").Str(), "#"); found {
		target := root.Get(strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' })...)
		return fromSchema(target, root, at.member(at.field))
	}
	if constant := schema.Get("const"); constant.Defined() {
		return answers{constant}
	}
	if options := schema.Get("enum").Elems(); len(options) > 0 {
		return options[:min(len(options), mostAnswers)]
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		for _, option := range schema.Get(keyword).Elems() {
			if option.Get("type").Str() != "null" && !schema.Has("properties") {
				return fromSchema(option, root, at.member(at.field))
			}
		}
	}
	switch schemaType(schema) {
	case "object":
		properties := schema.Get("properties")
		return objectAnswers(properties.Keys(), func(key string) answers { return fromSchema(properties.Get(key), root, at.member(key)) })
	case "array":
		length := min(max(listLength, schema.Get("minItems").IntOr(0)), schema.Get("maxItems").IntOr(mostAnswers), mostAnswers)
		if at.element(0).member("").full() {
			length = 0
		}
		return listAnswers(length, func(i int) answers { return fromSchema(schema.Get("items"), root, at.element(i)) })
	case "number", "integer":
		return numberAnswers(schema)
	case "boolean":
		return answers{value.True, value.False}
	case "null":
		return answers{value.Null}
	}
	switch format := schema.Get("format").Str(); format {
	case "date":
		return answers{value.String("2026-01-15")}
	case "date-time", "email", "uri":
		at.field = format
	}
	return textAnswers(at, schema.Get("description").Str(), schema.Get("examples").At(0).Str())
}

func schemaType(schema value.Value) string {
	for _, name := range schema.Get("type").Elems() {
		if name.Str() != "null" {
			return name.Str()
		}
	}
	if schema.Has("properties") {
		return "object"
	}
	return schema.Get("type").Str()
}

func numberAnswers(schema value.Value) answers {
	lowest, highest := schema.Get("minimum"), schema.Get("maximum")
	switch {
	case lowest.IsNumber() && highest.IsNumber():
		return answers{highest, lowest}
	case highest.IsNumber():
		return answers{highest}
	}
	return answers{value.Number(max(1, lowest.Num(), schema.Get("exclusiveMinimum").Num()+1))}
}

// The last words of field names, by how a model's answer for them behaves.
var (
	// proseWords are worded anew in every attempt.
	proseWords = []string{"analysis", "answer", "article", "body", "caption", "comment", "content", "copy", "description", "details", "draft",
		"explanation", "feedback", "html", "justification", "markdown", "message", "note", "notes", "post", "prompt", "rationale", "reason",
		"reasoning", "reply", "report", "response", "script", "summary", "text"}
	// nameWords are copied from the input, so they follow the event.
	nameWords = []string{"company", "headline", "name", "subject", "title"}
	// amountWords hold a number, even in a string.
	amountWords = []string{"amount", "budget", "cost", "count", "price", "quantity", "score", "subtotal", "total"}
	// categoryWords are picked from a few values, and steer branches.
	categoryWords = []string{"action", "category", "class", "classification", "decision", "department", "intent", "label", "language", "level",
		"priority", "rating", "result", "risk", "role", "route", "segment", "sentiment", "severity", "stage", "status", "tier", "tone", "type",
		"urgency", "verdict"}
)

// textAnswers returns the answers for a string. hint is prose about it, which
// may list its values; example is a value that it could have, or a placeholder.
func textAnswers(at place, hint, example string) answers {
	word := catalog.LastWord(at.field)
	if options := listedOptions(hint, slices.Contains(categoryWords, word)); len(options) > 1 {
		return options
	}
	text := catalog.Text(at.field, at.position)
	switch {
	case slices.Contains(proseWords, word):
		return answers{value.String(text + " " + node.Unique)}
	case strings.Contains(text, "@"):
		text = strings.Replace(text, "@", "."+stable+"@", 1)
	case strings.Contains(text, node.Unique):
		text = strings.ReplaceAll(text, node.Unique, stable)
	case slices.Contains(nameWords, word):
		text += " " + stable
	case strings.Contains(hint, "YYYY-MM-DD") && !strings.Contains(hint, "HH"):
		text = "2026-01-15"
	case strings.Contains(hint, "YYYY-") || strings.Contains(hint, "8601"):
		text = catalog.Text("date", at.position)
	case strings.HasPrefix(hint, "HH:"):
		text = "09:00"
	case placeholder().MatchString(example):
		if slices.Contains(amountWords, word) {
			text = "100"
		}
	case strings.Count(example, " ") >= shortestProse:
		text = example + " " + node.Unique
	default:
		text = example
	}
	return answers{value.String(text)}
}

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(\W*$|string\b|[<\[{])`) })
	// optionRun matches short values joined by "|", "/", "," or "or".
	optionRun = sync.OnceValue(func() *regexp.Regexp {
		const option = "[\"'`]?[\\pL\\d][\\pL\\d_-]*(?: [\\pL\\d_-]+)??[\"'`]?"
		return regexp.MustCompile(`(?:^|[:(<\[]|\bof\b|\be\.g\.,?)\s*(` + option + `(?:(?:\s*[|/]\s*|,? or |,\s*)` + option + `)+)\s*(?:$|[.()>\]])`)
	})
	slashedWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z_]+(/[a-z_]+)+$`) })
	optionJoint  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s*[|/]\s*|,? or |,\s*`) })
)

// listedOptions finds a list of values in a hint, as in "hot | warm | cold". It
// trusts a list inside a sentence only for a field that is named like a category.
func listedOptions(hint string, category bool) answers {
	category = category || strings.Contains(hint, "|") || slashedWords().MatchString(hint)
	if !category || !strings.ContainsAny(hint, "|/,") && !strings.Contains(hint, " or ") {
		return nil
	}
	match := optionRun().FindStringSubmatch(hint)
	if match == nil {
		return nil
	}
	var options answers
	for _, option := range optionJoint().Split(match[1], mostAnswers) {
		if option = strings.Trim(option, "\"'`"); option != "null" && option != "string" {
			options = append(options, value.String(option))
		}
	}
	return options
}

// number reads a decimal that a pattern has already matched.
func number(text string) value.Value {
	parsed, _ := strconv.ParseFloat(text, 64)
	return value.Number(parsed)
}

package call

import (
	"strings"
	"testing"

	"retryproof/internal/value"
)

func TestPromptGivesTheJSONThatItSketches(t *testing.T) {
	for prompt, want := range map[string]string{
		"Write a poem about {{ x }}.":                                                                 `"Sample answer {{unique}}"`,
		"Answer in plain words. Do not return JSON.":                                                  `"Sample answer {{unique}}"`,
		"=Summarise {{ JSON.stringify($json) }} as a list":                                            `"Sample answer {{unique}}"`,
		`Return JSON: {"tier": "hot | cold", "summary": "..."}`:                                       `{"tier":"hot","summary":"Sample summary 1 {{unique}}"}`,
		"JSON only:\n{\n score: 0-100, // how good\n \"ok\": true/false\n \"tags\": [string, ...]\n}": `{"score":100,"ok":true,"tags":["Sample tags 1","Sample tags 2"]}`,
		`=Lead: {"a": "{{ $json.a }}", "b": {{ $json.b }}}. Reply in JSON like [{"n": <number>}]`:     `[{"n":1},{"n":1}]`,
		"Respond in JSON with:\n- priority: low, medium or high\n- steps: array of steps":             `{"priority":"low","steps":["Sample steps 1","Sample steps 2"]}`,
		`Output JSON for the schema {"type":"object","properties":{"kind":{"enum":["a","b"]}}}`:       `{"kind":"a"}`,
		"JSON: {“email”: “string”}":                                                                   `{"email":"person1.{{stable}}@example.com"}`,
	} {
		if got := fromPrompt(promptText(value.Object(value.M("text", value.String(prompt)))), false)[0].JSON(); got != want {
			t.Errorf("%q\n got %s\nwant %s", prompt, got, want)
		}
	}
}

func TestSchemaAnswersCoverEachCategory(t *testing.T) {
	schema := value.MustParse(`{"properties":{"reason":{"type":["null","string"]},"lead":{"$ref":"#/$defs/lead"}},
		"$defs":{"lead":{"properties":{"summary":{"enum":["a","b"]},"score":{"type":"integer","minimum":2,"maximum":9}}}}}`)
	var got []string
	for _, answer := range fromSchema(schema, schema, top()) {
		if !strings.Contains(answer.Get("reason").Str(), "{{unique}}") {
			t.Errorf("free text does not vary in %s", answer)
		}
		got = append(got, answer.Get("lead").JSON())
	}
	if want := `{"summary":"a","score":9} {"summary":"b","score":9} {"summary":"a","score":2}`; strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestSchemaThatRefersToItselfStaysSmall(t *testing.T) {
	schema := value.MustParse(`{"properties":{"a":{"$ref":"#"},"b":{"type":"array","minItems":1e9,"items":{"$ref":"#"}},"c":{"$ref":"#"}}}`)
	if size := len(fromSchema(schema, schema, top())[0].JSON()); size > 20*mostValues {
		t.Errorf("the sample has %d bytes", size)
	}
}

func TestStableFollowsFactsAndNotTheClock(t *testing.T) {
	about := func(subject string) string { return settle(value.String(stable), value.String(subject)).Str() }
	first := about("At 10:00:00.120, order 7: Sample answer 123456789")
	if first != about("At 10:05:01.000, order 7: Sample answer 987654321") || first == about("At 10:00:00.120, order 8: Sample answer 123456789") {
		t.Error("the number must depend on the order alone")
	}
}

func FuzzPrompt(f *testing.F) {
	for _, seed := range []string{`json {"a": [1, {"b": "x|y"}], c: <0-5>}`, "{a:[[[[[[[[[[[[{", "{a:1 /*", "return json\n- a: b", `{"a":"\`, "{a:1 ) > x\n]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, prompt string) {
		all := fromPrompt(prompt, true)
		if len(all) == 0 || len(all) > mostAnswers+1 || !all[0].Defined() {
			t.Errorf("got %v", all)
		}
	})
}

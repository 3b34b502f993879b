package store

import "testing"

func TestOnlyUnconvertedTimesAreRefused(t *testing.T) {
	for text, want := range map[string]bool{
		"{{ $json.createdAt === $json.updatedAt }}":                                true,
		"{{$json['updatedAt']!=$('Save row').first().json['createdAt']}}":          true,
		"{{ $json.createdAt.toString() === $json.updatedAt.toString() }}":          false,
		"{{ String($json.createdAt) === String($json.updatedAt) }}":                false,
		"{{ new Date($json.createdAt).getTime() === +new Date($json.updatedAt) }}": false,
	} {
		if got := strictTimes().MatchString(text); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}

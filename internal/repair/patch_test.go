package repair_test

import (
	"encoding/json"
	"testing"

	"retryproof/internal/repair"
	"retryproof/internal/value"
)

func TestApply(t *testing.T) {
	const document = `{"z":1,"a/b":[1,2],"~":{}}`
	for operation, want := range map[string]string{
		`{"op": "add", "path": "/z", "value": null}`:         `{"z":null,"a/b":[1,2],"~":{}}`,
		`{"op": "add", "path": "/~0/-", "value": "<"}`:       `{"z":1,"a/b":[1,2],"~":{"-":"<"}}`,
		`{"op": "add", "path": "/a~1b/0", "value": 0}`:       `{"z":1,"a/b":[0,1,2],"~":{}}`,
		`{"op": "add", "path": "/a~1b/-", "value": 3}`:       `{"z":1,"a/b":[1,2,3],"~":{}}`,
		`{"op": "replace", "path": "/a~1b/1", "value": [3]}`: `{"z":1,"a/b":[1,[3]],"~":{}}`,
		`{"op": "remove", "path": "/a~1b/0"}`:                `{"z":1,"a/b":[2],"~":{}}`,
		`{"op": "remove", "path": "/z"}`:                     `{"a/b":[1,2],"~":{}}`,
		`{"op": "add", "path": "/a~1b/3", "value": 0}`:       "",
		`{"op": "add", "path": "/z/y", "value": 0}`:          "",
		`{"op": "add", "path": "/y"}`:                        "",
		`{"op": "replace", "path": "/y", "value": 0}`:        "",
		`{"op": "remove", "path": "/a~1b/-"}`:                "",
		`{"op": "remove", "path": "z"}`:                      "",
		`{"op": "move", "from": "/z", "path": "/y"}`:         "",
	} {
		var patch repair.Patch
		must(t, json.Unmarshal([]byte("["+operation+"]"), &patch))
		got, err := patch.Apply(value.MustParse(document))
		if (err != nil) != (want == "") || (err == nil && got.JSON() != want) {
			t.Errorf("%s gives %s, %v", operation, got, err)
		}
	}
}

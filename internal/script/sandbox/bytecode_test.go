package sandbox

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

var update = flag.Bool("update", false, "compile js into bytecode")

// sources returns each library as a script whose value is a function.
func sources(t *testing.T) map[string]string {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	scripts := map[string]string{
		"luxon":    "(function () {" + read("js/third_party/luxon/luxon.min.js") + "\nreturn luxon })",
		"jmespath": "(function () { const exports = {};" + read("js/third_party/jmespath/jmespath.js") + "\nreturn exports })",
	}
	paths, _ := filepath.Glob("js/*.js")
	for _, path := range paths {
		scripts[strings.TrimSuffix(filepath.Base(path), ".js")] = read(path)
	}
	return scripts
}

func compile(t *testing.T, source string) []byte {
	vm, err := quickjs.NewVM()
	if err != nil {
		t.Fatal(err)
	}
	defer vm.Close()
	e := engineOf(vm)
	lib.XJS_SetStripInfo(e.tls, e.runtime, lib.MJS_STRIP_DEBUG)
	code, err := vm.Compile(source, quickjs.EvalGlobal)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestBytecodeIsCurrent(t *testing.T) {
	for name, source := range sources(t) {
		t.Run(name, func(t *testing.T) {
			path, want := "bytecode/"+name+".bin", compile(t, source)
			if *update {
				if err := os.WriteFile(path, want, 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got, _ := bytecode.ReadFile(path); !bytes.Equal(got, want) {
				t.Errorf("%s is out of date; run go generate ./internal/script/sandbox", path)
			}
		})
	}
}

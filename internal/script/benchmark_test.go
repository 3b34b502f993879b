package script

import (
	"testing"
	"time"

	"retryproof/internal/script/sandbox"
	"retryproof/internal/value"
)

func BenchmarkExpression(b *testing.B) {
	for _, c := range [][2]string{
		{"path", `={{ $json.user.name }}`},
		{"text", `=Hi {{ $json.user.name || 'you' }} at {{ $now.toISO() }}`},
		{"cached", `={{ $json.rows.map(row => row.v).join() }}`},
		{"sandbox", `={{ $json.rows.map(row => row.v + Date.now()).join() }}`},
		{"luxon", `={{ $now.plus({days: 1}).toISO() }}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			runtime, scope, template := newTestRuntime(b), newScope(), Compile(value.String(c[1]))
			for b.Loop() {
				scope.now = scope.now.Add(time.Second)
				if _, err := template.Eval(runtime, scope, 0); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCode(b *testing.B) {
	for _, c := range [][2]string{
		{"cached", `return $input.all().map(item => ({json: {...item.json, at: 1}}))`},
		{"sandbox", `return $input.all().map(item => ({json: {...item.json, at: new Date().toISOString()}}))`},
	} {
		b.Run(c[0], func(b *testing.B) {
			runtime, scope := newTestRuntime(b), newScope()
			for b.Loop() {
				scope.now = scope.now.Add(time.Second)
				if _, err := runOnce(runtime, scope, c[1]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkStart measures a first evaluation, with the start of its process.
func BenchmarkStart(b *testing.B) {
	for _, c := range [][2]string{{"plain", `return 1`}, {"luxon", `return $now.toISO()`}, {"intl", `return (1).toLocaleString()`}} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				runtime := NewRuntime(Options{})
				if _, err := runOnce(runtime, newScope(), c[1]); err != nil {
					b.Fatal(err)
				}
				b.StopTimer()
				// With no steps left the worker exits, so that the next round starts one.
				if _, err := runtime.process.Run(&sandbox.Program{Mode: "all", Source: "for (;;);"}, 0, nil, nil); err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
			}
		})
	}
}

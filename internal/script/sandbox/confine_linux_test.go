package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestWorkerIsConfined(t *testing.T) {
	p := acquire(t)
	if _, err := p.Run(&Program{Mode: "value", Source: "return 1"}, Steps, nil, nil); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"limits": "Max open files 3 3 ", "environ": "TZ=UTC\x00GOMAXPROCS=1\x00"} {
		data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.command.Process.Pid, file))
		got := strings.Join(strings.Fields(string(data)), " ")
		if err != nil || !strings.Contains(got, want) || (file == "environ" && got != want) {
			t.Errorf("%s = %q (%v), want %q", file, got, err, want)
		}
	}
}

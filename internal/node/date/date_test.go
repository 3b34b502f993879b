package date

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	now := time.Date(2026, 1, 5, 10, 0, 0, 0, time.FixedZone("", -5*3600))
	for text, want := range map[string]string{
		"2024-03-01": "2024-03-01T05:00:00Z", "2024-03-01 10:30:00.5": "2024-03-01T15:30:00.5Z", "20240301T1030+0100": "2024-03-01T09:30:00Z",
		"2024-W09-5": "2024-03-01T05:00:00Z", "12:30": "2026-01-05T17:30:00Z", "Fri, 01 Mar 2024 05:00:00 EST": "2024-03-01T10:00:00Z",
		"March 1, 2024 5:00 PM": "2024-03-01T17:00:00Z", "3/2/24": "2024-03-02T00:00:00Z", "order 5": "2001-05-01T00:00:00Z",
		"2024-02-30": "2024-03-01T00:00:00Z", "evt_1": "", "": "", "13/13/2024": "", "1709269200000": "",
	} {
		got, ok := Parse(text, now)
		if ok != (want != "") || (ok && got.UTC().Format(time.RFC3339Nano) != want) {
			t.Errorf("%q: got %v, %v; want %s", text, got.UTC(), ok, want)
		}
	}
}

func TestFormatMoment(t *testing.T) {
	moment := time.Date(2024, 3, 22, 7, 5, 0, 12e7, time.UTC)
	if got, err := FormatMoment(moment, "ddd Do MMM YYYY [at] H:mm:ss.SSS"); got != "Fri 22nd Mar 2024 at 7:05:00.120" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := FormatMoment(moment, "gggg"); err == nil {
		t.Error("a token that is not modelled must halt")
	}
}

func FuzzParseKeepsTheMoment(f *testing.F) {
	for _, text := range []string{"2024-03-01T10:00Z", "1 Mar 2024 10:00 +1", "(x) 5-", "24:00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Unix(0, 0).UTC()
		first, ok := Parse(text, now)
		if first = first.UTC(); !ok || first.Year() < 0 || first.Year() > 9999 {
			return
		}
		if again, _ := Parse(first.Format(time.RFC3339Nano), now); !again.Equal(first) {
			t.Errorf("%q: %v, then %v", text, first, again)
		}
	})
}

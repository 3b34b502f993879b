package store

import (
	"strings"
	"testing"
	"time"

	"retryproof/internal/value"
)

var testNow = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

var formulas = map[string]bool{
	`{Email} = "Ann@example.com"`:                         true,
	`{Email} = 'ann@example.com'`:                         false,
	`lower( {Email} ) = ("ann@example.com")`:              true,
	`AND({Active} = TRUE(), Count > 2, {Absent} != 'x')`:  true,
	`AND({Active} = 1, {Absent} = 0, {Absent} = BLANK())`: true,
	`OR({Count} <= 2, NOT({Email} != ""))`:                false,
	`NOT({Absent})`:                                       true,
	`{Phone} = 5550100`:                                   true,
	`2 < {Count}`:                                         true,
	`FIND("b", ARRAYJOIN({Tags})) > 0`:                    true,
	`SEARCH('it\'s', {Email})`:                            false,
	`IS_AFTER({Due}, DATEADD(NOW(), -30, 'days'))`:        true,
	`IS_BEFORE({Absent}, TODAY())`:                        false,
	`RECORD_ID() = "rec" & 1 + 1`:                         true,
}

func TestFormulas(t *testing.T) {
	row := value.MustParse(`{"id": "rec2", "Email": "Ann@example.com", "Active": true, "Count": 3, "Phone": "5550100", "Tags": ["a", "b"], "Due": "2026-02-20"}`)
	for formula, matches := range formulas {
		f, ok := parseFormula(formula, testNow)
		if !ok || f.match(row) != matches {
			t.Errorf("%s: read %v, want a match of %v", formula, ok, matches)
		} else if !f.match(f.want) && !strings.Contains(formula, "{Absent} = 0") {
			t.Errorf("%s wants %s, which does not match it", formula, f.want)
		}
	}
	for _, formula := range []string{`{a} =`, `{a`, `AND({a} {b})`, `UNKNOWN({a})`, `{a} = 1)`, strings.Repeat("(", 1<<20)} {
		if _, ok := parseFormula(formula, testNow); ok {
			t.Errorf("%.20s was read as a formula", formula)
		}
	}
}

func FuzzFilters(f *testing.F) {
	for formula := range formulas {
		f.Add(formula)
	}
	f.Add(`a=not.is.null&or=(b->>c.like.*x*,and(d.in.(1,"2"),e.gt.1))&order=a.desc`)
	f.Fuzz(func(t *testing.T, source string) {
		filters := []filter{parseRestQuery(source).filter}
		if parseRestQuery(source).opaque {
			filters = nil
		}
		if formula, ok := parseFormula(source, testNow); ok {
			filters = append(filters, formula)
		}
		for _, each := range filters {
			if each.match(each.want); each.want.Defined() && !each.want.IsObject() {
				t.Errorf("%q wants %s, which is no row", source, each.want)
			}
		}
	})
}

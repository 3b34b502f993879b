package value

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Truthy converts as JavaScript's Boolean does.
func (v Value) Truthy() bool {
	switch v.Kind() {
	case KindBool, KindNumber:
		return v.num() != 0 && !math.IsNaN(v.num())
	case KindString:
		return v.str != ""
	default:
		return v.box != nil
	}
}

// ToString converts as JavaScript's String does.
func (v Value) ToString() string {
	switch v.Kind() {
	case KindString:
		return v.str
	case KindNumber:
		return formatNumber(v.num())
	case KindBool:
		return strconv.FormatBool(v.num() != 0)
	case KindArray:
		parts := make([]string, v.Len())
		for i, elem := range v.Elems() {
			if !elem.Nullish() {
				parts[i] = elem.ToString()
			}
		}
		return strings.Join(parts, ",")
	case KindObject:
		return "[object Object]"
	default:
		return v.Kind().String()
	}
}

// ToNumber converts as JavaScript's Number does.
func (v Value) ToNumber() float64 {
	switch v.Kind() {
	case KindBool, KindNumber, KindNull:
		return v.num()
	case KindString, KindArray:
		return parseNumber(v.ToString())
	default:
		return math.NaN()
	}
}

func formatNumber(n float64) string {
	switch {
	case math.IsNaN(n):
		return "NaN"
	case math.IsInf(n, 1):
		return "Infinity"
	case math.IsInf(n, -1):
		return "-Infinity"
	}
	var buffer [32]byte
	return string(appendNumber(buffer[:0], n))
}

func parseNumber(text string) float64 {
	text = strings.TrimSpace(text)
	switch text {
	case "":
		return 0
	case "Infinity", "+Infinity":
		return math.Inf(1)
	case "-Infinity":
		return math.Inf(-1)
	}
	if len(text) > 2 && text[0] == '0' && strings.ContainsRune("xXoObB", rune(text[1])) {
		if n, err := strconv.ParseUint(text, 0, 64); err == nil && !strings.Contains(text, "_") {
			return float64(n)
		}
	}
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return math.NaN()
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return n
}

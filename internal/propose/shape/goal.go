package shape

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"retryproof/internal/node/date"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/world"
)

// Test is a question about a value.
type Test uint8

// The tests.
const (
	Truthy Test = iota
	Exists
	// Filled is true of all but nothing, "", [] and {}.
	Filled
	Equals
	Above
	AtLeast
	// After compares dates. Its operand is in milliseconds since 1970.
	After
	Contains
	StartsWith
	EndsWith
	// Matches has a JavaScript pattern as its operand, written /source/flags.
	Matches
	// IsKind has a Kind as its operand.
	IsKind
)

// Goal is a test and the answer that is wanted.
type Goal struct {
	Test    Test
	Operand value.Value
	// Other, for Equals and Contains, stands in for Operand: the value of another slot.
	Other *Slot
	Not   bool
	// OfLength applies the test to the length of a list or text.
	OfLength bool
}

// Is returns the goal that a value equals v.
func Is(v value.Value) Goal { return Goal{Test: Equals, Operand: v} }

// Negated returns the opposite goal.
func (g Goal) Negated() Goal {
	g.Not = !g.Not
	return g
}

// Holds reports whether a value meets the goal. Types are compared loosely,
// since conversions on the way from a source to a test are not tracked.
func (g Goal) Holds(v value.Value) bool {
	if g.Other != nil {
		return g.Not || v.Defined()
	}
	if g.OfLength {
		v = value.Int(max(v.Len(), len(v.Str())))
	}
	return g.passes(v) != g.Not
}

func (g Goal) passes(v value.Value) bool {
	switch g.Test {
	case Truthy:
		return v.Truthy()
	case Exists:
		return !v.Nullish()
	case Filled:
		return !field.Blank(v) && (!field.IsContainer(v) || v.Len() > 0)
	case Equals:
		return alike(v, g.Operand)
	case Above:
		return v.ToNumber() > g.Operand.ToNumber()
	case AtLeast:
		return v.ToNumber() >= g.Operand.ToNumber()
	case After:
		return Milliseconds(v) > g.Operand.Num()
	case Contains:
		if v.IsArray() {
			return slices.ContainsFunc(v.Elems(), func(elem value.Value) bool { return alike(elem, g.Operand) })
		}
		return v.Defined() && strings.Contains(strings.ToLower(v.ToString()), strings.ToLower(g.Operand.ToString()))
	case StartsWith:
		return v.Defined() && strings.HasPrefix(v.ToString(), g.Operand.ToString())
	case EndsWith:
		return v.Defined() && strings.HasSuffix(v.ToString(), g.Operand.ToString())
	case Matches:
		return v.Defined() && patternOf(g.Operand.Str()).matches(v.ToString(), !g.Not)
	default:
		return KindOf(v) == Kind(g.Operand.Num())
	}
}

func alike(a, b value.Value) bool {
	switch {
	case a.Nullish() || b.Nullish():
		return a.Nullish() == b.Nullish()
	case field.IsContainer(a) || field.IsContainer(b):
		return value.Equal(a, b)
	}
	return a.ToString() == b.ToString()
}

// Milliseconds returns the moment that a value names, or NaN.
func Milliseconds(v value.Value) float64 {
	if v.IsNumber() {
		return v.Num()
	}
	if moment, ok := date.Parse(v.Str(), world.Epoch); ok {
		return float64(moment.UnixMilli())
	}
	return math.NaN()
}

// Moment returns the text of the time that lies an offset after the first event.
func Moment(offset time.Duration) value.Value {
	return value.String(world.Epoch.Add(offset).Format("2006-01-02T15:04:05.000Z"))
}

// fixes returns values like v that may meet the goal, the least changed first.
// usual is what the slot would hold if it were present.
func (g Goal) fixes(v, usual value.Value, position int) []value.Value {
	if !v.Defined() {
		v = usual
	}
	if g.OfLength {
		return resized(v, g.Operand.IntOr(0))
	}
	text, operand := v.Str(), g.Operand.ToString()
	switch g.Test {
	case Above, AtLeast:
		return around(g.Operand.ToNumber(), g.Not, position)
	case After:
		offset, step := time.Duration(g.Operand.Num()-float64(world.Epoch.UnixMilli()))*time.Millisecond, time.Duration(position%10+1)
		if g.Not {
			step = -step
		}
		return []value.Value{Moment(offset + 3*time.Hour*step), Moment(offset + 20*time.Second*step)}
	default:
	}
	if g.Not {
		return g.breaks(v, usual, position)
	}
	switch g.Test {
	case Equals:
		return []value.Value{g.Operand}
	case Contains:
		if v.IsArray() {
			return []value.Value{value.Array(append(slices.Clip(v.Elems()), g.Operand)...)}
		}
		local, _, _ := strings.Cut(text, "@")
		if strings.HasPrefix(operand, "@") || strings.Contains(text, "@") && strings.Contains(operand, ".") {
			return texts(local+"@"+strings.TrimPrefix(operand, "@"), text+" "+operand, operand)
		}
		if strings.HasPrefix(text, "http") {
			return texts(text+"/"+operand, operand)
		}
		return texts(operand+" "+text, text+" "+operand, operand)
	case StartsWith:
		return texts(operand+" "+text, operand)
	case EndsWith:
		return texts(text+operand, operand)
	case Matches:
		example := patternOf(operand).example(position, nil)
		return texts(append(commonFormats(position), example, text+"\n"+example, example+"\n"+text)...)
	case IsKind:
		return []value.Value{v, standIn(Kind(g.Operand.Num()), "", position)}
	default:
		return []value.Value{v, usual, standIn(KindOf(v), "", position), value.True}
	}
}

// commonFormats returns what validation patterns usually ask for. An example made from
// the pattern alone, such as the date 2222-22-22, would fail the next check.
func commonFormats(position int) []string {
	return []string{
		world.Epoch.AddDate(0, 0, 1+position%4).Format(time.DateOnly), fmt.Sprintf("10:%02d", position%60), Moment(48 * time.Hour).Str(),
		text("email", position), text("phone", position), text("url", position), text("uuid", position),
	}
}

// breaks returns values that may fail the goal's test.
func (g Goal) breaks(v, usual value.Value, position int) []value.Value {
	other := value.String("other")
	switch {
	case g.Test == Exists:
		return []value.Value{value.Undefined}
	case v.IsBool():
		return []value.Value{value.Bool(!v.Truthy()), value.Undefined}
	case g.Test == Truthy && v.IsNumber():
		return []value.Value{value.Int(0), value.Undefined}
	case g.Test == Filled && v.IsArray():
		return []value.Value{value.EmptyArray, value.Undefined}
	case g.Test == Filled && v.IsObject():
		return []value.Value{value.EmptyObject, value.Undefined}
	case g.Test == Truthy && !v.IsString():
		return []value.Value{value.Undefined}
	case g.Test == Truthy || g.Test == Filled:
		return []value.Value{value.String(""), value.Undefined}
	case v.IsNumber():
		return []value.Value{value.Number(v.Num() + float64(position)), value.Number(v.Num() + 100), value.Undefined}
	case v.IsArray():
		return []value.Value{value.Array(other), value.Undefined}
	}
	return []value.Value{usual, other, value.String("#"), value.Undefined}
}

// around returns numbers near a bound, on the wanted side first.
func around(bound float64, below bool, position int) []value.Value {
	step := float64(position%5 + 1)
	if bound != math.Trunc(bound) {
		step /= 100
	} else if bound > float64(world.Epoch.UnixMilli()/2) {
		// This is a time in milliseconds, and the clock moves while the workflow runs.
		step *= 20_000
	}
	if below {
		step = -step
	}
	var numbers []value.Value
	for _, n := range []float64{bound + step, bound + math.Copysign(1, step), bound, bound + step/10} {
		if n >= 0 || bound <= 0 {
			numbers = append(numbers, value.Number(math.Round(n*1000)/1000))
		}
	}
	return numbers
}

// maxLength bounds the texts that a goal can ask for, and maxElements the lists.
const (
	maxLength   = 5000
	maxElements = 24
)

func resized(v value.Value, around int) []value.Value {
	var all []value.Value
	for _, length := range []int{around + 1, around, around - 1, 0} {
		switch {
		case length < 0 || length > maxLength:
		case !v.IsArray():
			filler := v.StrOr("") + strings.Repeat(" and more", length/9+1)
			all = append(all, value.String(strings.ToValidUTF8(filler[:length], "")))
		case length <= maxElements || v.At(0).IsString() && length <= maxPieces:
			all = append(all, value.Array(slices.Concat(v.Elems(), slices.Repeat([]value.Value{v.At(0).Or(value.String("other"))}, length))[:length]...))
		}
	}
	return all
}

func texts(all ...string) []value.Value {
	values := make([]value.Value, len(all))
	for i, text := range all {
		values[i] = value.String(text)
	}
	return values
}

// meet changes v until it meets the goals, and reports whether it meets them all.
// Goals that cannot be met along with the earlier ones are passed over.
func meet(v, usual value.Value, goals []Goal, position int) (value.Value, bool) {
	var met []Goal
	all := true
	for _, goal := range goals {
		wanted := append(slices.Clip(met), goal)
		if !goal.Holds(v) {
			candidates := goal.fixes(v, usual, position)
			for _, earlier := range met {
				candidates = append(candidates, earlier.fixes(v, usual, position)...)
			}
			i := slices.IndexFunc(candidates, func(candidate value.Value) bool { return holdAll(wanted, candidate) })
			if i < 0 {
				all = false
				continue
			}
			v = candidates[i]
		}
		met = wanted
	}
	return v, all
}

func holdAll(goals []Goal, v value.Value) bool {
	return !slices.ContainsFunc(goals, func(g Goal) bool { return !g.Holds(v) })
}

package symbolic

import (
	"slices"

	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
)

const listMethods = "map filter forEach some every find findLast findIndex flatMap reduce join sort reverse flat push unshift " +
	"pop shift first last pluck unique removeDuplicates compact sum toSorted randomItem"

func (r *reader) method(receiver *term, name string, args []*term) *term {
	subject := argument(args, 0)
	switch {
	case receiver.op == digest:
		return receiver
	case receiver.op == object && slices.ContainsFunc(receiver.parts, func(p part) bool { return p.key == name }):
		return r.invoke(r.field(receiver, name), args...)
	case shape.Among(name, listMethods):
		r.expect(receiver, shape.List, true)
		return r.listMethod(receiver, name, args)
	case shape.Among(name, dateMethods):
		return r.dateMethod(receiver, name, args)
	}
	switch name {
	case "includes", "has", "indexOf":
		r.carriers(receiver, func(s *shape.Slot) { s.SuggestSequence() })
		found := r.contains(receiver, subject)
		r.keys = append(r.keys, subject)
		if name == "indexOf" {
			return choose(found, fixed(value.Int(0)), fixed(value.Int(-1)))
		}
		return found
	case "slice", "concat":
		r.carriers(receiver, func(s *shape.Slot) { s.SuggestSequence() })
		if receiver.op == list && name == "concat" {
			longer := &term{op: list, parts: slices.Clone(receiver.parts), origin: receiver.origin}
			r.add(longer, subject, true, truth(true))
			return longer
		}
		return apply(same, receiver)
	case "at":
		return r.anyElement(receiver)
	case "toString", "toJsonString", "toLocaleString":
		return r.convert(receiver, shape.Text)
	case "toFixed", "round", "floor", "ceil":
		r.expect(receiver, shape.Number, true)
		return r.convert(receiver, shape.Number)
	case "toNumber", "toInt", "toFloat":
		return r.convert(receiver, shape.Number)
	case "toBoolean":
		return r.convert(receiver, shape.Boolean)
	case "isEmpty":
		return negate(filled(receiver))
	case "isNotEmpty":
		return filled(receiver)
	case "hasOwnProperty", "hasField":
		return exists(r.index(receiver, subject))
	case "keys", "values", "entries":
		return r.entries(receiver, name)
	case "parseJson":
		return r.parse(receiver)
	case "test", "exec":
		return r.matching(subject, receiver, name == "test")
	}
	return r.textMethod(receiver, name, args)
}

func (r *reader) contains(container, element *term) *term {
	if container.op != list {
		return r.compare(shape.Contains, container, element)
	}
	parts, _ := r.elements(container)
	for i, p := range parts {
		parts[i].when = both(p.when, r.compare(shape.Equals, element, p.is))
	}
	if len(parts) > 0 && parts[0].is.op == constant && container.origin == nil {
		r.carriers(element, func(s *shape.Slot) { s.Compare(parts[0].is.value) })
	}
	return anyPresent(parts)
}

func (r *reader) listMethod(receiver *term, name string, args []*term) *term {
	f := argument(args, 0)
	switch name {
	case "push", "unshift":
		r.walk(receiver, func(t *term) []*term {
			for _, arg := range args {
				if t.op == list {
					t.parts = append(t.parts, part{is: arg, when: r.condition()})
				}
			}
			return t.candidates()
		})
		return unknown()
	case "first", "last", "pop", "shift", "randomItem":
		return r.anyElement(receiver)
	case "find", "findLast":
		if picked := r.pick(receiver, f); picked != nil {
			return picked
		}
	}
	parts, origin := r.elements(receiver)
	result, total := &term{op: list, origin: origin}, argument(args, 1)
	for _, p := range parts {
		r.under(p.when, func() {
			position := &term{op: opaque, kind: shape.Number}
			switch name {
			case "reduce":
				total = r.invoke(f, total, p.is, position)
			case "map", "forEach", "flatMap":
				mapped := r.invoke(f, p.is, position, receiver)
				r.add(result, mapped, name == "flatMap" && mapped.op != object, p.when)
			case "pluck":
				r.add(result, r.index(p.is, f), false, p.when)
			case "filter", "some", "find", "findLast", "findIndex":
				r.add(result, p.is, false, both(p.when, r.invoke(f, p.is, position, receiver)))
			case "every":
				r.add(result, p.is, false, both(p.when, negate(r.invoke(f, p.is, position, receiver))))
			default:
				r.invoke(f, p.is, p.is)
				r.add(result, p.is, name == "flat" && p.is.op != object, p.when)
			}
		})
	}
	return conclude(name, result, total)
}

// conclude turns the elements that a list's method kept into its result.
func conclude(name string, kept, total *term) *term {
	switch name {
	case "reduce":
		return total
	case "some":
		return anyPresent(kept.parts)
	case "every":
		return negate(anyPresent(kept.parts))
	case "find", "findLast":
		return first(kept.parts)
	case "findIndex":
		return choose(anyPresent(kept.parts), &term{op: same, kind: shape.Number, args: []*term{fixed(value.Int(0))}}, fixed(value.Int(-1)))
	case "join":
		return choose(anyPresent(kept.parts), join(kept.values()...), fixed(value.String("")))
	case "sum":
		return unknown(kept)
	}
	return kept
}

// pick follows list.find(e => e.name === "constant") on a list that can be
// supplied: each such search gets an element of its own. Otherwise it returns nil.
func (r *reader) pick(from, predicate *term) *term {
	for from.op == or {
		from = from.args[0]
	}
	if from.op != slot || from.slot.Parent == nil {
		return nil
	}
	key := func(element *shape.Slot) (*shape.Slot, value.Value) {
		t := r.invoke(predicate, at(element))
		for t.op == or || t.op == and {
			t = t.args[map[operator]int{or: 0, and: 1}[t.op]]
		}
		if t.op != test || t.args[1].op != constant || t.test != shape.Equals && t.test != shape.Contains {
			return nil, value.Undefined
		}
		var found *shape.Slot
		r.carriers(t.args[0], func(s *shape.Slot) { found = s })
		return found, t.args[1].value
	}
	// The first try is on a stand-in, so that it leaves no reads behind.
	if label, name := key(shape.NewSource(shape.Answer, 0).Root.Child(shape.Element, "")); label != nil && name.ToString() != "" {
		element := from.slot.Child(shape.Element, name.ToString())
		if label, _ = key(element); label != nil && label.Below(element) {
			label.Wishes = append(label.Wishes, shape.Is(name))
			return r.read(at(element))
		}
	}
	return nil
}

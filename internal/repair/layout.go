package repair

import (
	"math"
	"slices"

	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// n8n runs a node's children from top to bottom, then from left to right. Room
// is therefore made by pushing all that lies right of a point further right,
// which keeps that order.

const (
	columnWidth = 208
	rowHeight   = 96
	noteWidth   = 624
	noteHeight  = 320
)

// spot is a place in the room that opens to the right of a node of the source.
type spot struct {
	anchor      *workflow.Node
	column, row int
}

type layout struct {
	spots map[string]spot
	// columns holds how much room opens at each x.
	columns map[float64]int
}

func (l *layout) place(name string, at spot) {
	if l.spots == nil {
		l.spots, l.columns = map[string]spot{}, map[float64]int{}
	}
	if l.spots[name] = at; at.anchor != nil {
		x := at.anchor.Position[0]
		l.columns[x] = max(l.columns[x], at.column)
	}
}

func (l *layout) pushed(x float64) float64 {
	columns := 0
	for opening, count := range l.columns {
		if opening < x {
			columns += count
		}
	}
	return x + float64(columns*columnWidth)
}

func (l *layout) position(at spot) (x, y float64) {
	return l.pushed(at.anchor.Position[0]) + float64(at.column*columnWidth), at.anchor.Position[1] + float64(at.row*rowHeight)
}

func point(x, y float64) value.Value { return value.Array(value.Number(x), value.Number(y)) }

// arrange gives every node its position. A new node with no anchor goes above all the others.
func (e *editor) arrange() {
	top, left := math.Inf(1), math.Inf(1)
	for i, object := range e.nodes {
		name, position := object.Get("name").Str(), object.Get("position")
		x, y := position.At(0).Num(), position.At(1).Num()
		if n := e.source.Node(name); n != nil && n.DocumentIndex == i {
			x, y = n.Position[0], n.Position[1]
		}
		at, placed := e.layout.spots[name]
		newX, newY := e.layout.pushed(x), y
		switch {
		case object.Get("type").Str() == stickyNoteType && i < e.source.Document.Get("nodes").Len():
			if width := object.Get("parameters", "width"); width.IsNumber() {
				object = object.WithIn([]string{"parameters", "width"}, value.Number(math.Round(e.layout.pushed(x+width.Num())-newX)))
			}
		case placed && at.anchor == nil:
			newX, newY = left, top-noteHeight-rowHeight
		case placed:
			newX, newY = e.layout.position(at)
		default:
			newX, newY = e.follow(e.source.Node(name), newX, newY)
		}
		if object.IsObject() && (placed || newX != x || newY != y) {
			e.nodes[i] = object.With("position", point(newX, newY))
		} else {
			e.nodes[i] = object
		}
		top, left = min(top, newY), min(left, newX)
	}
}

// follow keeps a sub-node, such as a tool, in its place beside the node that uses it.
func (e *editor) follow(n *workflow.Node, x, y float64) (newX, newY float64) {
	if n == nil {
		return x, y
	}
	roots := users(n)
	if len(roots) != 1 || slices.Contains(roots, n) {
		return x, y
	}
	at, moved := e.layout.spots[roots[0].Name]
	if !moved {
		at = spot{anchor: roots[0]}
	}
	x, y = e.layout.position(at)
	return n.Position[0] + x - roots[0].Position[0], n.Position[1] + y - roots[0].Position[1]
}

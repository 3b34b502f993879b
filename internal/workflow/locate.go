package workflow

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"retryproof/internal/value"
)

// wrapperKeys are the keys under which n8n's API and template library put workflows.
var wrapperKeys = []string{"workflow", "data", "workflows"}

// export is one workflow's object as the file has it.
type export struct {
	object value.Value
	// pointer and path say where it lies, as a JSON Pointer and as a JSON path.
	pointer, path string
	// title is the name on its wrapper, which is where a template has it.
	title string
	// lines holds the line of each element of its nodes.
	lines []int
}

// locate appends the workflows at or below e.
func locate(found []export, e export) []export {
	count := len(found)
	for i, elem := range e.object.Elems() {
		index := strconv.Itoa(i)
		if elem.IsObject() {
			found = locate(found, export{object: elem, pointer: e.pointer + "/" + index, path: e.path + "[" + index + "]"})
		}
	}
	// Wrappers come first: a template's wrapper has a list of nodes of its own.
	for _, key := range wrapperKeys {
		if inner := e.object.Get(key); inner.Len() > 0 && !e.object.Has("connections") {
			title := e.object.Get("name").StrOr(e.title)
			found = locate(found, export{object: inner, pointer: e.pointer + "/" + key, path: e.path + "." + key, title: title})
		}
	}
	if len(found) == count && isWorkflow(e.object) {
		found = append(found, e)
	}
	return found
}

// isWorkflow tells a workflow, even a broken one, from other JSON that has "nodes".
func isWorkflow(object value.Value) bool {
	if object.Has("nodes") && object.Get("connections").IsObject() {
		return true
	}
	return slices.ContainsFunc(object.Get("nodes").Elems(), func(node value.Value) bool {
		return strings.Contains(node.Get("type").Str(), "n8n-nodes-")
	})
}

func (e export) nodePath(index int) string { return e.path + ".nodes[" + strconv.Itoa(index) + "]" }

func (e export) line(index int) int {
	if index >= len(e.lines) {
		return 0
	}
	return e.lines[index]
}

// lineFinder reads valid JSON once, and only as deep as locate looks. The text
// has been parsed before, so the decoder cannot fail.
type lineFinder struct {
	text    []byte
	decoder *jsontext.Decoder
	// line is the line of offset.
	line, offset int
	lines        map[string][]int
}

// nodeLines returns the lines on which nodes start, by their workflow's pointer.
func nodeLines(text []byte) map[string][]int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	f := lineFinder{text: text, decoder: decoder, line: 1, lines: map[string][]int{}}
	f.visit("")
	return f.lines
}

func (f *lineFinder) visit(pointer string) {
	switch f.decoder.PeekKind() {
	case '[':
		f.each(func(i int) { f.visit(pointer + "/" + strconv.Itoa(i)) })
	case '{':
		f.each(func(int) { f.visitMember(pointer) })
	default:
		_, _ = f.decoder.ReadValue()
	}
}

func (f *lineFinder) visitMember(pointer string) {
	token, _ := f.decoder.ReadToken()
	switch key := token.String(); {
	case slices.Contains(wrapperKeys, key):
		f.visit(pointer + "/" + key)
	case key == "nodes" && f.decoder.PeekKind() == '[':
		var lines []int
		f.each(func(int) {
			node, _ := f.decoder.ReadValue()
			start := int(f.decoder.InputOffset()) - len(node)
			f.line, f.offset = f.line+lineBreaks(f.text[f.offset:start]), start
			lines = append(lines, f.line)
		})
		f.lines[pointer] = lines
	default:
		_, _ = f.decoder.ReadValue()
	}
}

// each calls read for every element or member of the container that comes next.
func (f *lineFinder) each(read func(index int)) {
	_, _ = f.decoder.ReadToken()
	for i := 0; !slices.Contains([]jsontext.Kind{']', '}', 0}, f.decoder.PeekKind()); i++ {
		read(i)
	}
	_, _ = f.decoder.ReadToken()
}

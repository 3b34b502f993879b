package repair

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// Apply returns the document with the patch applied. Keys keep their order.
func (p Patch) Apply(document value.Value) (value.Value, error) {
	for i, operation := range p {
		keys, ok := splitPointer(operation.Path)
		err := errors.New("its path is not a JSON Pointer into the workflow")
		if ok {
			document, err = operation.applyAt(document, keys)
		}
		if err != nil {
			return value.Undefined, fmt.Errorf("operation %d of the patch cannot be applied: %w", i+1, err)
		}
	}
	return document, nil
}

// JSON returns the text of patch.json.
func (p Patch) JSON() []byte {
	operations := make([]value.Value, len(p))
	for i, o := range p {
		operations[i] = value.Object(value.M("op", value.String(o.Op)), value.M("path", value.String(o.Path)), value.M("value", o.Value))
	}
	return indented(value.Array(operations...))
}

// PatchExport returns the text of the user's own workflow, patched: the one that
// import found at pointer in the file, with its credentials, notes and layout.
func PatchExport(file []byte, pointer string, patch Patch) ([]byte, error) {
	original, err := workflow.Original(file, pointer)
	if err != nil {
		return nil, err
	}
	patched, err := patch.Apply(original)
	if err != nil {
		return nil, err
	}
	return indented(patched), nil
}

func indented(v value.Value) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, v.AppendJSON(nil), "", "  ") // A Value's JSON is always valid.
	return append(text.Bytes(), '\n')
}

func splitPointer(path string) (keys []string, ok bool) {
	rest, ok := strings.CutPrefix(path, "/")
	keys = strings.Split(rest, "/")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return keys, ok
}

func joinPointer(parent, key string) string {
	return parent + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

var errNoSuchPath = errors.New("its path does not exist")

func (o Operation) applyAt(parent value.Value, keys []string) (value.Value, error) {
	key, inserts := keys[0], len(keys) == 1 && o.Op == "add"
	index, isIndex := value.ArrayIndex(key)
	if key == "-" {
		index, isIndex = parent.Len(), true
	}
	child := parent.Get(key)
	if parent.IsArray() && isIndex && index <= parent.Len() {
		child = parent.At(index)
	} else if !parent.IsObject() {
		return parent, errNoSuchPath
	}
	if !inserts && !child.Defined() {
		return parent, errNoSuchPath
	}
	next, err := o.result(child, keys[1:])
	switch {
	case err != nil:
		return parent, err
	case parent.IsObject() && next.Defined():
		return parent.With(key, next), nil
	case parent.IsObject():
		return parent.Without(key), nil
	case inserts:
		return value.Array(slices.Insert(slices.Clone(parent.Elems()), index, next)...), nil
	case next.Defined():
		return value.Array(slices.Replace(slices.Clone(parent.Elems()), index, index+1, next)...), nil
	}
	return value.Array(slices.Delete(slices.Clone(parent.Elems()), index, index+1)...), nil
}

// result returns what takes the child's place, which is undefined after a removal.
func (o Operation) result(child value.Value, rest []string) (value.Value, error) {
	switch {
	case len(rest) > 0:
		return o.applyAt(child, rest)
	case o.Op == "remove":
		return value.Undefined, nil
	case o.Op != "add" && o.Op != "replace":
		return child, errors.New("a patch may only add, replace and remove")
	case !o.Value.Defined():
		return child, errors.New("it has no value")
	}
	return o.Value, nil
}

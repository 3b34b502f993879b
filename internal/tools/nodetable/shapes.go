package main

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// shapeDepth is how many objects deep a shape goes. Workflows seldom read
// further, and fixtures supply what they do read.
const shapeDepth = 3

// shapeRows turns the output schemas that n8n ships, in
// NODE/__schema__/vVERSION/RESOURCE/OPERATION.json, into shapes. The latest
// schema of each major version wins.
func shapeRows(folder, prefix string) ([]string, error) {
	known, err := readJSON(filepath.Join(folder, "dist/known/nodes.json"))
	if err != nil {
		return nil, err
	}
	rows := map[string]string{}
	for name, entry := range known.Members() {
		if strings.HasSuffix(name, "Trigger") {
			continue
		}
		root := filepath.Join(folder, path.Dir(entry.Get("sourcePath").Str()), "__schema__")
		files, err := fs.Glob(os.DirFS(root), "v*/*/*.json")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			schema, err := readJSON(filepath.Join(root, file))
			if err != nil {
				return nil, err
			}
			parts := strings.Split(strings.TrimSuffix(file, ".json"), "/")
			major, _, _ := strings.Cut(parts[0][1:], ".")
			if found := shape(schema, shapeDepth).Without("error"); found.IsObject() && found.Len() > 0 {
				key := strings.Join([]string{prefix + name, parts[1], parts[2], major}, "\t")
				rows[key] = key + "\t" + found.JSON()
			}
		}
	}
	return slices.Collect(maps.Values(rows)), nil
}

// shape returns a value of the schema's type: "", 0, false, or a container of those.
func shape(schema value.Value, depth int) value.Value {
	switch schema.Get("type").Str() {
	case "string":
		return value.String("")
	case "integer", "number":
		return value.Int(0)
	case "boolean":
		return value.False
	case "array":
		if element := shape(schema.Get("items"), depth); element.Defined() {
			return value.Array(element)
		}
		return value.EmptyArray
	case "object":
		if depth == 0 {
			return value.EmptyObject
		}
		var object value.Builder
		for key, property := range schema.Get("properties").Members() {
			if member := shape(property, depth-1); member.Defined() {
				object.Set(key, member)
			}
		}
		return object.Value()
	}
	return value.Undefined
}

package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// fileOf returns the file that a parameter names, or that it holds itself.
func fileOf(in item.Item, property value.Value) (value.Value, error) {
	if property.Has("mimeType") && (property.Has("data") || property.Has("id")) {
		return property, nil
	}
	if file := in.Binary.Get(property.ToString()); file.IsObject() {
		return file, nil
	}
	return value.Undefined, node.Failf("The item has no file named %q", property.ToString())
}

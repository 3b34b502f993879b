package workflow

import (
	"cmp"

	"retryproof/internal/value"
)

const (
	stickyNote = "n8n-nodes-base.stickyNote"
	// untitled names a workflow that has no name, since n8n stores none without.
	untitled = "Untitled workflow"
)

// Stripped counts what import removed.
type Stripped struct {
	CredentialReferences int `json:"credentialReferences"`
	// Notes counts sticky notes with content, and notes on nodes.
	Notes int `json:"notes"`
	// PinnedData counts the nodes that had pinned data.
	PinnedData int `json:"pinnedData"`
	// StaticData counts the entries of the workflow's static data.
	StaticData int `json:"staticData"`
	Tags       int `json:"tags"`
	// Metadata counts all other fields of the workflow and its nodes, such as "meta" and "versionId".
	Metadata int `json:"metadata"`
	// SecretsRedacted counts the strings in which a stand-in replaced a secret.
	SecretsRedacted int `json:"secretsRedacted"`
}

// draft is a workflow that is sanitized but not yet checked.
type draft struct {
	export
	// kept is the document, with "pinData" if that is wanted.
	kept     value.Value
	stripped Stripped
}

// completed returns the object with the fields that n8n needs to store it.
func (e export) completed() value.Value {
	object := e.object
	if !object.Get("settings").IsObject() {
		settings := value.EmptyObject
		if !object.Has("name") {
			// Copied nodes and templates reach n8n through the editor, whose new workflows use v1.
			settings = value.Object(value.M("executionOrder", value.String("v1")))
		}
		object = object.With("settings", settings)
	}
	if object.Get("name").Str() == "" {
		object = object.With("name", value.String(cmp.Or(e.title, untitled)))
	}
	// Some tools write an empty object as an empty list.
	if connections := object.Get("connections"); !connections.IsObject() && isBlank(connections) {
		object = object.With("connections", value.EmptyObject)
	}
	return object
}

func sanitize(e export, keepPinned bool) draft {
	d := draft{export: e}
	object := e.completed()
	var kept value.Builder
	if id := object.Get("id"); id.IsString() || id.IsNumber() {
		kept.Set("id", id)
	}
	kept.Set("name", object.Get("name"))
	nodes := make([]value.Value, object.Get("nodes").Len())
	for i, node := range object.Get("nodes").Elems() {
		nodes[i] = d.stripped.fromNode(node)
	}
	kept.Set("nodes", value.Array(nodes...))
	kept.Set("connections", object.Get("connections"))
	kept.Set("settings", object.Get("settings"))
	if pinned := object.Get("pinData"); keepPinned && pinned.IsObject() {
		kept.Set("pinData", pinned)
	}
	d.kept = kept.Value()
	d.stripped.countRest(object)
	return d
}

func (s *Stripped) countRest(object value.Value) {
	for key, member := range object.Members() {
		switch key {
		case "id", "name", "nodes", "connections", "settings":
		case "pinData":
			s.PinnedData = member.Len()
		case "staticData":
			s.StaticData = max(member.Len(), min(1, len(member.Str())))
		case "tags":
			s.Tags = member.Len()
		default:
			s.Metadata++
		}
	}
}

// fromNode returns the fields of a node that n8n needs to run it, and counts the others.
func (s *Stripped) fromNode(node value.Value) value.Value {
	if !node.IsObject() {
		return value.Null
	}
	kept := make([]value.Member, 0, node.Len())
	for key, member := range node.Members() {
		switch key {
		case "parameters":
			if node.Get("type").Str() == stickyNote {
				member = s.fromStickyNote(member)
			}
			kept = append(kept, value.M(key, member))
		case "id", "name", "type", "typeVersion", "position", "webhookId", "disabled", "executeOnce",
			"alwaysOutputData", "onError", "continueOnFail", "retryOnFail", "maxTries", "waitBetweenTries":
			kept = append(kept, value.M(key, member))
		case "credentials":
			s.CredentialReferences += member.Len()
		case "notes":
			s.Notes += min(1, len(member.Str()))
		default:
			s.Metadata++
		}
	}
	return value.Object(kept...)
}

// fromStickyNote keeps a note's size and colour and blanks its text.
func (s *Stripped) fromStickyNote(parameters value.Value) value.Value {
	s.Notes += min(1, len(parameters.Get("content").Str()))
	var kept value.Builder
	kept.Set("content", value.String(""))
	for _, key := range [...]string{"height", "width", "color"} {
		if member := parameters.Get(key); member.IsNumber() {
			kept.Set(key, member)
		}
	}
	return kept.Value()
}

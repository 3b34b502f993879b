package trigger

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/web"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() {
	node.RegisterTriggerFallback(buildApp)
	node.Register(node.Base+"emailReadImap", buildApp)
}

// appTable describes triggers by short type, or by "TYPE:whole" for one that is
// set not to simplify its items. An entry has the sender, key, open fields,
// sample and alternatives of a node.Trigger. "files" says that items may carry
// files. "kinds" names the parameter that lists the events subscribed to,
// followed by the path of the field that holds an event's kind.
//
//go:embed apps.json
var appTable string

var apps = sync.OnceValue(func() value.Value { return value.MustParse(appTable) })

// buildApp models a trigger that acknowledges by itself, or polls. Of one that
// is not in the table, nothing is known but that it delivers items.
func buildApp(_ *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	name, p := n.ShortType(), n.Parameters
	app := apps().Get(name)
	if value.Equal(p.Get("simple"), value.False) || value.Equal(p.Get("onlyAnswers"), value.False) || p.Get("format").Str() == "resolved" {
		app = apps().Get(name + ":whole").Or(app)
	}
	trigger := &node.Trigger{
		Sender: app.Get("sender").StrOr("app"), Key: app.Get("key").Str(), Open: texts(app.Get("open")),
		Sample: app.Get("sample").Or(value.EmptyObject), Alternatives: app.Get("alternatives").Elems(),
	}
	if kinds := texts(app.Get("kinds")); kinds != nil {
		subscribe(trigger, texts(p.Get(kinds[0])), kinds[1:])
	}
	// An entity's id tells events apart only if each entity has one event.
	if slices.Contains([]string{"fileCreated", "folderCreated", "pageAddedToDatabase"}, p.Get("event").Str()) && trigger.Sample.Has("id") {
		trigger.Key = "$.id"
	}
	var files []string
	if app.Get("files").Truthy() || !app.Defined() {
		files = appFiles(n)
	}
	return model(trigger, func(_ node.Context, event item.Item) item.Item {
		event.Binary = event.Binary.Or(web.StandInFiles(files, event.JSON))
		return event
	}), nil
}

// subscribe gives the trigger one sample for each kind of event that it is set to take.
func subscribe(trigger *node.Trigger, kinds, field []string) {
	var samples []value.Value
	for _, kind := range kinds {
		if !strings.Contains(kind, "*") {
			samples = append(samples, trigger.Sample.WithIn(field, value.String(kind)))
		}
	}
	if len(samples) > 0 {
		trigger.Sample, trigger.Alternatives = samples[0], samples[1:]
	}
}

func appFiles(n *workflow.Node) []string {
	files, p := web.ExpectedFiles(n), n.Parameters
	switch {
	case p.Get("downloadAttachments").Truthy() || p.Get("options", "downloadAttachments").Truthy() || p.Get("format").Str() == "resolved":
		const prefix = "dataPropertyAttachmentsPrefixName"
		return append(files, p.Get(prefix).StrOr(p.Get("options", prefix).StrOr("attachment_"))+"0")
	case p.Get("additionalFields", "download").Truthy():
		return append(files, "data")
	}
	return files
}

func texts(list value.Value) (all []string) {
	for _, text := range list.Elems() {
		all = append(all, text.Str())
	}
	return all
}

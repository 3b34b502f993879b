package call

import (
	"slices"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// language is a node that asks a language model about each item: an agent, a
// chain, or a vendor's own node.
type language struct {
	host, path string
	durationMs int64
	envelope   value.Value
	// bodies are the answers inside the envelope. They keep JSON as a value even
	// where the node outputs it as text, so that a fixture can change one field.
	bodies answers
	// parses is set if the node outputs the answer as a value, not as text.
	parses bool
	// late is set if the prompt is made by earlier nodes, and so is read in the run.
	late  bool
	tools []*tool
}

// shortestPrompt is the least text of its own that a prompt needs to ask for a format.
const shortestPrompt = 80

// newLanguage returns nil for an operation that does not answer in words.
func newLanguage(n *workflow.Node, op catalog.Operation) *language {
	l := &language{host: n.ShortType(), path: requestPath(op.Resource, op.Name), durationMs: op.DurationMs}
	envelope, all := `{"output":"@"}`, answers(nil)
	parser := outputParser(n)
	if parser != nil {
		all, l.parses = fromParser(parser), true
	}
	switch strings.TrimPrefix(n.Type, node.LangChain) {
	case "agent", "openAiAssistant":
		if n.Parameters.Get("options", "returnIntermediateSteps").Truthy() {
			envelope = `{"output":"@","intermediateSteps":[]}`
		}
	case "chainLlm":
		envelope, l.parses = chainEnvelope(n, parser)
		if parser != nil && parser.ShortType() == "outputParserItemList" {
			all = fromExample(value.MustParse(`[{"text":""}]`), top())
		}
	case "informationExtractor":
		all, l.parses = fromExtractor(n.Parameters), true
	case "chainSummarization":
		envelope = `{"response":{"text":"@"}}`
		if n.Version >= 2.1 {
			envelope = `{"output":{"text":"@"}}`
		}
	case "chainRetrievalQa":
		envelope = `{"response":{"text":"@"}}`
		if n.Version >= 1.5 {
			envelope = `{"response":"@"}`
		}
	default:
		if envelope = vendorEnvelope(n, op.Resource, op.Name); envelope == "" {
			return nil
		}
		all, l.parses = vendorFormat(n)
	}
	if all == nil {
		prompt := promptText(n.Parameters)
		all = fromPrompt(prompt, l.parses || n.Parameters.Get("jsonOutput").Truthy() || modelAnswersJSON(n))
		l.late = len(prompt) < shortestPrompt && strings.Contains(prompt, hole)
	}
	l.envelope = value.MustParse(envelope)
	l.bodies = enclose(l.envelope, all)
	return l
}

func chainEnvelope(n, parser *workflow.Node) (envelope string, parses bool) {
	switch {
	case parser == nil && (n.Version < 1.6 || !modelAnswersJSON(n)):
		return `{"text":"@"}`, false
	case parser != nil && parser.ShortType() == "outputParserStructured" && parser.Version > 1:
		return `{"output":"@"}`, true
	}
	return `"@"`, true
}

// modelAnswersJSON reports whether the attached chat model is set to answer in JSON.
func modelAnswersJSON(n *workflow.Node) bool {
	return slices.ContainsFunc(n.Attached("ai_languageModel"), func(model *workflow.Node) bool {
		options := model.Parameters.Get("options")
		return options.Get("responseFormat").Str() == "json_object" || options.Get("format").Str() == "json"
	})
}

// vendorFormat returns the answers that a vendor node's schema fixes, if it has
// one. Only OpenAI's node parses the JSON that it asked for.
func vendorFormat(n *workflow.Node) (all answers, parses bool) {
	if n.Type != node.LangChain+"openAi" {
		return nil, false
	}
	format := n.Parameters.Get("options", "textFormat", "textOptions")
	kind := format.Get("type").Str()
	if schema := written(format.Get("schema")); kind == "json_schema" && schema.IsObject() {
		return fromSchema(schema, schema, top()), true
	}
	return nil, strings.HasPrefix(kind, "json_") || n.Parameters.Get("jsonOutput").Truthy()
}

func fromExtractor(parameters value.Value) answers {
	if parameters.Get("schemaType").StrOr("fromAttributes") != "fromAttributes" {
		return fromSchemaParameters(parameters)
	}
	var properties value.Builder
	for _, attribute := range parameters.Get("attributes", "attributes").Elems() {
		if attribute.Get("type").Str() == "date" {
			attribute = attribute.With("format", value.String("date"))
		}
		properties.Set(attribute.Get("name").Str(), attribute)
	}
	return fromSchema(value.Object(value.M("properties", properties.Value())), value.Undefined, top())
}

func (l *language) model(w *workflow.Workflow, n *workflow.Node) node.Model {
	l.tools = writingTools(w, n, map[*workflow.Node]bool{n: true})
	return node.Model{
		Kind: node.KindCall, Access: node.Read, Generative: true, Tools: describeTools(l.tools),
		Run: func(c node.Context) (node.Output, error) {
			return node.EachItem(c, func(index int, in item.Item) ([]item.Item, error) { return l.runItem(c, index, in) })
		},
	}
}

func (l *language) runItem(c node.Context, index int, in item.Item) ([]item.Item, error) {
	parameters, err := c.Param(index)
	if err != nil {
		return nil, err
	}
	bodies := l.bodies
	if l.late {
		if prompt := promptText(parameters); asksForJSON(prompt) {
			bodies = enclose(l.envelope, fromPrompt(prompt, true))
		}
	}
	call := node.Call{
		Item: index, Access: node.Read, Generative: true, DurationMs: l.durationMs, Sample: bodies[0], Choices: bodies[1:],
		Request: node.Request{Host: l.host, Path: l.path, Body: parameters},
	}
	// The options hold the system message, which often holds the time.
	subject := parameters.Without("options")
	if !parameters.Has("text") && !parameters.Has("messages") && !parameters.Has("responses") {
		subject = in.JSON
	}
	if len(l.tools) > 0 {
		if err := c.Call(call).Failure(); err != nil {
			return nil, err
		}
		if err := useTools(c, l.tools, in, subject); err != nil {
			return nil, err
		}
	}
	answer := c.Call(call)
	if err := answer.Failure(); err != nil {
		return nil, err
	}
	body := settle(answer.Body, subject)
	if !l.parses {
		body = mapSlots(l.envelope, body, asText)
	}
	return splitAnswer(index, body), nil
}

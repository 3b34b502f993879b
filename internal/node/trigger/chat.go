package trigger

import (
	"net/http"
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/web"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

const chatTriggerType = node.LangChain + "chatTrigger"

func init() {
	node.Register(chatTriggerType, buildChatTrigger)
	node.Register(node.LangChain+"manualChatTrigger", buildChatTrigger)
	node.Register(node.LangChain+"chat", buildChatReply)
}

func chatMessage() value.Value {
	return value.Object(value.M("sessionId", value.String("session-"+node.Unique)),
		value.M("action", value.String("sendMessage")), value.M("chatInput", value.String("Sample question "+node.Unique)))
}

func buildChatTrigger(_ *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	options := n.Parameters.Get("options")
	trigger := &node.Trigger{Sender: "chat", Mode: node.OnReceived, Acknowledge: acknowledgeEmpty, Sample: chatMessage()}
	switch mode := node.ResponseMode(options.Get("responseMode").StrOr(string(node.LastNode))); mode {
	case node.LastNode:
		trigger.Mode, trigger.Acknowledge = mode, answerChat
	case node.ResponseNode:
		trigger.Mode = mode
	}
	var files []string
	if options.Get("allowFileUploads").Truthy() {
		files = append(web.ExpectedFiles(n), "data0")
		upload := value.MustParse(`[{"fileName": "stand-in.pdf", "fileExtension": "pdf", "fileType": "application", "mimeType": "application/pdf"}]`)
		trigger.Alternatives = []value.Value{trigger.Sample.With("files", upload)}
	}
	return model(trigger, func(_ node.Context, message item.Item) item.Item {
		if message.JSON.Get("files").Len() > 0 {
			message.Binary = message.Binary.Or(web.StandInFiles(files, message.JSON))
		}
		return message
	}), nil
}

// answerChat takes the first item of any of the last node's outputs, where a Webhook looks only at the first.
func answerChat(_ node.Context, last node.Output) (node.Response, error) {
	for _, items := range last {
		if len(items) > 0 {
			return node.Response{Status: http.StatusOK, Body: items[0].JSON}, nil
		}
	}
	return node.Response{}, node.Failf("The last node left no item to answer with")
}

// buildChatReply models the node that writes into the chat. That is an answer
// to the sender, and so no effect.
func buildChatReply(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	var refusal error
	if !slices.ContainsFunc(w.Nodes, func(trigger *workflow.Node) bool {
		return trigger.Type == chatTriggerType && !trigger.Disabled && trigger.Parameters.Get("mode").Str() != "webhook" &&
			trigger.Parameters.Get("options", "responseMode").Str() == "responseNodes"
	}) {
		refusal = node.Failf("The workflow has no hosted chat trigger that is set to answer by nodes")
	}
	waits := n.Parameters.Get("operation").Str() == "sendAndWait"
	if n.Version < 1.1 {
		waits = n.Parameters.Get("waitUserReply").Or(value.True).Truthy()
	}
	sample, choices := chatMessage(), []value.Value(nil)
	if n.Version == 1.1 {
		sample = value.Object(value.M("data", sample))
	}
	if n.Parameters.Get("responseType").Str() == "approval" {
		decision := func(approved value.Value) value.Value {
			return value.EmptyObject.WithIn([]string{"data", "approved"}, approved)
		}
		sample, choices = decision(value.True), []value.Value{decision(value.False)}
	}
	// From version 1.3 a node that does not wait outputs the chat's empty reply, not its input.
	silence := chatMessage().With("sessionId", value.String("session")).With("chatInput", value.String(""))
	m := node.Model{Kind: node.KindLogic, Run: func(c node.Context) (node.Output, error) {
		if _, err := c.Param(0, "message"); err != nil {
			return nil, err
		}
		switch {
		case !waits && n.Version >= 1.3:
			return node.Output{{item.From(0, silence)}}, nil
		case !waits:
			return node.PassThrough(c)
		}
		reply, err := awaitReply(c, sample, choices)
		if err != nil {
			return nil, err
		}
		return node.Output{{reply}}, nil
	}}
	if waits {
		m.Kind, m.Access, m.Generative = node.KindCall, node.Read, true
	}
	return failing(refusal, m), nil
}

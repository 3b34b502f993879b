package call

import (
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// slot marks where the model's own words go in an envelope: the node's output.
const slot = "@"

// The parts that several envelopes share.
const (
	chatChoice      = `{"index":0,"message":{"role":"assistant","content":"@"},"finish_reason":"stop"}`
	chatCompletion  = `{"id":"chatcmpl-` + node.Unique + `","model":"sample","choices":[` + chatChoice + `],"citations":["https://example.com/1"],"usage":{"prompt_tokens":100,"completion_tokens":100,"total_tokens":200}}`
	responseMessage = `{"id":"msg_` + node.Unique + `","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"text":"@"}],"role":"assistant"}`
	fullResponse    = `{"id":"resp_` + node.Unique + `","status":"completed","model":"sample","output":[` + responseMessage + `],"usage":{"input_tokens":100,"output_tokens":100,"total_tokens":200}}`
	geminiCandidate = `{"content":{"parts":[{"text":"@"}],"role":"model"},"finishReason":"STOP","index":0}`
	claudeContent   = `"content":[{"type":"text","text":"@"}]`
)

// vendorEnvelope returns the output of a vendor's own node for an operation that
// answers in words, or "" for any other.
func vendorEnvelope(n *workflow.Node, resource, operation string) string {
	simplified := func(parameter string, byDefault bool, simple, full string) string {
		if n.Parameters.Get(parameter).Or(value.Bool(byDefault)).Truthy() {
			return simple
		}
		return full
	}
	converses := operation == "message" || operation == "analyze" || operation == "transcribe"
	switch vendor := strings.TrimPrefix(n.Type, node.LangChain); {
	case vendor == "openAi" && resource == "assistant" && operation == "message":
		return `{"output":"@","threadId":"thread_` + stable + `"}`
	case vendor == "openAi" && (operation == "transcribe" || operation == "translate"):
		return `{"text":"@"}`
	case vendor == "openAi" && operation == "response":
		return simplified("simplify", true, `{"output":[`+responseMessage+`]}`, fullResponse)
	case vendor == "openAi" && operation == "analyze" && n.Version >= 2:
		return simplified("simplify", true, `{"0":`+responseMessage+`}`, fullResponse)
	case vendor == "openAi" && operation == "analyze":
		return simplified("simplify", true, `{"content":"@"}`, chatCompletion)
	case vendor == "openAi" && converses:
		return simplified("simplify", true, chatChoice, chatCompletion)
	case vendor == "googleGemini" && converses:
		return simplified("simplify", true, merged(n, "mergedResponse", geminiCandidate), `{"candidates":[`+geminiCandidate+`]}`)
	case vendor == "anthropic" && converses:
		return merged(n, "merged_response", simplified("simplify", true, `{`+claudeContent+`}`, `{"role":"assistant",`+claudeContent+`,"stop_reason":"end_turn"}`))
	case vendor == "ollama" && converses:
		return simplified("simplify", true, `{"content":"@"}`, `{"message":{"role":"assistant","content":"@"},"done":true}`)
	case converses && vendor != n.Type:
		return simplified("simplify", true, `{"content":"@"}`, chatCompletion)
	case vendor == node.Base+"openAi" && resource == "chat":
		return simplified("simplifyOutput", true, chatChoice, chatCompletion)
	case vendor == node.Base+"openAi" && (operation == "complete" || operation == "edit"):
		return simplified("simplifyOutput", true, `{"text":"@"}`, `{"choices":[{"text":"@","index":0}]}`)
	case vendor == node.Base+"perplexity" && operation == "complete":
		return simplified("simplify", false, `{"id":"`+node.Unique+`","citations":["https://example.com/1"],"message":"@"}`, chatCompletion)
	}
	return ""
}

func merged(n *workflow.Node, field, envelope string) string {
	if !n.Parameters.Get("options", "includeMergedResponse").Truthy() {
		return envelope
	}
	return strings.TrimSuffix(envelope, "}") + `,"` + field + `":"@"}`
}

// mapSlots returns body with change applied wherever the envelope has a slot.
func mapSlots(envelope, body value.Value, change func(value.Value) value.Value) value.Value {
	switch {
	case envelope.Str() == slot && body.Defined():
		return change(body)
	case envelope.IsObject() && body.IsObject():
		for key, part := range envelope.Members() {
			if member := body.Get(key); member.Defined() && (part.Len() > 0 || part.Str() == slot) {
				body = body.With(key, mapSlots(part, member, change))
			}
		}
	case envelope.IsArray() && body.Len() > 0 && body.IsArray():
		elements := make([]value.Value, body.Len())
		for i, element := range body.Elems() {
			elements[i] = mapSlots(envelope.At(0), element, change)
		}
		return value.Array(elements...)
	}
	return body
}

// enclose returns each answer inside the envelope.
func enclose(envelope value.Value, all answers) answers {
	enclosed := make(answers, len(all))
	for i, answer := range all {
		enclosed[i] = mapSlots(envelope, envelope, func(value.Value) value.Value { return answer })
	}
	return enclosed
}

func asText(answer value.Value) value.Value {
	if answer.IsString() {
		return answer
	}
	return value.String(answer.JSON())
}

package openai

import (
	"context"

	"retryproof/internal/assist/live"
	"retryproof/internal/value"
)

// maxOutputTokens counts the model's reasoning too.
const maxOutputTokens = 32_000

// Question asks for one structured answer.
type Question struct {
	Model string
	// Instructions are fixed text. Whatever comes from a workflow goes in Data.
	Instructions string
	Data         value.Value
	SchemaName   string
	Schema       value.Value
}

func (q Question) request() value.Value {
	text := value.String
	return value.Object(
		value.M("model", text(q.Model)),
		value.M("instructions", text(q.Instructions)),
		value.M("input", value.Array(value.Object(
			value.M("role", text("user")),
			value.M("content", value.Array(value.Object(value.M("type", text("input_text")), value.M("text", text(q.Data.JSON()))))),
		))),
		value.M("text", value.Object(value.M("format", value.Object(
			value.M("type", text("json_schema")), value.M("name", text(q.SchemaName)), value.M("strict", value.Bool(true)), value.M("schema", q.Schema),
		)))),
		value.M("tools", value.Array()),
		value.M("store", value.Bool(false)),
		value.M("max_output_tokens", value.Int(maxOutputTokens)),
	)
}

// Ask returns the text of the model's final answer, which nobody has checked against the schema.
func (c Client) Ask(ctx context.Context, q Question) ([]byte, error) {
	if len(q.Data.JSON()) > live.MaxInputBytes {
		return nil, live.Unavailable("the workflow and its draft are larger than the %d MiB that a model is sent", live.MaxInputBytes>>20)
	}
	body, err := c.post(ctx, nil, q.request().AppendJSON(nil))
	if err != nil {
		return nil, err
	}
	response, err := value.Parse(body)
	if err != nil {
		return nil, live.Unavailable("the model service's answer is not a response of the Responses API")
	}
	return c.answerOf(response)
}

// answerOf returns the final text of a response that is complete, and holds nothing but reasoning and messages.
func (c Client) answerOf(response value.Value) ([]byte, error) {
	switch status := response.Get("status").Str(); {
	case status == "incomplete" && response.Get("incomplete_details", "reason").Str() == "content_filter":
		return nil, live.Rejected("the service's content filter stopped it")
	case status == "incomplete":
		return nil, live.Rejected("it was cut off at the limit of tokens")
	case status != "completed":
		return nil, live.Unavailable("the model service did not complete its response")
	}
	answer, err := finalText(response.Get("output"))
	if err != nil {
		return nil, err
	}
	return answer, c.screen(append(response.AppendJSON(nil), answer...))
}

func finalText(output value.Value) ([]byte, error) {
	var text []byte
	for _, item := range output.Elems() {
		if kind := item.Get("type").Str(); kind == "reasoning" || item.Get("phase").Str() == "commentary" {
			continue
		} else if kind != "message" {
			return nil, live.Rejected("it calls a tool, and none was offered")
		}
		for _, part := range item.Get("content").Elems() {
			if part.Get("type").Str() == "refusal" {
				return nil, live.Rejected("the model refused to answer")
			}
			text = append(text, part.Get("text").Str()...)
		}
	}
	return text, nil
}

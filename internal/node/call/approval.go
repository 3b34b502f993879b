package call

import (
	"cmp"

	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
)

// replyMs is how long a person takes to answer a message.
const replyMs = 10 * 60 * 1000

// approvalModel models Send and Wait: one message, for the first item only, and
// then the person's reply as the node's output.
func (a *app) approvalModel(replies []value.Value) node.Model {
	a.sample = replies[0]
	return node.Model{Kind: node.KindCall, Access: node.Write, Harm: node.Message, Run: func(c node.Context) (node.Output, error) {
		parameters, err := c.Param(0)
		if err == nil {
			err = c.Call(a.call(0, parameters)).Failure()
		}
		if err != nil {
			if node.Continues(c, err) {
				return node.Output{{node.ErrorItem(0, err)}}, nil
			}
			return nil, err
		}
		c.Wait(replyMs, true)
		// The reply comes to n8n by itself, so no provider can refuse or lose it.
		reply := c.Call(node.Call{
			Access: node.Read, Local: true, Sample: replies[0], Choices: replies[1:],
			Request: node.Request{Host: a.host, Path: a.path + "/reply"},
		})
		if err := reply.Failure(); err != nil {
			return nil, err
		}
		return node.Output{splitAnswer(0, reply.Body)}, nil
	}}
}

// possibleReplies returns at least one reply, the commonest first.
func possibleReplies(parameters value.Value) []value.Value {
	reply := func(members ...value.Member) value.Value {
		return value.Object(value.M("data", value.Object(members...)))
	}
	switch parameters.Get("responseType").Str() {
	case "freeText":
		return []value.Value{reply(value.M("text", value.String("Sample reply")))}
	case "customForm":
		return formReplies(parameters.Get("formFields", "values").Elems())
	}
	return []value.Value{reply(value.M("approved", value.True)), reply(value.M("approved", value.False))}
}

// formReplies returns a filled form, and that form again with each other option of each list.
func formReplies(fields []value.Value) []value.Value {
	var form value.Builder
	var others []value.Member
	for _, field := range fields {
		label := cmp.Or(field.Get("fieldName").Str(), field.Get("fieldLabel").Str())
		form.Set(label, value.String(catalog.Text(label, 1)))
		if field.Get("fieldType").Str() == "number" {
			form.Set(label, value.Int(1))
		}
		for i, option := range field.Get("fieldOptions", "values").Elems() {
			if i == 0 {
				form.Set(label, option.Get("option"))
			} else {
				others = append(others, value.M(label, option.Get("option")))
			}
		}
	}
	replies := []value.Value{value.Object(value.M("data", form.Value()))}
	for _, other := range others {
		replies = append(replies, replies[0].WithIn([]string{"data", other.Key}, other.Value))
	}
	return replies
}

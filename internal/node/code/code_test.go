package code

import (
	"fmt"
	"strings"
	"testing"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// The recordings code-return-shapes and code-pairing hold these nodes to real
// n8n. The tests here cover what a recording does not show.

type testContext struct {
	node.Context
	node     *workflow.Node
	scripts  *script.Runtime
	waitedMs int64
}

func (c *testContext) Node() *workflow.Node     { return c.node }
func (c *testContext) Scripts() *script.Runtime { return c.scripts }
func (c *testContext) Wait(ms int64, _ bool)    { c.waitedMs += ms }

func (c *testContext) Incoming() []item.Item { return c.Input(0) }

func (c *testContext) Input(int) []item.Item {
	withFile := item.From(0, value.MustParse(`{"at":0}`))
	withFile.Binary = value.MustParse(`{"file":{"data":"aGk="}}`)
	return []item.Item{withFile, item.From(1, value.MustParse(`{"at":1}`))}
}

// play runs one node and describes each item as its JSON, files and pairs.
func play(t *testing.T, nodeType, parameters string, onError workflow.OnError) string {
	c := &testContext{
		node:    &workflow.Node{Type: node.Base + nodeType, Version: 2, Parameters: value.MustParse(parameters), OnError: onError},
		scripts: script.NewRuntime(script.Options{}),
	}
	t.Cleanup(c.scripts.Close)
	var output node.Output
	model, err := node.Build(nil, c.node)
	if err == nil {
		output, err = model.Run(c)
	}
	if h := halt.As(err); h != nil {
		return string(h.Kind)
	} else if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, it := range output[0] {
		var from []int
		for _, pair := range it.Pairs {
			from = append(from, pair.Item)
		}
		parts = append(parts, fmt.Sprint(it.JSON, it.Binary.Keys(), from))
	}
	if c.waitedMs > 0 {
		parts = append(parts, fmt.Sprintf("after %d ms", c.waitedMs))
	}
	return strings.Join(parts, "; ")
}

func TestNodes(t *testing.T) {
	const stop, goOn = workflow.StopWorkflow, workflow.ContinueRegular
	for _, c := range []struct {
		nodeType, parameters string
		onError              workflow.OnError
		want                 string
	}{
		{"code", `{"jsCode":"return items"}`, stop, `{"at":0} [file] [0]; {"at":1} [] [1]`},
		{"code", `{"jsCode":"return [{binary: items[0].binary}]"}`, stop, `{} [file] []`},
		{"code", `{"jsCode":"return {text: String(await this.helpers.getBinaryDataBuffer(0, 'file'))}"}`, stop, `{"text":"hi"} [] []`},
		{"code", `{"jsCode":"await new Promise(done => setTimeout(done, 1500)); return {}"}`, stop, `{} [] []; after 1500 ms`},
		{"code", `{"jsCode":"\nthrow new Error('no')"}`, stop, `error: no [line 2]`},
		{"code", `{"jsCode":"await this.helpers.httpRequest({})"}`, goOn, `blocked`},
		{"code", `{"jsCode":"await new Promise(() => {})"}`, goOn, `exhausted`},
		{"code", `{"language":"pythonNative"}`, goOn, `blocked`},
		{"code", `{}`, stop, `error: The node has no code`},
		{"code", `{"mode":"runOnceForEachItem","jsCode":"// $input.all()\nreturn item"}`, stop, `{"at":0} [file] [0]; {"at":1} [] [1]`},
		{"code", `{"mode":"runOnceForEachItem","jsCode":"if ($json.at) throw new Error('no'); return $json"}`, stop, `error: no [line 1]`},
		{"aiTransform", `{"jsCode":"return {count: items.length}"}`, stop, `{"count":2} [] []`},
		{"function", `{}`, stop, `{"at":0,"myNewField":1} [file] [0]; {"at":1,"myNewField":1} [] [1]`},
		{"functionItem", `{"functionCode":"setBinaryData({copy: {}}); return item"}`, stop, `{"at":0} [copy] [0]; {"at":1} [copy] [1]`},
	} {
		if got := play(t, c.nodeType, c.parameters, c.onError); got != c.want {
			t.Errorf("%s %s\n got %s\nwant %s", c.nodeType, c.parameters, got, c.want)
		}
	}
}

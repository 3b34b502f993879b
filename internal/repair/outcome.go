package repair

import (
	"slices"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/workflow"
)

// How a node that is set to go on shows a failure differs from type to type.

const errorWords = "JSON.stringify($json.error ?? '').toLowerCase()"

// RefusalTest is the expression by which a claim tells that an app node's
// failure was a 429. n8n passes on no status, only its own words or the provider's.
const RefusalTest = "(" + errorWords + ".includes('too many requests') || " + errorWords + ".replaceAll('_', ' ').includes('rate limit'))"

var (
	// speaksNoHTTP lists the nodes whose errors never mention a 429.
	speaksNoHTTP = strings.Fields("emailSend ftp ssh amqp rabbitmq kafka mongoDb microsoftSql")
	// failsEmpty lists those that output an empty item when no answer came.
	failsEmpty = strings.Fields("supabase awsSqs")
	// catchesNothing lists those that leave a failure to n8n, which passes their input on.
	catchesNothing = strings.Fields("agileCrm bannerbear bitwarden bubble erpNext flow keap koBoToolbox mqtt msg91 orbit philipsHue plivo " +
		"pushcut quickbase rundeck salesmate securityScorecard sendy snowflake twake unleashedSoftware")
)

func passesInputOn(n *workflow.Node) bool {
	kind := n.ShortType()
	return slices.Contains(catchesNothing, kind) || (n.Version < 2 && (kind == "discord" || kind == "notion"))
}

func isCommunityNode(n *workflow.Node) bool {
	return !strings.HasPrefix(n.Type, node.Base) && !strings.HasPrefix(n.Type, node.LangChain)
}

func hidesRefusal(n *workflow.Node) bool {
	return slices.Contains(speaksNoHTTP, n.ShortType()) || passesInputOn(n) || isCommunityNode(n)
}

// outcome returns the expression for the state that the effect's output calls for.
func (c *claim) outcome() string {
	success := quote(stateDone)
	if c.seen.inspects {
		success = "($json.statusCode === 429 ? " + quote(stateRefused) + " : " + success + ")"
	}
	return "(" + c.failureTest() + " ? " + c.failedState() + " : " + success + ")"
}

func (c *claim) failureTest() string {
	test := "$json.error"
	if c.seen.errorField {
		// The answer has a field of that name, so a failure is an item with nothing else.
		test += " && JSON.stringify({ ...$json, error: undefined, message: undefined, details: undefined }).length === 2"
	}
	switch n := c.effect; {
	case slices.Contains(failsEmpty, n.ShortType()) && !n.AlwaysOutputData:
		test += " || JSON.stringify($json).length === 2"
	case (passesInputOn(n) || isCommunityNode(n)) && !c.whole:
		test += " || JSON.stringify($json) === JSON.stringify(" + output(c.decide) + ".item.json)"
	}
	return test
}

func (c *claim) failedState() string {
	refused := RefusalTest
	switch {
	case c.lenient:
		return quote(stateRefused)
	case c.indirect:
		return quote(stateUnknown)
	case c.effect.Type == requestType:
		refused = "$json.error.status === 429"
	}
	if c.whole && !c.seen.together {
		// One item's refusal says nothing of the others' effects.
		refused += " && " + output(c.keep) + ".all().length === 1"
	}
	return "(" + refused + " ? " + quote(stateRefused) + " : " + quote(stateUnknown) + ")"
}

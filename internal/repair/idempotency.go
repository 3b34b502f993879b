package repair

import (
	"slices"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/node/web"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// keyPlace is where a node's parameters take an idempotency key: at a path for
// an app node, or under a name among an HTTP Request's headers or body fields.
type keyPlace struct {
	path     []string
	name     string
	inBody   bool
	honoured bool
}

func keyPlaceOf(n *workflow.Node) (keyPlace, bool) {
	if n.Type != requestType {
		operation, _ := catalog.Lookup(n)
		return keyPlace{path: operation.Key, honoured: true}, operation.Key != nil
	}
	key, p := web.KeyOf(n), n.Parameters
	place := keyPlace{name: key.Header + key.BodyField, inBody: key.BodyField != "", honoured: key.Support == node.KeyHonoured}
	listed := p.Get("specifyHeaders").StrOr("keypair") == "keypair" && (p.Get("sendHeaders").Truthy() || !p.Has("headerParameters"))
	if place.inBody {
		listed = p.Get("specifyBody").StrOr("keypair") == "keypair" && p.Get("sendBody").Truthy() && p.Get("contentType").StrOr("json") == "json"
	}
	return place, n.Version >= 3 && place.name != "" && listed
}

func (k keyPlace) list() []string {
	if k.inBody {
		return []string{"bodyParameters", "parameters"}
	}
	return []string{"headerParameters", "parameters"}
}

func (k keyPlace) index(parameters value.Value) int {
	return slices.IndexFunc(parameters.Get(k.list()...).Elems(), func(field value.Value) bool { return strings.EqualFold(field.Get("name").Str(), k.name) })
}

func (k keyPlace) get(parameters value.Value) value.Value {
	if k.path != nil {
		return parameters.Get(k.path...)
	}
	if i := k.index(parameters); i >= 0 {
		return parameters.Get(k.list()...).At(i).Get("value")
	}
	return value.Undefined
}

func (k keyPlace) set(parameters, key value.Value) value.Value {
	if k.path != nil {
		return parameters.WithIn(k.path, key)
	}
	fields := slices.Clone(parameters.Get(k.list()...).Elems())
	if i := k.index(parameters); i >= 0 {
		fields[i] = fields[i].With("value", key)
	} else {
		fields = append(fields, value.Object(value.M("name", value.String(k.name)), value.M("value", key)))
	}
	if !k.inBody {
		parameters = parameters.With("sendHeaders", value.True)
	}
	return parameters.WithIn(k.list(), value.Array(fields...))
}

// honoursKey reports whether the catalog or the contract says that the node's provider takes a key.
func (v *validator) honoursKey(n *workflow.Node, seen sighting) bool {
	place, ok := keyPlaceOf(n)
	return ok && (place.honoured || slices.ContainsFunc(v.Contract.Assumptions, func(a contract.Assumption) bool {
		return a.ID == world.KeyAssumption(seen.host).ID && !a.Denied
	}))
}

// sendKey makes the node send the event's key, and the item's place, as its idempotency key.
func (d *drafter) sendKey(t *target) {
	n := t.node
	place, _ := keyPlaceOf(n)
	key := value.String("=" + d.scope(n.Name) + "/{{ " + t.seen.place() + " }}/{{ " + d.eventKey(n, "$execution.id") + " }}")
	d.set(n.Name, "parameters", place.set(d.node(n.Name).Get("parameters"), key))
}

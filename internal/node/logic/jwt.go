package logic

import (
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("jwt", 1, buildJWT) }

// buildJWT takes from the fixtures whatever needs the credential's key.
func buildJWT(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("sign"); operation {
	case "sign":
		return reading(mapItems(signToken)), nil
	case "decode", "verify":
		return reading(mapItems(readToken)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

func signToken(p *parameters, _ item.Item) (item.Item, error) {
	source := "claims"
	if p.flag(false, "useJson") {
		source = "claimsJson"
	}
	claims := value.Object(value.M("claims", p.get(value.EmptyObject, source)))
	signed, err := p.askFixtures("sign", claims, value.Object(value.M("token", value.String(standIn+".token."+node.Unique))))
	return item.Item{JSON: signed}, err
}

func readToken(p *parameters, _ item.Item) (item.Item, error) {
	operation, token := p.text("", "operation"), p.get(value.Undefined, "token")
	if !token.Truthy() {
		return item.Item{}, node.Failf("There is no token")
	}
	parts := append(strings.Split(token.ToString(), "."), "", "")
	header, _ := value.Parse(decodeBase64(parts[0]))
	payload, _ := value.Parse(decodeBase64(parts[1]))
	decoded := value.Object(value.M("payload", payload.Or(value.EmptyObject)))
	if p.flag(false, "options", "complete") {
		decoded = value.Object(value.M("header", header.Or(value.EmptyObject)), value.M("payload", decoded.Get("payload")), value.M("signature", value.String(parts[2])))
	}
	if operation == "decode" && header.IsObject() && payload.IsObject() {
		return item.Item{JSON: decoded}, nil
	}
	decoded, err := p.askFixtures(operation, value.Object(value.M("token", token)), decoded)
	return item.Item{JSON: decoded}, err
}

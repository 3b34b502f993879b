package cast

import (
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"retryproof/internal/limit"
	"retryproof/internal/value"
)

// objectLiteral reads JavaScript such as {a: 'b',} without running it. Like
// n8n, it takes a bare name for its own text and anything computed for undefined.
// Other valid JavaScript converts to undefined.
func objectLiteral(source string) (value.Value, bool) {
	tree, err := js.Parse(parse.NewInputString("("+source+")"), js.Options{})
	if err != nil || len(tree.List) == 0 {
		return value.Undefined, false
	}
	statement, ok := tree.List[0].(*js.ExprStmt)
	if !ok {
		return value.Undefined, false
	}
	object := literal(statement.Value, 0)
	return object, object.IsObject()
}

func literal(expression js.IExpr, depth int) value.Value {
	if depth > limit.Depth {
		return value.Undefined
	}
	switch e := expression.(type) {
	case *js.GroupExpr:
		return literal(e.X, depth+1)
	case *js.Var:
		return value.String(string(e.Data))
	case *js.LiteralExpr:
		return scalar(e)
	case *js.UnaryExpr:
		operand := literal(e.X, depth+1)
		if e.Op == js.NegToken && operand.IsNumber() {
			return value.Number(-operand.Num())
		}
		return operand
	case *js.ArrayExpr:
		elems := make([]value.Value, len(e.List))
		for i, element := range e.List {
			elems[i] = literal(element.Value, depth+1)
		}
		return value.Array(elems...)
	case *js.ObjectExpr:
		var b value.Builder
		for _, property := range e.List {
			if property.Name != nil && !property.Name.IsComputed() {
				b.Set(scalar(&property.Name.Literal).ToString(), literal(property.Value, depth+1))
			}
		}
		return b.Value()
	}
	return value.Undefined
}

func scalar(e *js.LiteralExpr) value.Value {
	text := string(e.Data)
	switch {
	case e.TokenType == js.StringToken:
		return unquote(text[1 : len(text)-1])
	case js.IsNumeric(e.TokenType):
		return value.Number(value.String(text).ToNumber())
	case e.TokenType == js.TrueToken, e.TokenType == js.FalseToken, e.TokenType == js.NullToken:
		return value.MustParse(text)
	}
	return value.String(text)
}

// unquote resolves the escapes of a string's body by rewriting it as JSON.
func unquote(body string) value.Value {
	asJSON := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`, "\t", `\t`, `\x`, `\u00`).Replace(body)
	if text, err := value.Parse([]byte(`"` + asJSON + `"`)); err == nil {
		return text
	}
	return value.String(strings.ReplaceAll(body, `\`, ""))
}

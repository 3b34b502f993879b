package script

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// extensionMethods lists the methods that n8n adds to values in expressions.
const extensionMethods = " abs append average base64Decode base64Encode beginningOf ceil chunk compact diffTo diffToNow" +
	" difference endOfMonth extract extractDomain extractEmail extractUrl extractUrlPath first floor format hasField hash" +
	" intersection isBetween isDomain isDst isEmail isEmpty isEven isInLast isInteger isNotEmpty isNumeric isOdd isUrl" +
	" isWeekend keepFieldsContaining keys last length max merge mergeIntoObject min minus parseJson pluck plus quote" +
	" randomItem removeDuplicates removeField removeFieldsContaining removeMarkdown removeTags renameKeys" +
	" replaceSpecialChars reverse round smartJoin sum toBoolean toDate toDateTime toDecimalNumber toFloat toInt" +
	" toJsonString toNumber toSentenceCase toSnakeCase toTitleCase toWholeNumber union unique urlDecode urlEncode values "

func isExtension(name string) bool { return strings.Contains(extensionMethods, " "+name+" ") }

// rewrite returns the body of a function that computes the expression. Calls of
// extension methods go through __extend, since they also apply to null and
// undefined and are invisible as properties; $if evaluates one branch only; a
// computed key is checked by __key. It changes the tree.
func rewrite(tree js.IExpr, source string) string {
	var r rewriter
	js.Walk(visitor(r.visit), tree)
	// After a semicolon the source may hold statements, which n8n ignores.
	if r.changed || strings.Contains(source, ";") {
		var printed strings.Builder
		tree.JS(&printed)
		source = printed.String()
	}
	return r.declarations + "return (" + source + "\n)"
}

type rewriter struct {
	changed      bool
	declarations string
	temporaries  int
}

func (r *rewriter) visit(n js.INode) {
	if index, ok := n.(*js.IndexExpr); ok {
		if _, fixed := index.Y.(*js.LiteralExpr); !fixed {
			index.Y, r.changed = callOf("__key", group(index.Y)), true
		}
	}
	call, ok := n.(*js.CallExpr)
	if !ok {
		return
	}
	if method, ok := call.X.(*js.DotExpr); ok && isExtension(method.Y.String()) {
		r.extend(method, call.Optional)
	}
	if args := call.Args.List; variableName(call.X) == "$if" && len(args) >= 2 {
		choice := &js.CondExpr{Cond: group(args[0].Value), X: args[1].Value, Y: identifier("false")}
		if len(args) > 2 {
			choice.Y = args[2].Value
		}
		*call, r.changed = *callOf("__identity", choice), true
	}
}

// extend turns x.name into __extend(x, "name", optional call, guard).name. The
// result of __extend is undefined if the guard is null or undefined, which
// carries an optional chain's short circuit past the call.
func (r *rewriter) extend(method *js.DotExpr, optionalCall bool) {
	r.changed = true
	guard := identifier("true")
	if guarded := lastOptional(method); guarded != nil {
		r.temporaries++
		guard = identifier(fmt.Sprintf("__guard%d", r.temporaries))
		r.declarations += "let " + guard.String() + ";"
		*guarded = group(&js.BinaryExpr{Op: js.EqToken, X: guard, Y: *guarded})
		method.Optional = true
	}
	name := identifier(strconv.Quote(method.Y.String()))
	method.X = callOf("__extend", method.X, name, identifier(strconv.FormatBool(optionalCall)), guard)
}

// lastOptional returns the operand of the last "?." in a chain, or nil.
func lastOptional(chain js.IExpr) *js.IExpr {
	for previous := (*js.IExpr)(nil); ; {
		var operand *js.IExpr
		var optional bool
		switch e := chain.(type) {
		case *js.DotExpr:
			operand, optional = &e.X, e.Optional
		case *js.IndexExpr:
			operand, optional = &e.X, e.Optional
		case *js.CallExpr:
			if e.Optional {
				// Taking the function from its object would lose "this".
				return previous
			}
			operand = &e.X
		default:
			return nil
		}
		if optional {
			return operand
		}
		previous, chain = operand, *operand
	}
}

func identifier(name string) js.IExpr { return &js.Var{Data: []byte(name)} }

func group(e js.IExpr) js.IExpr { return &js.GroupExpr{X: e} }

func callOf(function string, args ...js.IExpr) *js.CallExpr {
	call := &js.CallExpr{X: identifier(function)}
	for _, arg := range args {
		call.Args.List = append(call.Args.List, js.Arg{Value: arg})
	}
	return call
}

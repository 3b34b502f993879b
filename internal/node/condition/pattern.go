package condition

import (
	"regexp"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/value"
)

var (
	literalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/(.*)/([gimusy]*)$`) })
	// goOnlySyntax finds what Go accepts but JavaScript reads in another way.
	goOnlySyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\[aApPQzC0-9]|\\x\{|\[:|\[\^?\]|\(\?[^:<]`)
	})
	compiled = sync.OnceValue(func() *lru.Cache[string, *regexp.Regexp] {
		cache, _ := lru.New[string, *regexp.Regexp](256) // fails only on a size below 1
		return cache
	})
	sandboxTest = sync.OnceValue(func() *script.Template {
		return script.Compile(value.String(`={{ (() => { try { return new RegExp($regex.source, $regex.flags).test($regex.text) } catch (e) { return null } })() }}`))
	})
)

// matchesPattern tests text against a regular expression written bare or as
// /source/flags. Go runs it where both languages agree, which spares most
// workflows the sandbox.
func matchesPattern(c node.Context, written, text string) (bool, error) {
	native, known := compiled().Get(written)
	if !known {
		native = compileShared(splitPattern(written))
		compiled().Add(written, native)
	}
	if native != nil && !strings.ContainsFunc(text, readDifferently) {
		return native.MatchString(text), nil
	}
	source, flags := splitPattern(written)
	arguments := value.Object(value.M("source", value.String(source)), value.M("flags", value.String(flags)), value.M("text", value.String(text)))
	found, err := sandboxTest().Eval(c.Scripts(), c.With("$regex", arguments), 0)
	if err == nil && !found.IsBool() {
		err = node.Failf("The condition's regular expression is not valid")
	}
	return found.Truthy(), err
}

func splitPattern(written string) (source, flags string) {
	if m := literalPattern().FindStringSubmatch(written); m != nil {
		return m[1], m[2]
	}
	return written, ""
}

// compileShared returns nil for a pattern that needs JavaScript.
func compileShared(source, flags string) *regexp.Regexp {
	if strings.ContainsAny(flags, "uy") || goOnlySyntax().MatchString(source) || strings.ContainsFunc(source, readDifferently) {
		return nil
	}
	if flags = strings.ReplaceAll(flags, "g", ""); flags != "" {
		source = "(?" + flags + ")" + source
	}
	native, _ := regexp.Compile(source)
	return native
}

// readDifferently reports whether ".", "\s", "$" or case folding treat r differently in the two languages.
func readDifferently(r rune) bool {
	return r == '\r' || r == '\v' || r == 0xa0 || r == 0x17f || r > 0x167f && (r < 0x3001 || r >= 0xfeff)
}

package logic

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"math/rand/v2"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/limit"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// standInSecret takes the place of a secret that lives in a credential, which no export holds.
const standInSecret = "stand-in-secret"

func init() { register("crypto", 2, buildCrypto) }

func buildCrypto(n *workflow.Node) (node.Model, error) {
	action := n.Parameters.Get("action").StrOr("hash")
	var compute func(*parameters, item.Item) (string, error)
	model := pure
	switch action {
	case "hash", "hmac":
		compute = digest
	case "generate":
		compute = generate
	case "encrypt":
		compute = encrypt
	case "sign", "decrypt":
		compute, model = keyedByFixture, reading
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "action", action)
	}
	return model(mapItems(func(p *parameters, in item.Item) (item.Item, error) {
		result, err := compute(p, in)
		in.JSON = in.JSON.With(p.text("data", "dataPropertyName"), value.String(result))
		if (action == "hash" || action == "hmac") && p.flag(false, "binaryData") {
			in.Binary = value.Undefined
		}
		return in, err
	})), nil
}

func hashNamed(name string) (func() hash.Hash, error) {
	switch strings.ToUpper(name) {
	case "MD5":
		return md5.New, nil
	case "SHA1":
		return sha1.New, nil
	case "SHA256":
		return sha256.New, nil
	case "SHA384":
		return sha512.New384, nil
	case "SHA512":
		return sha512.New, nil
	case "SHA3-256":
		return func() hash.Hash { return sha3.New256() }, nil
	case "SHA3-384":
		return func() hash.Hash { return sha3.New384() }, nil
	case "SHA3-512":
		return func() hash.Hash { return sha3.New512() }, nil
	}
	return nil, halt.Unsupported("the hash type %q is not modelled", name)
}

func digest(p *parameters, in item.Item) (string, error) {
	n, defaultType, secret := p.context.Node(), "SHA256", standInSecret
	keyed := n.Parameters.Get("action").Str() == "hmac"
	if n.Version < 2 {
		defaultType = "MD5"
	}
	if n.Version < 2 && keyed {
		secret = p.text("", "secret")
	}
	newHash, err := hashNamed(p.text(defaultType, "type"))
	if err != nil {
		return "", err
	}
	var content []byte
	if p.flag(false, "binaryData") {
		_, content, err = readFile(p, in, "binaryPropertyName")
	} else {
		content = []byte(p.text("", "value"))
	}
	h := newHash()
	if keyed {
		h = hmac.New(newHash, []byte(secret))
	}
	h.Write(content)
	encoded := hex.EncodeToString(h.Sum(nil))
	if p.text("hex", "encoding") == "base64" {
		encoded = base64.StdEncoding.EncodeToString(h.Sum(nil))
	}
	if keyed && err == nil && p.err == nil {
		p.context.Scripts().NoteDigest(encoded)
	}
	return encoded, err
}

func generate(p *parameters, _ item.Item) (string, error) {
	random, length := randomness(p.context), p.integer(32, "stringLength")
	const hexDigits = "0123456789abcdef"
	var alphabet string
	switch encoding := p.text("uuid", "encodingType"); {
	case encoding == "uuid":
		digits := randomText(random, hexDigits, 30)
		return fmt.Sprintf("%s-%s-4%s-%s%s-%s", digits[:8], digits[8:12], digits[12:15], randomText(random, "89ab", 1), digits[15:18], digits[18:]), nil
	case length < 0:
		return "", &node.Error{Name: "RangeError", Message: "The length is negative"}
	case length > limit.Items:
		return "", halt.OverBudget("a random string is longer than %d characters", limit.Items)
	case encoding == "hex":
		alphabet = hexDigits
	default:
		alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	}
	return randomText(random, alphabet, length), nil
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// encrypt gives a stand-in that, like real ciphertext, differs every time.
func encrypt(p *parameters, _ item.Item) (string, error) {
	p.text("", "value")
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s ciphertext %016x", standIn, p.context.Seed())), nil
}

// keyedByFixture takes from the fixtures what only the real key could compute.
func keyedByFixture(p *parameters, _ item.Item) (string, error) {
	action, name, text := p.text("", "action"), p.text("data", "dataPropertyName"), p.text("", "value")
	answer, err := p.askFixtures(action, value.Object(value.M("value", value.String(text))), value.Object(value.M(name, value.String(standIn+"-"+node.Unique))))
	return answer.Get(name).ToString(), err
}

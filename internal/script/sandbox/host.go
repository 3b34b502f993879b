package sandbox

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A worker cannot read the system's zones.

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// host is all that the JavaScript side can ask of Go. Its first argument names
// the service; js/kit.d.ts gives each one's signature.
func host(args []any) (any, error) {
	text := func(i int) (s string) {
		if i < len(args) {
			s, _ = args[i].(string)
		}
		return s
	}
	switch service := text(0); service {
	case "ask":
		return ask(text(1)), nil
	case "refuse":
		refuse(text(1))
	case "exhaust":
		exhaust(text(1))
	case noteDigest, noteLocale:
		note(service, text(1))
	case "hash", "hmac":
		return digest(service == "hmac", text(1), text(2), text(3))
	case "encodeUTF8":
		return hex.EncodeToString([]byte(text(1))), nil
	case "decodeUTF8":
		data, err := hex.DecodeString(text(1))
		return string([]rune(string(data))), err
	case "offset":
		return zoneOffset(text(1), text(2)), nil
	case "compare":
		return collator(text(1)).CompareString(text(2), text(3)), nil
	}
	return nil, nil
}

func hasher(algorithm string) func() hash.Hash {
	return map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
		"sha384": sha512.New384, "sha512": sha512.New,
		"sha3256": func() hash.Hash { return sha3.New256() }, "sha3512": func() hash.Hash { return sha3.New512() },
	}[strings.ReplaceAll(strings.ToLower(algorithm), "-", "")]
}

// digest takes and gives hexadecimal. It gives "" for an unknown algorithm.
func digest(keyed bool, algorithm, data, key string) (string, error) {
	create := hasher(algorithm)
	if create == nil {
		return "", nil
	}
	h := create()
	if keyed {
		secret, err := hex.DecodeString(key)
		if err != nil {
			return "", err
		}
		h = hmac.New(create, secret)
	}
	message, err := hex.DecodeString(data)
	h.Write(message)
	return hex.EncodeToString(h.Sum(nil)), err
}

// The zones and collators in use. A worker's scripts run on one goroutine.
var (
	zones     = map[string]*time.Location{}
	collators = map[string]*collate.Collator{}
)

// zoneOffset returns a zone's minutes east of UTC at a time in milliseconds, or
// nil if there is no such zone.
func zoneOffset(name, milliseconds string) any {
	if zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" || name == "Local" {
			return nil
		}
		zones[name] = zone
	}
	// What is no number gives 0, and Luxon rejects such a time by itself.
	at, _ := strconv.ParseInt(milliseconds, 10, 64)
	_, seconds := time.UnixMilli(at).In(zones[name]).Zone()
	return float64(seconds) / 60
}

// collator returns the root collation with the options that flags name.
func collator(flags string) *collate.Collator {
	if collators[flags] == nil {
		var options []collate.Option
		for word := range strings.FieldsSeq(flags) {
			options = append(options, map[string][]collate.Option{
				"numeric": {collate.Numeric}, "base": {collate.Loose},
				"accent": {collate.IgnoreCase}, "case": {collate.IgnoreDiacritics},
			}[word]...)
		}
		collators[flags] = collate.New(language.Und, options...)
	}
	return collators[flags]
}

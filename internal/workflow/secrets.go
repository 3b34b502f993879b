package workflow

import (
	"regexp"
	"strconv"
	"sync"

	"retryproof/internal/value"
)

var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(Bearer )?sk_live_\w{20,}`) })

// FindSecrets returns the JSON paths of the suspected secrets in v.
func FindSecrets(v value.Value) []string { return findSecrets(nil, v, "$") }

func findSecrets(paths []string, v value.Value, path string) []string {
	if token().MatchString(v.Str()) {
		paths = append(paths, path)
	}
	for i, elem := range v.Elems() {
		paths = findSecrets(paths, elem, path+"["+strconv.Itoa(i)+"]")
	}
	for key, member := range v.Members() {
		paths = findSecrets(paths, member, path+pathStep(key))
	}
	return paths
}

func pathStep(key string) string { return "." + key }

func screen(drafts []draft, _ bool) error {
	var paths []string
	for _, d := range drafts {
		paths = findSecrets(paths, d.kept, d.path)
	}
	if len(paths) > 0 {
		return &SecretError{paths}
	}
	return nil
}

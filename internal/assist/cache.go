package assist

import (
	"context"
	"encoding/json"

	"retryproof/internal/contract"
	"retryproof/internal/value"
)

// cacheVersion is the version of a stored answer, and a part of its key.
const cacheVersion = 1

// Cache keeps the live answers that were accepted. A key is 64 hexadecimal digits.
type Cache interface {
	// Get returns nil and no error for a key that it does not have.
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, key string, data []byte) error
}

// stored is a live answer. It is checked again whenever it is replayed, so a cache needs no trust.
type stored struct {
	Version int             `json:"version"`
	Key     string          `json:"key"`
	Model   string          `json:"model"`
	Answer  json.RawMessage `json:"answer"`
}

func (s stored) source() contract.Source {
	return contract.Source{Mode: contract.Cached, Model: s.Model}
}

const (
	noteReplayed = "This replays a stored answer of an earlier live run. No model was asked now."
	noteMissing  = "No live answer is stored for this input, so this comes from the rules."
	noteStale    = "The stored live answer no longer holds, so this comes from the rules."
)

func cacheKey(kind string, input ...value.Value) string {
	return value.Array(value.Int(cacheVersion), value.String(kind), value.Array(input...)).Digest()
}

// recall returns nil if nothing usable is stored.
func (a Assistant) recall(ctx context.Context, key string) (*stored, error) {
	if a.Cache == nil {
		return nil, nil
	}
	data, err := a.Cache.Get(ctx, key)
	var s stored
	if err != nil || json.Unmarshal(data, &s) != nil || s.Version != cacheVersion || s.Key != key {
		return nil, err
	}
	return &s, nil
}

// remember returns a note if it fails, since an answer that was paid for is still worth having.
func (a Assistant) remember(ctx context.Context, key, model string, answer any) (notes []string) {
	if a.Cache == nil {
		return nil
	}
	text, err := json.Marshal(answer)
	if err == nil {
		text, err = json.Marshal(stored{cacheVersion, key, model, text})
	}
	if err != nil || a.Cache.Put(ctx, key, text) != nil {
		return []string{"The answer could not be stored, so cached mode will not replay it."}
	}
	return nil
}

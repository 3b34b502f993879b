package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"retryproof/examples"
	"retryproof/internal/view"
)

//go:embed assets/*.css assets/*.js
var ownAssets embed.FS

const styleSheet = "workbench.css"

// assets holds, by name, all that a page may load.
var assets = sync.OnceValue(func() map[string]string {
	own, _ := fs.Sub(ownAssets, "assets") // Sub fails only for a malformed name.
	files := map[string]string{examples.RefundFile: examples.RefundWorkflow}
	for _, folder := range []fs.FS{view.Assets(), own} {
		files[styleSheet] += view.Join(folder, "*.css")
		names, _ := fs.Glob(folder, "*.js")
		for _, name := range names {
			files[name] = view.Join(folder, name)
		}
	}
	return files
})

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	text, known := assets()[name]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(text))))
	http.ServeContent(w, r, name, time.Time{}, strings.NewReader(text))
}

// Command release builds the release archives and their checksums. The same
// source and Go version give the same bytes. Run it from the repository's root:
//
//	go run ./internal/tools/release [-o dist] [OS/ARCH...]
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"retryproof/internal/version"
)

const program = "retryproof/cmd/retryproof"

func main() {
	log.SetFlags(0)
	folder := flag.String("o", "dist", "the `folder` for the archives")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}
	}
	if err := release(*folder, targets); err != nil {
		log.Fatal(err)
	}
}

func release(folder string, targets []string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		files, err := contents(target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		name := "retryproof_" + version.Number + "_" + strings.ReplaceAll(target, "/", "_")
		data, err := archive(name, files)
		if err != nil {
			return err
		}
		name += ".tar.gz"
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		log.Printf("%s: %.1f MiB", filepath.Join(folder, name), float64(len(data))/(1<<20))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

type file struct {
	name string
	mode int64
	data []byte
}

func contents(target string) ([]file, error) {
	scratch, err := os.MkdirTemp("", "retryproof-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "retryproof")
	if _, err := goTool(target, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", binary, program); err != nil {
		return nil, err
	}
	text, err := notices(".", target)
	if err != nil {
		return nil, err
	}
	files := []file{{"THIRD_PARTY_NOTICES.txt", 0o644, text}}
	for _, path := range []string{"CHANGELOG.md", "LICENSE", "README.md", binary} {
		f := file{name: filepath.Base(path), mode: 0o644}
		if path == binary {
			f.mode = 0o755
		}
		if f.data, err = os.ReadFile(path); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// goTool runs the go command for a target such as "linux/amd64".
func goTool(target string, args ...string) (string, error) {
	system, architecture, _ := strings.Cut(target, "/")
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// archive records no owner and a fixed time, so that it depends on the files alone.
func archive(folder string, files []file) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	packed := tar.NewWriter(zipped)
	for _, f := range files {
		header := &tar.Header{Name: folder + "/" + f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if err := packed.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := packed.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(packed.Close(), zipped.Close())
	return out.Bytes(), err
}

package logic

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// standInArchive starts an archive. Its files follow as JSON, so that a later node can unpack them.
const standInArchive = standIn + " archive "

func init() { register("compression", 1.1, buildCompression) }

func buildCompression(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("decompress"); operation {
	case "compress":
		if n.Version == 1 {
			return pure(mapItems(compress)), requireSet(n, "outputFormat")
		}
		return pure(mapItems(compress)), nil
	case "decompress":
		return reading(mapItems(decompress)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

func namedFiles(p *parameters, in item.Item) ([]value.Value, error) {
	var files []value.Value
	for _, name := range field.Names(p.text("data", "binaryPropertyName")) {
		file, err := fileOf(in, value.String(name))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func archive(name string, files ...value.Value) value.Value {
	entries := make([]value.Value, len(files))
	for i, file := range files {
		entries[i] = value.Object(value.M("fileName", file.Get("fileName")), value.M("data", file.Get("data")))
	}
	return makeFile([]byte(standInArchive+value.Array(entries...).JSON()), name, "")
}

func compress(p *parameters, in item.Item) (item.Item, error) {
	files, err := namedFiles(p, in)
	name, property := p.text("", "fileName"), p.text("data", "binaryPropertyOutput")
	if p.text("zip", "outputFormat") != "gzip" {
		in.Binary = value.Object(value.M(property, archive(name, files...)))
		return in, err
	}
	var b value.Builder
	for i, file := range files {
		stem, _, _ := strings.Cut(file.Get("fileName").ToString(), ".")
		if p.context.Node().Version == 1 {
			b.Set(p.text("data", "outputPrefix")+strconv.Itoa(i), archive(stem+".gzip", file))
			continue
		}
		stem = cmp.Or(strings.Replace(name, ".gz", "", 1), stem) + "." + strings.ToLower(file.Get("fileExtension").Str())
		b.Set(property+strings.TrimLeft(strconv.Itoa(i), "0"), archive(strings.TrimSuffix(stem, ".")+".gz", file))
	}
	in.Binary = b.Value()
	return in, err
}

// decompress takes the files of an archive from the fixtures, unless this workflow packed it.
func decompress(p *parameters, in item.Item) (item.Item, error) {
	archives, err := namedFiles(p, in)
	var unpacked value.Builder
	count := 0
	for i := 0; i < len(archives) && err == nil; i++ {
		var entries value.Value
		entries, err = archiveEntries(p, archives[i])
		for _, entry := range entries.Elems() {
			content := standInContent("file", value.Array(archives[i], entry))
			if entry.Has("data") {
				content = contentOf(entry)
			}
			unpacked.Set(p.text("file_", "outputPrefix")+strconv.Itoa(count), makeFile(content, entry.Get("fileName").Str(), ""))
			count++
		}
	}
	in.Binary = unpacked.Value()
	return in, err
}

func archiveEntries(p *parameters, file value.Value) (value.Value, error) {
	if written, ours := strings.CutPrefix(string(contentOf(file)), standInArchive); ours {
		if entries, _ := value.Parse([]byte(written)); entries.IsArray() {
			return entries, nil
		}
	}
	sample := value.MustParse(`[{"fileName": "first.txt"}, {"fileName": "second.txt"}]`)
	name := file.Get("fileName").Str()
	if extension := path.Ext(name); (extension == ".gz" || extension == ".gzip") && !strings.HasSuffix(name, ".tar.gz") {
		sample = value.Array(value.Object(value.M("fileName", value.String(strings.TrimSuffix(name, extension)))))
	}
	return p.askFixtures("decompress", aboutFile(file), sample)
}

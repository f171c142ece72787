package render

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/joiner/joiner/templates"
)

const (
	banner       = "# From joiner. Holds a secret token.\n"
	launcherPath = "/var/lib/cloud/scripts/per-instance/joiner"
	packed       = "gz+b64"
)

// packing is how much of a document is compressed to make it fit. The settings
// stay readable for as long as they can.
type packing int

const (
	// packQuoted is packNothing for a script that nobody reads. Files are quoted
	// words there, which the shell writes without starting a process.
	packQuoted packing = iota - 1
	packNothing
	packProgram
	packEach
	// packTogether makes one file of them all, which compresses best.
	packTogether
)

// covers takes a file's index in Document.Files.
func (p packing) covers(i int) bool { return p >= packEach || p == packProgram && i == 0 }

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// cloudConfig returns the document as #cloud-config. It is written by hand
// because an encoder's deeper indentation would cost over a kilobyte.
//
// The program comes first: cloud-init takes a payload for MIME if the words
// "mime-version:" stand in its first 4096 bytes, so no text of the user's may.
func (d *Document) cloudConfig(pack packing) string {
	files := d.Files()
	for i := range files {
		files[i].Path = StageDir + "/" + files[i].Path
	}
	files = append(files,
		File{Path: unitPath, Content: templates.Text("files/joiner.service")},
		File{launcherPath, "0700", "#!/bin/sh\n" + templates.Text("files/start.sh", "files/cloud-init.sh")})
	if pack == packTogether {
		files = []File{{launcherPath, "0700", "#!/bin/sh\nset -e\nmkdir -p -m 700 /var/lib/joiner\nrm -rf " + StageDir + "\n" +
			d.stage(packNothing) + "set +e\n" + templates.Text("files/cloud-init.sh")}}
	}

	var b strings.Builder
	b.WriteString("#cloud-config\n" + banner + "write_files:\n")
	for i, f := range files {
		if !plainPath.MatchString(f.Path) {
			f.Path = strconv.QuoteToASCII(f.Path) // YAML has the same escapes
		}
		fmt.Fprintf(&b, "-\n path: %s\n%s", f.Path, when(f.Mode != "", " permissions: '"+f.Mode+"'\n"))
		text, encoding := embed(f.Content, pack.covers(i))
		if encoding != "" {
			fmt.Fprintf(&b, " encoding: %s\n content: '%s'\n", encoding, text)
			continue
		}
		b.WriteString(" content: |\n")
		for line := range strings.Lines(text) {
			b.WriteString("  " + line)
		}
	}
	usersFiles, rest := d.own.Split()
	return b.String() + usersFiles + rest
}

// embed returns content in a form that both a YAML block and a here-document
// carry unchanged, and the name that cloud-init has for that encoding.
func embed(content string, pack bool) (text, encoding string) {
	text = content
	// A YAML block takes its indentation from the first line, and drops blank
	// lines at its end.
	if !isPlain(content) || strings.Contains(content, endOfFile) || strings.TrimSpace(content)+"\n" != content || content == "\n" {
		text, encoding = base64.StdEncoding.EncodeToString([]byte(content)), "b64"
	}
	if pack {
		if small := base64.StdEncoding.EncodeToString(compress(content)); len(small)+len(" encoding: "+packed) < len(text) {
			return small, packed
		}
	}
	return text, encoding
}

func isPlain(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' })
}

// compress gives the same bytes for the same text: the header has no time or name.
func compress(s string) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression) // the level is valid, and a buffer cannot fail
	// Each flush starts a new code table, which pays where shell gives way to settings.
	for part := range slices.Chunk([]byte(s), 8<<10) {
		_, _ = w.Write(part)
		_ = w.Flush()
	}
	_ = w.Close()
	return b.Bytes()
}

package render

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/templates"
)

const (
	unitPath  = units + "joiner.service"
	endOfFile = "END_OF_FILE"
)

// script returns the document for a machine without cloud-init. The braces make
// the shell read all of it first, so a script that is cut short does nothing.
func (d *Document) script(pack packing) string {
	return "#!/bin/sh\n" + banner + "{\nset -e\n" + templates.Text("files/lock.sh") + d.stage(pack) +
		"status=0\nstart 9>&- || status=1\ncat /var/lib/joiner/log\nexit $status\n}\n"
}

// Launch returns a root script that runs the document and relays its log. It
// refuses if the host has a stored spec whose hash is none of those given, which
// means that another run has changed the host since it was looked at.
func (d *Document) Launch(hashes ...string) string {
	return claimHost(hashes) + d.stage(packQuoted) + templates.Text("node/lib.sh", "ssh/follow.sh")
}

// Relabel is Launch for a host in good order of which only labels and taints
// change. It stores them and no more; the caller changes the Node.
func (d *Document) Relabel(hashes ...string) string {
	files := slices.DeleteFunc(slices.Clone(d.files), func(f File) bool {
		return f.Path != recordFile && f.Path != "host"+nodeArgsFile && f.Path != "host"+GPULabelsFile
	})
	return claimHost(hashes) + "HASH=" + d.hash + "\ncd \"$(mktemp -d /var/lib/joiner/relabel.XXXXXX)\"\n" + writeFiles(files, packQuoted) +
		templates.Text("node/lib.sh", "node/install.sh", "ssh/prune.sh", "ssh/relabel.sh")
}

func claimHost(hashes []string) string {
	return "set -e\n" + templates.Text("files/lock.sh") +
		"EXPECTED=" + shellescape.Quote(strings.Join(hashes, "\n")) + "\n" + templates.Text("ssh/expect.sh")
}

// Preview returns a root script that reports what Launch would change.
func (d *Document) Preview() string {
	return "set -e\ncd \"$(mktemp -d /run/joiner-preview.XXXXXX)\"\n" + writeFiles(d.files, packQuoted) +
		d.program(true, "node/hooks.sh", "ssh/prune.sh", "ssh/preview.sh")
}

// stage writes the document's files, and defines start. The program gets its
// name last, since the unit runs whatever has that name.
func (d *Document) stage(pack packing) string {
	files := d.Files()
	files[0].Path += ".new"
	return "umask 022\nmkdir " + StageDir + "\ncd " + StageDir + "\n" + writeFiles(files, pack) +
		"cat >unit <<'" + endOfFile + "'\n" + templates.Text("files/joiner.service") + endOfFile + "\n" +
		"cmp -s unit " + unitPath + " || mv -Z unit " + unitPath + "\n" +
		"mv join.new join\ncd /\n" + templates.Text("files/start.sh")
}

// writeFiles returns shell that writes files below the current folder.
func writeFiles(files []File, pack packing) string {
	var body strings.Builder
	dirs, modes := map[string]bool{}, map[string]string{}
	for i, f := range files {
		name := asciiWord(f.Path)
		dirs[asciiWord(path.Dir(f.Path))] = true
		if f.Mode != "" {
			modes[f.Mode] += " " + name
		}
		switch text, encoding := embed(f.Content, pack.covers(i)); {
		case encoding == "" && pack == packQuoted:
			fmt.Fprintf(&body, "printf %%s %s >%s\n", shellescape.Quote(text), name)
		case encoding == "":
			fmt.Fprintf(&body, "cat >%s <<'%s'\n%s%[2]s\n", name, endOfFile, text)
		default:
			fmt.Fprintf(&body, "base64 -d <<'%[2]s' %[4]s>%[1]s\n%[3]s\n%[2]s\n", name, endOfFile, text, when(encoding == packed, "| gzip -d "))
		}
	}
	for _, mode := range slices.Sorted(maps.Keys(modes)) {
		fmt.Fprintf(&body, "chmod %s%s\n", mode, modes[mode])
	}
	return "mkdir -p " + strings.Join(slices.Sorted(maps.Keys(dirs)), " ") + "\n" + body.String()
}

// asciiWord quotes a path for the shell in ASCII.
func asciiWord(s string) string {
	if isPlain(s) {
		return shellescape.Quote(s)
	}
	var octal strings.Builder
	for _, c := range []byte(s) {
		fmt.Fprintf(&octal, `\%03o`, c)
	}
	return `"$(printf '` + octal.String() + `')"`
}

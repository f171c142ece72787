// Package templates holds the node program and the config files that joiner
// writes, as real files.
//
// node/ has the steps of a join, ssh/ the scripts that only travel over SSH,
// and files/ the config files and what starts the program.
package templates

import (
	"embed"
	"strings"
)

//go:embed node ssh files
var files embed.FS

// Text returns the named files as one text, stripped. It panics on an unknown name.
func Text(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		data, err := files.ReadFile(name)
		if err != nil {
			panic(err)
		}
		b.WriteString(Strip(string(data)))
	}
	return b.String()
}

// Strip drops comments, blank lines and indentation, since userdata has little
// room. So text may hold no string or here-document in which those matter.
func Strip(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			b.WriteString(line + "\n")
		}
	}
	return b.String()
}

package spec

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/joiner/joiner/problem"
)

// ReadText reads at most limit bytes of UTF-8, or of UTF-16 with a byte
// order mark.
func ReadText(r io.Reader, limit int) (string, error) {
	decode := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, decode), int64(limit)+1))
	switch {
	case err == encoding.ErrInvalidUTF8:
		return "", problem.New("line %d is not UTF-8", bytes.Count(data, []byte("\n"))+1).Try("save the file as UTF-8")
	case len(data) > limit:
		return "", problem.New("larger than %d MiB", limit>>20).Try("check that this is the right file, or split it")
	}
	return string(data), err
}

// ExpandHome takes ~/ for the home folder, in a path that no shell has seen.
func ExpandHome(p string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(p), "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return p
}

// path expands ~ and makes p relative to the config file.
func (c *checker) path(p string) string {
	if p = ExpandHome(p); p == "" || filepath.IsAbs(p) {
		return p
	}
	return filepath.Join(c.dir, p)
}

func (c *checker) isFile(p string) bool {
	info, err := os.Stat(c.path(p))
	return err == nil && !info.IsDir()
}

// load replaces *value with the content of *file, less its final line ends,
// and clears *file. at is the key of value.
func (c *checker) load(at string, value, file *string) {
	if *file == "" {
		return
	}
	defer func() { *file = "" }()
	if *value != "" {
		c.add(at+"_file", "the value is given both directly and as a file").Try("keep one")
		return
	}
	if line, ok := c.lines[at+"_file"]; ok {
		c.lines[at] = line // where a fault of the content is reported
	}
	f, err := os.Open(c.path(*file))
	if err == nil {
		*value, err = ReadText(f, MaxFileSize)
		_ = f.Close()
	}
	*value = strings.TrimRight(*value, "\r\n")
	if err != nil {
		p := problem.Split(err)[0]
		c.add(at+"_file", "%s", p.Cause).Try("%s", cmp.Or(p.Remedy, "name a readable text file"))
	} else if *value == "" {
		c.add(at+"_file", "%s is empty", *file).Try("put the value in it")
	}
}

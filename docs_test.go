package joiner_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// each calls f for the project's files that have one of the extensions, tests aside.
func each(t *testing.T, extensions []string, f func(path, text string)) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && slices.Contains([]string{"dist", "bin", ".git"}, path):
			return fs.SkipDir
		case d.Type().IsRegular() && slices.Contains(extensions, filepath.Ext(path)) && !strings.HasSuffix(path, "_test.go"):
			f(path, read(t, path))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	each(t, []string{".go", ".sh"}, func(_, text string) { source.WriteString(text) })
	rows := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(read(t, "docs/troubleshooting.md"), -1)
	if len(rows) == 0 {
		t.Error("no messages found")
	}
	for _, row := range rows {
		if !strings.Contains(source.String(), row[1]) {
			t.Errorf("no code says %q", row[1])
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`)
	each(t, []string{".md"}, func(path, text string) {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if m[2] != "" && !regexp.MustCompile(`(?mi)^#+ `+strings.ReplaceAll(m[2], "-", `\W+`)+`$`).MatchString(strings.ReplaceAll(read(t, target), "`", "")) {
				t.Errorf("%s: %s has no heading %s", path, target, m[2])
			}
		}
	})
}

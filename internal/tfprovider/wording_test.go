package tfprovider

import (
	"go/scanner"
	gotoken "go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/joiner/joiner/internal/cli"
	"github.com/joiner/joiner/problem"
)

var shellMessage = regexp.MustCompile(`(?:fail "|"error: |"warning: )([^"]*)`)

// libraryTexts returns the library's Go strings and the messages of its shell.
func libraryTexts() (texts []string) {
	for _, dir := range []string{"artifacts", "bootstrap", "cluster", "hwdetect", "render", "spec", "templates"} {
		check(filepath.WalkDir("../../"+dir, func(path string, _ fs.DirEntry, err error) error {
			switch {
			case strings.HasSuffix(path, ".sh"):
				for _, m := range shellMessage.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
					texts = append(texts, m[1])
				}
			case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
				texts = append(texts, goStrings(must(os.ReadFile(path)))...)
			}
			return err
		}))
	}
	return texts
}

func goStrings(source []byte) (texts []string) {
	var s scanner.Scanner
	s.Init(gotoken.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != gotoken.EOF; _, kind, text = s.Scan() {
		if kind == gotoken.STRING {
			texts = append(texts, must(strconv.Unquote(text)))
		}
	}
	return texts
}

// cliWords matches the CLI's flags, and the keys that only a config file has.
func cliWords() *regexp.Regexp {
	words := []string{`cluster\.\w+`, `ssh\.\w+_file`}
	add := func(f *pflag.Flag) {
		if words = append(words, "--"+f.Name); f.Shorthand != "" {
			words = append(words, "with -"+f.Shorthand)
		}
	}
	for _, command := range cli.Command().Commands() {
		command.LocalFlags().VisitAll(add)
		command.InheritedFlags().VisitAll(add)
	}
	return regexp.MustCompile(`(^|\s)(` + strings.Join(words, "|") + `)($|[\s,;)])`)
}

func TestNoRemedyNamesAFlag(t *testing.T) {
	// A whole command is as good under Terraform as anywhere.
	command := regexp.MustCompile(`joiner \w+( --[\w-]+)+`)
	// Texts with these words never reach the provider's user, or mean another program.
	elsewhere := []string{
		"--yes",                            // the plan is the consent
		"give --kubeconfig and --context",  // connect refuses an unnamed cluster first
		"expected one address and --token", // of kubeadm
		"an ssh_config goes with -F",       // this and the next two are for a wrong config file
		"goes with apply --userdata",
		"give it with --kubeconfig",
		"cluster.local",           // a domain
		"machine that --hardware", // in the log of a node that boots
	}
	words, found := cliWords(), 0
	for _, text := range libraryTexts() {
		if !words.MatchString(text) || slices.ContainsFunc(elsewhere, func(s string) bool { return strings.Contains(text, s) }) {
			continue
		}
		found++
		if left := words.FindString(command.ReplaceAllString(inTerraformWords(text), "")); left != "" {
			t.Errorf("%q keeps %q under Terraform; add it to wording.go", text, left)
		}
	}
	if found == 0 {
		t.Error("no text of the library names a flag")
	}
}

func TestEveryPhraseIsInTheLibrary(t *testing.T) {
	library := strings.Join(libraryTexts(), "\n")
	for pair := range slices.Chunk(phrases, 2) {
		if !strings.Contains(library, pair[0]) {
			t.Errorf("the library no longer says %q; mend wording.go", pair[0])
		}
	}
}

func TestCausesAreNotReworded(t *testing.T) {
	p := problem.Invalid("cluster.dns", "curl --timeout 5 mycluster.dns.example failed").Try("raise --timeout")
	const want = "cluster_dns: curl --timeout 5 mycluster.dns.example failed\n\nRemedy: raise the limit in the timeouts block"
	if got := describe(p); got != want {
		t.Errorf("got %q", got)
	}
}

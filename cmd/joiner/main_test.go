package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/joiner/joiner/internal/cli"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"joiner": main}) }

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "kubeconfig"))
			env.Setenv("EXAMPLES", examples)
			env.Setenv("OFFLINE", filepath.Join(examples, "offline.yaml"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N ARG... runs joiner and expects that exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec("joiner", args[1:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

// joiner returns the real command, cut off from the user's own settings.
func joiner(t *testing.T, args ...string) (cmd *exec.Cmd, stderr *bytes.Buffer) {
	cmd, stderr = exec.CommandContext(t.Context(), "joiner", args...), new(bytes.Buffer)
	home := t.TempDir()
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "kubeconfig")}, stderr
	return cmd, stderr
}

const offline = "../../examples/offline.yaml"

func TestClosedPipeIsQuiet(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = r.Close()
	defer func() { _ = w.Close() }()
	cmd, stderr := joiner(t, "render", "-f", offline)
	cmd.Stdout = w
	if err := cmd.Run(); err != nil || stderr.Len() > 0 {
		t.Errorf("%v: %s", err, stderr)
	}
}

func TestNoGzipOnATerminal(t *testing.T) {
	screen, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = screen.Close(), tty.Close() }()
	cmd, stderr := joiner(t, "render", "-f", offline, "--gzip")
	cmd.Stdout = tty
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), "gzip to a terminal") {
		t.Errorf("%v: %s", err, stderr)
	}
}

// The link stands for /dev/stdout, with stdout redirected to a file.
func TestOutKeepsALinkToStdout(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "stdout")
	file, err := os.Create(filepath.Join(dir, "userdata"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := os.Symlink(file.Name(), link); err != nil {
		t.Fatal(err)
	}
	cmd, stderr := joiner(t, "render", "-f", offline, "--out", link)
	cmd.Stdout = file
	err = cmd.Run()
	if data, _ := os.ReadFile(file.Name()); err != nil || !bytes.HasPrefix(data, []byte("#cloud-config\n")) {
		t.Errorf("stdout has %d bytes: %v %s", len(data), err, stderr)
	}
}

func TestHelp(t *testing.T) {
	calls := [][]string{{"--help"}}
	for _, c := range cli.Command().Commands() {
		calls = append(calls, []string{c.Name(), "--help"})
	}
	for _, args := range calls {
		cmd, stderr := joiner(t, args...)
		out, err := cmd.Output()
		if err != nil || !bytes.Contains(out, []byte("Examples:\n")) {
			t.Errorf("%s has no example: %v %s", args, err, stderr)
		}
		for line := range strings.SplitSeq(string(out), "\n") {
			if len(line) > 80 {
				t.Errorf("%s has %d columns: %s", args[0], len(line), line)
			}
		}
	}
}

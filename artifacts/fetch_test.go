package artifacts

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/joiner/joiner/spec"
)

const payload = "a release"

func payloadSum() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(payload))) }

// served returns a spec whose downloads all come from the handler. Each has its
// checksum pinned, or that would be asked of the real release.
func served(t *testing.T, handler http.HandlerFunc) *spec.Spec {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return specOf(t, "", fmt.Sprintf("mirror: %q, kubelet: &a {sha256: %q}, containerd: *a, runc: *a, cni_plugins: *a", server.URL, payloadSum()))
}

func fetch(t *testing.T, dir string, s *spec.Spec) (*Bundle, error) {
	return Fetch(t.Context(), dir, []*spec.Spec{s}, []string{"amd64"}, nil, func(Entry) {})
}

func TestFetchRetriesAndKeepsWhatIsRight(t *testing.T) {
	var requests atomic.Int32
	dir, s := t.TempDir(), served(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, payload)
	})
	for run, want := range []int32{5, 5, 6} {
		b, err := fetch(t, dir, s)
		if err != nil || requests.Load() != want || len(b.Artifacts) != 4 {
			t.Fatalf("run %d: %d requests so far, %v", run, requests.Load(), err)
		}
		file := b.File(b.Artifacts[0])
		if data, _ := os.ReadFile(file); string(data) != payload {
			t.Fatalf("run %d leaves %q", run, data)
		}
		if run == 1 {
			write(t, file, "damaged")
		}
	}
}

func TestFailedFetchKeepsNothing(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"wrong checksum": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "something else") },
		"404":            http.NotFound,
	} {
		dir := t.TempDir()
		if _, err := fetch(t, dir, served(t, handler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.IsDir() {
				t.Errorf("%s leaves %s", want, path)
			}
			return nil
		})
	}
}

func TestBundleServesAsMirror(t *testing.T) {
	mirror := t.TempDir()
	write(t, mirror+"/dl.k8s.io/release/stable-1.34.txt", "v1.34.7\n")
	for _, a := range Select(specOf(t, "1.34.7", "mirror: 'file://"+mirror+"'")) {
		a = a.For("amd64")
		write(t, strings.TrimPrefix(a.URL, "file://"), payload)
		write(t, strings.TrimPrefix(a.Sum, "file://"), payloadSum()+"  name\n")
	}
	for range 2 {
		dir := t.TempDir()
		s := specOf(t, "1.34", "mirror: 'file://"+mirror+"'")
		if _, err := fetch(t, dir, s); err != nil {
			t.Fatal(err)
		}
		if b, err := OpenBundle(dir); err != nil || b.Select(s, "amd64")[0].Version != "1.34.7" {
			t.Fatalf("got %v, %v", b, err)
		}
		mirror = dir
	}
}

func TestPinnedDownloadsAreServedToo(t *testing.T) {
	dir := t.TempDir()
	s := served(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, payload) })
	if _, err := fetch(t, dir, s); err != nil {
		t.Fatal(err)
	}
	s.Node.Artifacts.Mirror = "file://" + dir
	if _, err := fetch(t, t.TempDir(), s); err != nil {
		t.Error(err)
	}
}

func TestImagesAreChecked(t *testing.T) {
	archive := func(name string) string {
		var b strings.Builder
		w := tar.NewWriter(&b)
		if err := errors.Join(w.AddFS(fstest.MapFS{name: {}, "z": {Data: make([]byte, 9999)}}), w.Close()); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	good := archive("manifest.json")
	for _, c := range []struct {
		files []string
		want  string
	}{
		{[]string{good}, ""},
		{[]string{archive("index.json")}, ""},
		{[]string{"\x1f\x8b compressed"}, ""},
		{[]string{good[:5000]}, "unexpected EOF"},
		{[]string{""}, "neither index.json"},
		{[]string{archive("a-root-filesystem")}, "neither index.json"},
		{[]string{good, good}, "different names"},
	} {
		var images []string
		for _, content := range c.files {
			images = append(images, filepath.Join(t.TempDir(), "pause.tar"))
			write(t, images[len(images)-1], content)
		}
		_, err := Fetch(t.Context(), t.TempDir(), nil, nil, images, func(Entry) {})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOpenBundleRefusesPathsOutside(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, manifestName), fmt.Sprintf(`{"format": 1, "artifacts": [{"path": "../a", "sha256": %q}]}`, payloadSum()))
	if _, err := OpenBundle(dir); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(name), 0o755)
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

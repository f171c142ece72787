package artifacts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// Fetch adds to the bundle in dir, or starts one: the downloads of each spec for
// each architecture, and the image archives at the given paths. It keeps files
// that are already right, and calls done, one call at a time, for each entry.
func Fetch(ctx context.Context, dir string, specs []*spec.Spec, arches, images []string, done func(Entry)) (*Bundle, error) {
	b, err := OpenBundle(dir)
	if errors.Is(err, fs.ErrNotExist) {
		b = &Bundle{Format: 1, dir: dir}
	} else if err != nil {
		return nil, err
	}
	if err := b.addImages(images, done); err != nil {
		return nil, err
	}
	wanted, err := b.plan(ctx, specs, arches)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for e, w := range wanted {
		group.Go(func() (err error) {
			if e.SHA256, err = b.download(ctx, w, e); err == nil {
				mu.Lock()
				defer mu.Unlock()
				b.Artifacts = upsert(b.Artifacts, e)
				done(e)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for e, w := range wanted {
		if err := b.serve(w, e); err != nil {
			return nil, err
		}
	}
	manifest, _ := json.MarshalIndent(b, "", "  ") // holds strings only
	_, err = b.write(manifestName, bytes.NewReader(append(manifest, '\n')), nil)
	return b, err
}

// want is a download for one architecture.
type want struct {
	Artifact
	upstream release
	ownURL   bool
}

// plan returns what to download, by the entry that it will become.
func (b *Bundle) plan(ctx context.Context, specs []*spec.Spec, arches []string) (_ map[Entry]want, err error) {
	wanted := map[Entry]want{}
	for _, s := range specs {
		for i, a := range Select(s) {
			if !spec.HasPatch(a.Version) {
				if a.Version, err = b.resolve(ctx, s.Node.Artifacts.Mirror, a.Version); err != nil {
					return nil, err
				}
			}
			r := releases()[i]
			for _, arch := range arches {
				e := Entry{Name: a.Name, Version: a.Version, Source: a.Source, Arch: arch, Path: mirrorPath(r.url, a.Version, arch)}
				if a.Source != "" {
					e.Path = path.Join("custom", a.Source, e.Path)
				}
				wanted[e] = want{a.For(arch), r, s.Node.Artifacts.ByName()[r.key].URL != ""}
			}
		}
	}
	return wanted, nil
}

// serve copies a download that has a pinned checksum to where nodes look for it
// on a mirror, unless the release is there.
func (b *Bundle) serve(w want, e Entry) error {
	name := mirrorPath(w.upstream.url, e.Version, e.Arch)
	if w.ownURL || slices.ContainsFunc(b.Artifacts, func(other Entry) bool { return other.Path == name }) {
		return nil
	}
	_, err := b.copy(name, b.File(e))
	return err
}

func upsert(entries []Entry, e Entry) []Entry {
	entries = append(slices.DeleteFunc(entries, func(old Entry) bool { return old.Path == e.Path }), e)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

func mirrorPath(url, version, arch string) string {
	return strings.TrimPrefix(Artifact{Version: version, URL: url}.For(arch).URL, "https://")
}

// resolve returns a minor's newest release, and keeps the answer for nodes that
// use the bundle as their mirror.
func (b *Bundle) resolve(ctx context.Context, mirror, minor string) (string, error) {
	text, err := getText(ctx, Stable(mirror, minor))
	if err != nil {
		return "", err
	}
	v, err := spec.ParseVersion(strings.TrimSpace(text))
	if err != nil || !strings.HasPrefix(v, minor+".") {
		return "", problem.New("%s does not name a release", problem.Redact(Stable(mirror, minor))).Try("give the version in full")
	}
	_, err = b.write(mirrorPath(Stable("", minor), "", ""), strings.NewReader(text), nil)
	return v, err
}

// download makes the entry's file right, and keeps the release's checksum file
// for nodes that use the bundle as their mirror.
func (b *Bundle) download(ctx context.Context, a want, e Entry) (sum string, err error) {
	listed := a.Sum
	if !digest.MatchString(a.Sum) {
		if listed, err = getText(ctx, a.Sum); err != nil {
			return "", err
		}
	}
	verify := func(sum string) error {
		if !strings.Contains(strings.ToLower(listed), sum) {
			return backoff.Permanent(errors.New("it has the wrong checksum"))
		}
		return nil
	}
	if sum, err = fileSum(b.File(e)); err != nil || verify(sum) != nil {
		err = get(ctx, a.URL, func(r io.Reader) (err error) {
			sum, err = b.write(e.Path, r, verify)
			return err
		})
	}
	if err == nil && a.Source == "" {
		_, err = b.write(mirrorPath(a.upstream.sum, e.Version, e.Arch), strings.NewReader(listed), nil)
	}
	return sum, err
}

func fileSum(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return fmt.Sprintf("%x", h.Sum(nil)), err
}

// write replaces a file of the bundle atomically, if verify accepts its digest.
func (b *Bundle) write(name string, r io.Reader, verify func(sum string) error) (string, error) {
	target := b.File(Entry{Path: name})
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(filepath.Dir(target), ".part-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	h := sha256.New()
	_, err = io.Copy(io.MultiWriter(f, h), r)
	sum := fmt.Sprintf("%x", h.Sum(nil))
	if err = errors.Join(err, f.Chmod(0o644), f.Close()); err == nil && verify != nil {
		err = verify(sum)
	}
	if err != nil {
		return "", err
	}
	return sum, os.Rename(f.Name(), target)
}

// copy is write for a file of this machine.
func (b *Bundle) copy(name, file string) (sum string, err error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	return b.write(name, f, nil)
}

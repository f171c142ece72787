package artifacts

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/joiner/joiner/problem"
)

// addImages copies image archives into the bundle, under their base names.
func (b *Bundle) addImages(files []string, done func(Entry)) error {
	sources := map[string]string{}
	for _, file := range files {
		e := Entry{Path: "images/" + filepath.Base(file)}
		if other, ok := sources[e.Path]; ok && other != file {
			return problem.Invalid(file, "it would replace %s in the bundle", other).Try("give the archives different names")
		}
		sources[e.Path] = file
		err := checkImage(file)
		if err != nil {
			return problem.Invalid(file, "not an image archive: %w", err).Try("give one from docker save or ctr images export")
		}
		if e.SHA256, err = b.copy(e.Path, file); err != nil {
			return err
		}
		b.Images = upsert(b.Images, e)
		done(e)
	}
	return nil
}

// checkImage finds a wrong or cut-off file while another can still be fetched,
// which at the site it cannot. A compressed archive is left to containerd.
func checkImage(file string) error {
	const gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5"
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	var magic [2]byte
	if _, err := f.ReadAt(magic[:], 0); err == nil && (string(magic[:]) == gzipMagic || string(magic[:]) == zstdMagic) {
		return nil
	}
	hasManifest := false
	for archive := tar.NewReader(f); ; {
		switch header, err := archive.Next(); {
		case err == io.EOF && hasManifest:
			return nil
		case err == io.EOF:
			return errors.New("it has neither index.json nor manifest.json")
		case err != nil:
			return err
		case slices.Contains([]string{"index.json", "manifest.json"}, path.Clean(header.Name)):
			hasManifest = true
		}
	}
}

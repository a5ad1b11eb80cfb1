package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// localPackage puts an npm on the path that serves one small package and logs each call to the returned file.
func localPackage(t *testing.T) (r release, calls string) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	err := entries.WriteHeader(&tar.Header{Name: "package/" + libraryName, Size: 7})
	_, writeErr := io.WriteString(entries, "library")
	dir := t.TempDir()
	calls = filepath.Join(dir, "calls")
	script := "#!/bin/sh\necho \"$2\" >> '" + calls + "'\ncp '" + dir + "/archive' test-lib-" + Version + ".tgz\n"
	if err := errors.Join(err, writeErr, entries.Close(), zipped.Close(),
		os.WriteFile(filepath.Join(dir, "archive"), archive.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "npm"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	sum := sha512.Sum512(archive.Bytes())
	return release{"@test/lib", "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}, calls
}

func TestInstallsOnceWhenRunTogether(t *testing.T) {
	r, calls := localPackage(t)
	path := filepath.Join(t.TempDir(), libraryName)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return r.install(t.Context(), path, io.Discard) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{path: "library", calls: "@test/lib@" + Version + "\n"} {
		if got, err := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", file, got, err, want)
		}
	}
}

func TestInstallsNothingUnchecked(t *testing.T) {
	r, _ := localPackage(t)
	path := filepath.Join(t.TempDir(), libraryName)
	for integrity, want := range map[string]string{"sha512-other": "not the pinned", "": "no checksum is pinned"} {
		r.integrity = integrity
		if err := r.install(t.Context(), path, io.Discard); err == nil || !strings.Contains(err.Error(), want) || isFile(path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFind(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv(LibraryEnv, "")
	if _, err := Find(); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("with an empty cache: %v", err)
	}

	file, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(LibraryEnv, file)
	if got, err := Fetch(t.Context(), nil); got != file {
		t.Errorf("got %q, %v", got, err)
	}
	t.Setenv(LibraryEnv, filepath.Dir(file))
	if _, err := Fetch(t.Context(), nil); err == nil || !strings.Contains(err.Error(), LibraryEnv) {
		t.Errorf("with a folder: %v", err)
	}
}

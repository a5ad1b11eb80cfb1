package engine

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Version is the release of ClickHouse's engine library that Fetch installs.
const Version = "26.7.3-stable.1"

// LibraryEnv names the variable that points at an engine library outside the cache.
const LibraryEnv = "TRUEFILL_ENGINE"

const libraryName = "libchdb.so"

// ErrNotInstalled is returned by Find when the cache holds no engine.
var ErrNotInstalled = errors.New("embedded ClickHouse is not installed: run `make engine` or `truefill engine`")

// release is one platform's npm package, with the integrity that `npm view PACKAGE dist.integrity` prints.
type release struct{ name, integrity string }

// A release with no integrity is never fetched.
var releases = map[string]release{
	"linux/amd64":  {"@chdb/lib-linux-x64-gnu", "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="},
	"linux/arm64":  {name: "@chdb/lib-linux-arm64-gnu"},
	"darwin/arm64": {name: "@chdb/lib-darwin-arm64"},
	"darwin/amd64": {name: "@chdb/lib-darwin-x64"},
}

// Find returns the engine library: the file that TRUEFILL_ENGINE names, or else the one in the user's cache.
func Find() (string, error) {
	if named := os.Getenv(LibraryEnv); named != "" {
		if !isFile(named) {
			return "", fmt.Errorf("%s=%s is not a file: point it at %s, or unset it and run `make engine` or `truefill engine`",
				LibraryEnv, named, libraryName)
		}
		return filepath.Abs(named)
	}
	path, err := cachedPath()
	if err != nil {
		return "", err
	}
	if !isFile(path) {
		return "", ErrNotInstalled
	}
	return path, nil
}

// Fetch returns the engine library, first downloading it into the user's cache
// with npm if Find has none. It tells progress, which may be nil, what it is doing.
func Fetch(ctx context.Context, progress io.Writer) (string, error) {
	if path, err := Find(); !errors.Is(err, ErrNotInstalled) {
		return path, err
	}
	path, err := cachedPath()
	if err != nil {
		return "", err
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	r, ok := releases[platform]
	if !ok {
		return "", fmt.Errorf("there is no embedded ClickHouse for %s: configure the URL of a ClickHouse server", platform)
	}
	if progress == nil {
		progress = io.Discard
	}
	if err := r.install(ctx, path, progress); err != nil {
		return "", fmt.Errorf("fetch embedded ClickHouse: %w", err)
	}
	return path, nil
}

func cachedPath() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find embedded ClickHouse: %w (or set %s)", err, LibraryEnv)
	}
	return filepath.Join(cache, "truefill", "chdb-"+Version+"-"+runtime.GOARCH, libraryName), nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (r release) install(ctx context.Context, path string, progress io.Writer) error {
	spec := r.name + "@" + Version
	if r.integrity == "" {
		return fmt.Errorf("no checksum is pinned for %s: run `npm pack %[1]s`, unpack the archive, and set %s to its %s",
			spec, LibraryEnv, libraryName)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "fetch.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if isFile(path) {
		return nil
	}

	// The name is fixed so that a killed fetch leaves nothing that the next does not clear.
	work := filepath.Join(dir, "partial")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	_, _ = fmt.Fprintf(progress, "Downloading embedded ClickHouse, once (%s, about 180 MB)\n", spec)
	archive, err := pack(ctx, spec, work)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(progress, "Checking it and unpacking it into %s\n", dir)
	unpacked := filepath.Join(work, libraryName)
	if err := r.unpack(archive, unpacked); err != nil {
		return err
	}
	return os.Rename(unpacked, path)
}

// pack downloads a package into the empty folder dir. It runs none of the package's scripts.
func pack(ctx context.Context, spec, dir string) (archive string, err error) {
	npm := exec.CommandContext(ctx, "npm", "pack", spec, "--ignore-scripts", "--loglevel=error", "--pack-destination", dir)
	npm.Dir = dir
	output, err := npm.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("npm is not installed: it comes with Node.js")
	}
	if err != nil {
		return "", fmt.Errorf("npm pack %s: %w\n%s", spec, err, strings.TrimSpace(string(output)))
	}
	return filepath.Join(dir, strings.NewReplacer("/", "-", "@", "-").Replace(spec[1:])+".tgz"), nil
}

func (r release) unpack(archive, path string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	sum := sha512.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(sum.Sum(nil)); got != r.integrity {
		return fmt.Errorf("%s has checksum %s, not the pinned %s", r.name, got, r.integrity)
	}

	unzipped, err := gzip.NewReader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return err
	}
	entries := tar.NewReader(unzipped)
	for {
		entry, err := entries.Next()
		if err != nil {
			return fmt.Errorf("look for %s in %s: %w", libraryName, r.name, err)
		}
		if entry.Name == "package/"+libraryName {
			return writeSynced(path, entries)
		}
	}
}

func writeSynced(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

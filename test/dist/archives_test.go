package dist

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestChecksums(t *testing.T) {
	p := built(t)
	dir := filepath.Join(p.root, "dist")
	want := []string{filepath.Base(only(t, dir, "truefill-*-py3-none-any.whl")) + ": OK"}
	for platform := range strings.FieldsSeq(*platforms) {
		want = append(want, p.name(platform)+".tar.gz: OK")
	}
	got := strings.Split(run(t, dir, "env", "LC_ALL=C", "sha256sum", "--check", "--strict", "SHA256SUMS"), "\n")
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// This is all that is checked of the archives for other platforms than the test's own.
func TestContents(t *testing.T) {
	p := built(t)
	for platform := range strings.FieldsSeq(*platforms) {
		t.Run(platform, func(t *testing.T) {
			dir := p.unpack(t, platform)
			system, arch, _ := strings.Cut(platform, "/")
			p.checkProgram(t, filepath.Join(dir, "truefill"), system, arch)

			copied := []string{"README.md", "CHANGELOG.md", "LICEN[CS]E*", "docs/*.*", "clients/python/README.md"}
			if system == "linux" {
				copied = append(copied, "deploy/systemd/*")
			} else if _, err := os.Stat(filepath.Join(dir, "deploy/systemd")); err == nil {
				t.Error("it has systemd units")
			}
			for _, pattern := range copied {
				originals, _ := filepath.Glob(filepath.Join(p.root, pattern))
				for _, original := range originals {
					if name := strings.TrimPrefix(original, p.root); read(t, dir, name) != read(t, original) {
						t.Errorf("%s differs from the checkout's", name)
					}
				}
			}
			for name, phrase := range map[string]string{
				"completions/truefill.bash": "-F __start_truefill truefill",
				"completions/_truefill":     "#compdef truefill",
				"completions/truefill.fish": "complete -c truefill",
				"THIRD-PARTY-NOTICES.txt":   "github.com/nats-io/nats-server/v2: LICENSE",
			} {
				if !strings.Contains(read(t, dir, name), phrase) {
					t.Errorf("%s lacks %q", name, phrase)
				}
			}
		})
	}
}

func (p packages) checkProgram(t *testing.T, path, system, arch string) {
	t.Helper()
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for key, value := range map[string]string{"GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0", "-trimpath": "true"} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			t.Errorf("want %s=%s, but it was built with %v", key, value, info.Settings)
		}
	}
	if file, err := os.Stat(path); err != nil || file.Mode().Perm()&0o100 == 0 {
		t.Errorf("the program is not executable (%v)", err)
	}
	if !strings.Contains(read(t, path), p.version) {
		t.Errorf("the program does not hold its version, %s", p.version)
	}
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/truefill/truefill/pkg/access"
	"github.com/truefill/truefill/pkg/datadir"
)

const (
	gibibyte = 1 << 30
	// A disk is short of space below leastFree, or below a twentieth of its size unless that is ampleFree.
	leastFree = 1 * gibibyte
	ampleFree = 20 * gibibyte

	makeRoom = "free space or grow the disk, never by deleting from the nats folder; if it has been full, then restart NATS, which does not write again by itself"
)

// disk tries the folders that Truefill writes, which may be on different disks.
func (e *exam) disk(context.Context) []Finding {
	root := string(e.Dir)
	for _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(root) {
		root = filepath.Dir(root)
	}
	finding := checkFolder(root)
	for _, name := range []string{string(datadir.NATS), "cache", string(datadir.ClickHouse)} {
		if _, err := os.Stat(e.Dir.Path(name)); err == nil && finding.Result == OK {
			if other := checkFolder(e.Dir.Path(name)); other.Result != OK {
				finding = other
			}
		}
	}
	return []Finding{finding}
}

func checkFolder(path string) Finding {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil {
		return problem("disk", fmt.Sprintf("%s: %v", path, err), "name a data folder that this user can reach")
	}
	finding := judgeSpace(path, disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize))
	if finding.Result != OK {
		return finding
	}
	file, err := os.CreateTemp(path, ".doctor-*")
	if err == nil {
		_, err = file.WriteString("a trial write")
		err = errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return problem("disk", fmt.Sprintf("%s cannot be written: %v", path, err), "run Truefill as the folder's owner, on a disk that is mounted for writing")
	}
	return finding
}

func judgeSpace(path string, free, size uint64) Finding {
	detail := fmt.Sprintf("%s has %d MiB free of %d", path, free>>20, size>>20)
	if free < max(leastFree, min(size/20, ampleFree)) {
		return problem("disk", detail, makeRoom)
	}
	return fine("disk", "%s, and can be written", detail)
}

func (e *exam) secretFiles(context.Context) []Finding {
	c := e.Config
	paths := []string{c.NATS.CredsFile, c.NATS.SystemCredsFile, c.TLS.KeyFile, os.Getenv(access.CredentialEnv), e.Dir.Path(string(datadir.Sim), "credentials.json")}
	secrets := []access.Secret{c.NATS.Password, c.NATS.SystemPassword, c.ClickHouse.Password, c.ClickHouse.AnalystPassword}
	for _, a := range c.Accounts {
		secrets = append(secrets, a.APIKey, a.APISecret, a.ReadOnlyAPIKey, a.ReadOnlyAPISecret)
	}
	for _, secret := range secrets {
		paths = append(paths, secret.File)
	}
	generated, _ := os.ReadDir(e.Dir.Path("credentials"))
	for _, entry := range generated {
		paths = append(paths, e.Dir.Path("credentials", entry.Name()))
	}
	slices.Sort(paths)

	var exposed []string
	found := 0
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil {
			if found++; othersCanRead(info) {
				exposed = append(exposed, path)
			}
		}
	}
	if len(exposed) > 0 {
		return []Finding{problem("secret files", "other users can read "+strings.Join(exposed, ", "), "chmod 600 each, and replace the secret if the machine is shared")}
	}
	return []Finding{fine("secret files", "no other user can read them (files: %d)", found)}
}

// othersCanRead allows a group where that is how this user reads another's file.
func othersCanRead(info fs.FileInfo) bool {
	stat, known := info.Sys().(*syscall.Stat_t)
	return info.Mode()&0o004 != 0 || (info.Mode()&0o040 != 0 && known && int(stat.Uid) == os.Geteuid())
}

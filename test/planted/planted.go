// Package planted shows that the checks can fail. It plants one fault at a time
// in the product's source, through the go command's -overlay flag, so the
// product holds no hooks and the files on disk never change.
package planted

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Check names what must catch a fault.
type Check string

// The checks.
const (
	Simulation Check = "simulation"
	Drill      Check = "drill"
)

// Fault is one change to the source, and how it must be caught.
type Fault struct {
	Name string
	// File is relative to the repository, and must hold Old exactly once.
	File, Old, New string
	CaughtBy       Check
	// Says is part of the message that the check must fail with.
	Says string
}

// Overlay writes the changed file into dir, and returns the flag that has go
// build or go test use it.
func (f Fault) Overlay(dir string) (flag string, err error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/truefill/truefill").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	original := filepath.Join(strings.TrimSpace(string(root)), f.File)
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if found := strings.Count(string(source), f.Old); found != 1 {
		return "", fmt.Errorf("cannot plant %q: %s holds this text %d times, and must hold it once:\n%s", f.Name, f.File, found, f.Old)
	}
	changed, overlay := filepath.Join(dir, filepath.Base(f.File)), filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(changed, []byte(strings.Replace(string(source), f.Old, f.New, 1)), 0o600); err != nil {
		return "", err
	}
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	if err != nil {
		return "", err
	}
	return "-overlay=" + overlay, os.WriteFile(overlay, mapping, 0o600)
}

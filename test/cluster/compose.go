// Package cluster runs the services of docker-compose.yml as processes, and drills them with faults.
package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Programs are the paths of what a cluster is made from.
type Programs struct {
	// Repository holds docker-compose.yml and deploy/.
	Repository                    string
	Truefill, NATSServer, Compose string
}

// Service is one container, as `docker compose config` describes it.
type Service struct {
	Image       string
	Build       struct{ Dockerfile, Target string }
	Command     []string
	Environment map[string]string
	Profiles    []string
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Published string
		Target    int
	}
	Volumes     []Volume
	Tmpfs       []string
	Healthcheck struct{ Test []string }

	User, Restart string
	ReadOnly      bool `json:"read_only"`
	Privileged    bool
	NetworkMode   string   `json:"network_mode"`
	CapAdd        []string `json:"cap_add"`
	CapDrop       []string `json:"cap_drop"`
	SecurityOpt   []string `json:"security_opt"`
}

// Volume is a named volume, or a file or folder of the project.
type Volume struct {
	Type, Source, Target string
	ReadOnly             bool `json:"read_only"`
}

// Project is a copy of docker-compose.yml and deploy/, so that its secrets are not the checkout's.
type Project struct {
	Programs
	Dir string
}

// CopyProject makes a project in dir, with no secrets yet.
func CopyProject(programs Programs, dir string) (Project, error) {
	for _, pattern := range []string{"docker-compose.yml", "deploy/Dockerfile", "deploy/*.*", "deploy/grafana/*"} {
		paths, _ := filepath.Glob(filepath.Join(programs.Repository, pattern)) // The patterns are well formed.
		for _, path := range paths {
			data, err := os.ReadFile(path)
			folder := filepath.Join(dir, filepath.Dir(pattern))
			if err == nil {
				err = os.MkdirAll(folder, 0o700)
			}
			if err == nil {
				err = os.WriteFile(filepath.Join(folder, filepath.Base(path)), data, 0o600)
			}
			if err != nil {
				return Project{}, err
			}
		}
	}
	return Project{programs, dir}, nil
}

// Secrets names something in the folder that Init writes.
func (p Project) Secrets(names ...string) string {
	return filepath.Join(append([]string{p.Dir, "deploy", "secrets"}, names...)...)
}

// Init is `make secrets`.
func (p Project) Init(ctx context.Context, flags ...string) error {
	_, err := p.run(ctx, p.Truefill, append([]string{"deploy", "init"}, flags...)...)
	return err
}

// Services asks Compose what it would start.
func (p Project) Services(ctx context.Context, flags ...string) (map[string]Service, error) {
	output, err := p.run(ctx, p.Compose, append(flags, "config", "--format", "json")...)
	if err != nil {
		return nil, err
	}
	var model struct{ Services map[string]Service }
	err = json.Unmarshal(output, &model)
	return model.Services, err
}

// run keeps the caller's variables out, as Compose prefers them to those of .env.
func (p Project) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	var problem bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr, command.Env = p.Dir, &problem, inherited("PATH", "HOME")
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w: %s", filepath.Base(program), args, err, &problem)
	}
	return output, nil
}

func inherited(names ...string) (variables []string) {
	for _, name := range names {
		variables = append(variables, name+"="+os.Getenv(name))
	}
	return variables
}

package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/truefill/truefill/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path := must(filepath.Abs("../../bin/tools/" + name))(t)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make bin/tools/%s`: %v", name, err)
	}
	return path
}

func programs(t *testing.T) Programs {
	return Programs{Repository: must(filepath.Abs("../.."))(t), Truefill: harness.Binary(), Compose: tool(t, "docker-compose")}
}

// unsafe lists what a set of services does that none may.
func unsafe(services map[string]Service, dockerfile string) (problems []string) {
	for name, s := range services {
		want := func(holds bool, problem string) {
			if !holds {
				problems = append(problems, name+" "+problem)
			}
		}
		user := s.User
		if s.Build.Target != "" {
			_, stage, _ := strings.Cut(dockerfile, " AS "+s.Build.Target+"\n")
			stage, _, _ = strings.Cut(stage, "\nFROM ")
			_, user, _ = strings.Cut(stage, "\nUSER ")
			want(s.ReadOnly, "can write to its image")
		} else {
			want(regexp.MustCompile(`^[a-z]+/[a-z-]+:v?\d`).MatchString(s.Image), "has no short name and version for its image")
		}
		want(regexp.MustCompile(`^[1-9]`).MatchString(user), "runs as root")
		want(!s.Privileged && s.NetworkMode == "" && len(s.CapAdd) == 0 && slices.Equal(s.CapDrop, []string{"ALL"}), "has privileges")
		want(slices.Contains(s.SecurityOpt, "no-new-privileges:true"), "can gain privileges")
		want(len(s.Healthcheck.Test) > 1 && s.Healthcheck.Test[0] == "CMD", "has no health check that works without a shell")
		want(s.Restart == "unless-stopped", "is not restarted")
		for _, port := range s.Ports {
			want(port.HostIP == "127.0.0.1", "publishes a port beyond loopback")
		}
		for _, v := range s.Volumes {
			want(v.Type == "volume" || v.ReadOnly && strings.Contains(v.Source, "/deploy/"), "can change the host, or see more of it than deploy/")
		}
		want(name == "jaeger" || slices.ContainsFunc(s.Volumes, func(v Volume) bool { return v.Type == "volume" && v.Source == name }), "has no volume of its own")
	}
	slices.Sort(problems)
	return problems
}

func TestCompose(t *testing.T) {
	t.Parallel()
	project := must(CopyProject(programs(t), t.TempDir()))(t)
	if _, err := project.Services(t.Context()); err == nil || !strings.Contains(err.Error(), "run make secrets") {
		t.Fatalf("without secrets, Compose gave %v", err)
	}
	check(t, project.Init(t.Context()))
	services := must(project.Services(t.Context(), "--profile", "monitoring"))(t)
	dockerfile := read(t, project.Dir, "deploy/Dockerfile")

	t.Run("it is confined", func(t *testing.T) {
		if problems := unsafe(services, dockerfile); len(problems) > 0 || len(services) != 16 {
			t.Errorf("of %d services: %q", len(services), problems)
		}
		loose := must(CopyProject(project.Programs, t.TempDir()))(t)
		check(t, loose.Init(t.Context()))
		file := strings.NewReplacer(`"127.0.0.1:17511:`, `"17511:`, `user: "101:101"`, "").Replace(read(t, loose.Dir, "docker-compose.yml"))
		check(t, os.WriteFile(filepath.Join(loose.Dir, "docker-compose.yml"), []byte(file), 0o600))
		got := unsafe(must(loose.Services(t.Context()))(t), dockerfile)
		if want := []string{"clickhouse runs as root", "nats-1 publishes a port beyond loopback"}; !slices.Equal(got, want) {
			t.Errorf("a loosened file gave %q, want %q", got, want)
		}
		if read(t, loose.Dir, ".env") == read(t, project.Dir, ".env") {
			t.Error("two installations have the same passwords")
		}
	})

	t.Run("each secret reaches only those who need it", func(t *testing.T) {
		secret := func(name string) string { return strings.TrimSpace(read(t, project.Secrets("credentials", name))) }
		var keys map[string]any
		check(t, json.Unmarshal([]byte(read(t, project.Secrets("mounts/sim/credentials.json"))), &keys))
		for _, c := range []struct{ name, secret, holders string }{
			{"the owner's login", secret("nats-truefill"), ""},
			{"the routes' login", secret("nats-route"), "nats"},
			{"ingest's login", secret("nats-ingest"), "ingest"},
			{"the fsm's login", secret("nats-fsm"), "fsm"},
			{"the reconciler's login", secret("nats-reconciler"), "reconciler"},
			{"the projector's login", secret("nats-projector"), "projector"},
			{"ClickHouse's writer", secret("clickhouse-writer"), "projector"},
			{"Grafana's login", secret("grafana-admin"), "grafana"},
			{"the trading key", fmt.Sprint(keys["ed25519_api_key"]), "fsm sim"},
			{"the read-only key", fmt.Sprint(keys["read_only_secret"]), "ingest reconciler sim"},
		} {
			holders := map[string]bool{}
			for name, s := range services {
				if strings.Contains(visibleTo(t, s), c.secret) {
					holders[(&Container{Name: name}).Kind()] = true
				}
			}
			if got := strings.Join(slices.Sorted(maps.Keys(holders)), " "); got != c.holders || len(c.secret) < 26 {
				t.Errorf("%s has %d characters, and reaches %q, want %q", c.name, len(c.secret), got, c.holders)
			}
		}
	})

	t.Run("secrets stay out of the repository", func(t *testing.T) {
		ignored := strings.Fields(read(t, project.Repository, ".gitignore"))
		if !slices.Contains(ignored, "/.env") || !slices.Contains(ignored, "/deploy/secrets/") {
			t.Errorf(".gitignore has only %q", ignored)
		}
		if built := read(t, project.Repository, ".dockerignore"); !strings.Contains(built, "\n*\n") || strings.Contains(built, "!deploy") {
			t.Errorf("secrets could enter a build:\n%s", built)
		}
	})

	t.Run("the image has the NATS that is drilled", func(t *testing.T) {
		version := regexp.MustCompile(`nats-server/v2 v(\S+)`).FindStringSubmatch(read(t, project.Repository, "go.mod"))[1]
		if !strings.Contains(dockerfile, "FROM nats:"+version+"-") {
			t.Errorf("go.mod has NATS %s, and deploy/Dockerfile another", version)
		}
	})

	t.Run("Prometheus scrapes every replica", func(t *testing.T) {
		prometheus := &Container{Name: "prometheus", Service: services["prometheus"], cluster: &Cluster{Project: project}, root: t.TempDir()}
		check(t, prometheus.mount())
		path := prometheus.root + "/etc/prometheus/prometheus.yml"
		if output, err := exec.Command(tool(t, "promtool"), "check", "config", path).CombinedOutput(); err != nil || !strings.Contains(string(output), "1 rule files found") {
			t.Errorf("%v: %s", err, output)
		}
		var file struct {
			Jobs []struct {
				Static []struct{ Targets []string } `yaml:"static_configs"`
			} `yaml:"scrape_configs"`
		}
		check(t, yaml.Unmarshal([]byte(read(t, path)), &file))
		var want []string
		for name, s := range services {
			if len(s.Command) == 2 && s.Command[0] == "serve" {
				want = append(want, name+":"+s.Environment[strings.ToUpper(s.Command[1])+"_PORT"])
			}
		}
		slices.Sort(want)
		if got := slices.Sorted(slices.Values(file.Jobs[0].Static[0].Targets)); !slices.Equal(got, want) {
			t.Errorf("it scrapes %q, want %q", got, want)
		}
	})
}

// visibleTo joins a service's variables and mounted files. It fails for one that another user than ours could not read.
func visibleTo(t *testing.T, s Service) string {
	seen := fmt.Sprint(s.Environment, s.Command)
	for _, v := range s.Volumes {
		if v.Type != "bind" {
			continue
		}
		check(t, filepath.Walk(v.Source, func(path string, info os.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if strings.Contains(path, "/deploy/secrets/") && info.Mode()&0o004 == 0 {
				t.Errorf("a container's user cannot read %s", path)
			}
			if !info.IsDir() {
				seen += read(t, path)
			}
			return nil
		}))
	}
	return seen
}

func TestSystemdUnits(t *testing.T) {
	t.Parallel()
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	dir := t.TempDir()
	units := []string{filepath.Join(dir, "truefill.service"), filepath.Join(dir, "truefill-engine.service")}
	for _, unit := range units { // It checks that the program is there.
		text := strings.ReplaceAll(read(t, "../../deploy/systemd", filepath.Base(unit)), "/usr/local/bin/truefill", harness.Binary())
		check(t, os.WriteFile(unit, []byte(text), 0o644))
	}
	// A misspelt setting is only a warning.
	if output, err := exec.Command(analyze, append([]string{"verify"}, units...)...).CombinedOutput(); err != nil || strings.Contains(string(output), "truefill") {
		t.Errorf("%v: %s", err, output)
	}
	if output, err := exec.Command(analyze, append([]string{"security", "--offline=true", "--threshold=20"}, units...)...).CombinedOutput(); err != nil {
		t.Errorf("a unit's exposure is above 2.0: %v: %s", err, output)
	}
}

package datadir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/access"
)

// ErrNotRunning means that no process serves the data folder.
var ErrNotRunning = errors.New("not running")

const (
	instanceFile = "instance.json"
	dialTimeout  = 2 * time.Second
)

// Instance says where the parts were last found. It outlives them, so only
// Running says whether they are there now. It holds no secret.
type Instance struct {
	Accounts []string `json:"accounts"`
	// Ports holds the port that each listener last had, by its key in the configuration.
	Ports map[string]int `json:"ports"`
	// Metrics says which of those serves each service's metrics.
	Metrics map[Part]string `json:"metrics"`

	NATS         access.NATS `json:"nats"`
	EmbeddedNATS bool        `json:"embedded_nats"`

	Analyst            access.ClickHouse `json:"analyst"`
	EmbeddedClickHouse bool              `json:"embedded_clickhouse"`
	// AnalyticsOff says why there is no ClickHouse, and how to get one.
	AnalyticsOff string `json:"analytics_off,omitempty"`

	// OwnSim is the URL of the simulator that keeps its record in this folder.
	OwnSim string `json:"own_sim,omitempty"`
	// RemoteSim is the one that --sim-url named in its place.
	RemoteSim string `json:"remote_sim,omitempty"`
}

// Address is the host and port that the named listener last had, or "".
func (i Instance) Address(listener string) string {
	if i.Ports[listener] == 0 {
		return ""
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(i.Ports[listener]))
}

// URL is the root of the named HTTP listener, or "".
func (i Instance) URL(listener string) string {
	if i.Ports[listener] == 0 {
		return ""
	}
	return "http://" + i.Address(listener)
}

// SimURL is the simulator that the instance uses, or "".
func (i Instance) SimURL() string { return cmp.Or(i.RemoteSim, i.OwnSim) }

// Instance reads the instance file. A folder that nothing has run in has an empty one.
func (d Dir) Instance() (Instance, error) {
	instance := Instance{Ports: map[string]int{}, Metrics: map[Part]string{}}
	data, err := os.ReadFile(d.Path(instanceFile))
	if errors.Is(err, fs.ErrNotExist) {
		return instance, nil
	}
	if err != nil {
		return instance, fmt.Errorf("read the data folder: %w", err)
	}
	if err := json.Unmarshal(data, &instance); err != nil || instance.Ports == nil || instance.Metrics == nil {
		return Instance{}, fmt.Errorf("%s is damaged: it holds only addresses, so delete it and start Truefill again", d.Path(instanceFile))
	}
	return instance, nil
}

// Update changes the instance file. Processes take turns, and readers never see half a file.
func (d Dir) Update(change func(*Instance)) error {
	if _, err := d.Make("locks"); err != nil {
		return err
	}
	lock := flock.New(d.Path("locks", "instance"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	instance, err := d.Instance()
	if err != nil {
		return err
	}
	change(&instance)
	data, err := json.MarshalIndent(instance, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(d.Path(instanceFile), append(data, '\n'), os.Rename)
}

// NotRunning is the error for a folder that no process serves. It matches ErrNotRunning.
func (d Dir) NotRunning() error {
	if d.Running(Services()...) {
		return fmt.Errorf("NATS is %w in %s: `truefill up` may still be starting it, or else run `truefill serve nats`", ErrNotRunning, d)
	}
	return fmt.Errorf("Truefill is %w in %s: start it with `truefill up`, or name its folder with --data", ErrNotRunning, d) //nolint:staticcheck // A name.
}

// NATSLogin returns what a client needs to reach the instance's NATS. A connection
// made with these options follows the embedded server to a new port, and offers
// its password to nobody who took the old one.
func (d Dir) NATSLogin() (url string, options []nats.Option, err error) {
	instance, err := d.Instance()
	if err != nil {
		return "", nil, err
	}
	if instance.NATS.URL == "" || (instance.EmbeddedNATS && !d.Running(NATS)) {
		return "", nil, d.NotRunning()
	}
	options, err = instance.NATS.Options()
	if instance.EmbeddedNATS {
		options = append(options, nats.SetCustomDialer(embeddedDialer{d}))
	}
	return instance.NATS.URL, options, err
}

type embeddedDialer struct{ dir Dir }

func (e embeddedDialer) Dial(network, _ string) (net.Conn, error) {
	if !e.dir.Running(NATS) {
		return nil, e.dir.NotRunning()
	}
	instance, err := e.dir.Instance()
	if err != nil {
		return nil, err
	}
	return net.DialTimeout(network, instance.Address(string(NATS)), dialTimeout)
}

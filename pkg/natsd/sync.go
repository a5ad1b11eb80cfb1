package natsd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrUnsynced marks a server that acknowledges writes before they are on disk.
var ErrUnsynced = errors.New("could lose acknowledged orders in a power cut: " +
	"set `sync_interval: always` in the jetstream block of its configuration, and restart it")

const (
	checkTimeout = 5 * time.Second
	// How long the other servers of a cluster get to answer after the last one did.
	stragglerWait = 500 * time.Millisecond
	maxVarzSize   = 4 << 20
)

// varz is the part of a server's VARZ report that says how it syncs. NATS tells
// an ordinary client nothing about that: only the system account and the
// monitoring port do.
type varz struct {
	ID        string `json:"server_id"`
	Name      string `json:"server_name"`
	JetStream struct {
		Config *struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
		Meta *struct {
			Size int `json:"cluster_size"`
		} `json:"meta"`
	} `json:"jetstream"`
}

// CheckSyncBySystem checks every running server of a cluster, through a
// connection to its system account. serverID is the one that the services use.
func CheckSyncBySystem(system *nats.Conn, serverID string) error {
	replies, err := system.SubscribeSync(system.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = replies.Unsubscribe() }()
	if err := system.PublishRequest("$SYS.REQ.SERVER.PING.VARZ", replies.Subject, nil); err != nil {
		return err
	}
	var servers []varz
	for wait := checkTimeout; ; wait = stragglerWait {
		message, err := replies.NextMsg(wait)
		if err != nil {
			if len(servers) == 0 {
				return fmt.Errorf("no server reported its settings, so the login may not be of the system account: %w", err)
			}
			return judge(servers, serverID)
		}
		var reply struct{ Data varz }
		if err := json.Unmarshal(message.Data, &reply); err != nil {
			return fmt.Errorf("read a server's settings: %w", err)
		}
		servers = append(servers, reply.Data)
	}
}

// CheckSyncByMonitor checks a single server, the one with serverID, through its monitoring port.
func CheckSyncByMonitor(ctx context.Context, monitorURL, serverID string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	address := strings.TrimSuffix(strings.TrimRight(monitorURL, "/"), "/varz") + "/varz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var report varz
	if err := json.NewDecoder(io.LimitReader(response.Body, maxVarzSize)).Decode(&report); err != nil {
		return fmt.Errorf("%s answered %s, and not with a NATS server's settings", address, response.Status)
	}
	if err := judge([]varz{report}, serverID); err != nil {
		return err
	}
	if meta := report.JetStream.Meta; meta != nil && meta.Size > 1 {
		return fmt.Errorf("%s speaks for one of %d servers: a cluster is checked through its system account", address, meta.Size)
	}
	return nil
}

func judge(servers []varz, serverID string) error {
	var seen, stores bool
	for _, s := range servers {
		config := s.JetStream.Config
		if config != nil && !config.SyncAlways {
			return fmt.Errorf("the NATS server %q %w", s.Name, ErrUnsynced)
		}
		seen, stores = seen || s.ID == serverID, stores || config != nil
	}
	switch {
	case !seen:
		return errors.New("the settings are those of another server than the one that Truefill is connected to")
	case !stores:
		return errors.New("the NATS server runs without JetStream")
	}
	return nil
}

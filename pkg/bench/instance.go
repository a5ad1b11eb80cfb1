package bench

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/config"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/retry"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/stack"
)

const startPatience = time.Minute

// instance is a child `truefill up`, and this process's connections to it.
type instance struct {
	client *truefill.Client
	conn   *bus.Conn
	sim    *sim.Client
	// analyst is a DSN, or "" without ClickHouse.
	analyst string
	stop    func()
}

// start returns once the instance is safe. The context that it returns ends if the instance does.
func start(ctx context.Context, options Options) (context.Context, *instance, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(options.Dir, "bench-")
	if err != nil {
		return nil, nil, err
	}
	child := exec.Command(options.Binary, "up", "--data", dir, "--ports", "auto")
	child.Env = append(os.Environ(), config.Env+"=", stack.StopWithStdinEnv+"=1")
	child.Stderr = options.Log
	leash, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, nil, fmt.Errorf("start the instance: %w", err)
	}
	ctx, ended := context.WithCancelCause(ctx)
	exited := make(chan struct{})
	go func() {
		_ = child.Wait()
		ended(fmt.Errorf("the instance stopped: %s", child.ProcessState))
		close(exited)
	}()

	in := &instance{}
	in.stop = func() {
		if in.client != nil {
			in.client.Close()
		}
		if in.conn != nil {
			in.conn.Close()
		}
		_ = leash.Close()
		defer time.AfterFunc(30*time.Second, func() { _ = child.Process.Kill() }).Stop()
		<-exited
		if err := os.RemoveAll(dir); err != nil {
			fmt.Fprintln(options.Log, err)
		}
	}
	if err := in.connect(ctx, dir); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		in.stop()
		return nil, nil, err
	}
	return ctx, in, nil
}

func (in *instance) connect(ctx context.Context, path string) error {
	dir, err := datadir.Find(path)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		if in.client == nil {
			in.client, err = truefill.Open(ctx, path, truefill.Options{})
		}
		if in.client != nil {
			status := in.client.Status(ctx)
			if status.Safe() {
				break
			}
			err = fmt.Errorf("the instance did not become safe: %s", strings.Join(status.Reasons, "; "))
		}
		if !retry.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
	url, login, err := dir.NATSLogin()
	if err != nil {
		return err
	}
	if in.conn, err = bus.Connect(url, "bench", slog.New(slog.DiscardHandler), login...); err != nil {
		return err
	}
	if in.sim, err = stack.SimClient(dir, ""); err != nil {
		return err
	}
	found, err := dir.Instance()
	if err != nil {
		return err
	}
	in.analyst, err = found.Analyst.DSN()
	return err
}

package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/retry"
)

const (
	leaseTTL     = 2 * time.Second
	leaseRenewal = leaseTTL / 5
)

// ErrLeaseLost is the cause with which a lease's context ends.
var ErrLeaseLost = errors.New("lost the lease")

// WithLease waits for the named lease and runs work while holding it. A lease
// picks one worker, but cannot stop one that was paused: work needs its own fence.
func (c *Conn) WithLease(ctx context.Context, name, holder string, work func(context.Context) error) error {
	leases, err := c.bucket(ctx, jetstream.KeyValueConfig{Bucket: "LEASES", TTL: leaseTTL, Storage: jetstream.MemoryStorage})
	if err != nil {
		return err
	}
	revision, err := acquire(ctx, leases, name, holder)
	if err != nil {
		return err
	}

	held, stop := context.WithCancelCause(ctx)
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		for retry.Sleep(held, leaseRenewal) {
			renewing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTTL)
			next, err := leases.Update(renewing, name, []byte(holder), revision)
			if err != nil { // It may only have lapsed in a stall, with nobody else wanting it.
				next, err = leases.Create(renewing, name, []byte(holder))
			}
			cancel()
			if err != nil {
				stop(fmt.Errorf("%w %s: %w", ErrLeaseLost, name, err))
				return
			}
			revision = next
		}
	}()
	err = work(held)
	stop(nil)
	<-renewed

	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
	defer cancel()
	_ = leases.Delete(releasing, name, jetstream.LastRevision(revision)) // If this fails, it lapses.
	return err
}

func acquire(ctx context.Context, leases jetstream.KeyValue, name, holder string) (uint64, error) {
	for {
		asking, cancel := context.WithTimeout(ctx, requestTimeout)
		revision, err := leases.Create(asking, name, []byte(holder))
		cancel()
		if !errors.Is(err, jetstream.ErrKeyExists) {
			return revision, err
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return 0, context.Cause(ctx)
		}
	}
}

func (c *Conn) bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket, err := c.JS.KeyValue(ctx, config.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = replicated(c, func(replicas int) (jetstream.KeyValue, error) {
			config.Replicas = replicas
			return c.JS.CreateKeyValue(ctx, config)
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", config.Bucket, err)
	}
	return bucket, nil
}

package bench

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truefill/truefill/pkg/pb"
)

// flood has each worker place a batch, wait until all of it is filled, and place the next.
func (in *Instance) flood(ctx context.Context, job Job) (int, error) {
	size := min(max(1, job.Batch), job.InFlight)
	workers, ctx := errgroup.WithContext(ctx)
	fill := func(ctx context.Context, _ int) error {
		_, err := in.market(ctx)
		return err
	}
	if size > 1 {
		watching, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		f := &follower{Instance: in, unfilled: map[string]*batch{}}
		ready := make(chan struct{})
		go func() { stop(f.follow(watching, sync.OnceFunc(func() { close(ready) }))) }()
		<-ready
		ctx, fill = watching, f.fill
	}

	var taken atomic.Int64
	before, started := in.Filled.Load(), time.Now()
	take := func() int {
		earlier := int(taken.Add(int64(size))) - size
		switch {
		case earlier > 0 && job.Seconds > 0 && time.Since(started).Seconds() >= job.Seconds:
			return 0
		case job.Orders > 0:
			return min(size, job.Orders-earlier)
		}
		return size
	}
	for range job.InFlight / size {
		workers.Go(func() error {
			// With a context of its own, a worker's calls contend for no other's lock.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for n := take(); n > 0; n = take() {
				if err := fill(ctx, n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	return int(in.Filled.Load() - before), err
}

// follower learns from the feed which orders of each batch are filled.
type follower struct {
	*Instance
	mu       sync.Mutex
	unfilled map[string]*batch // By key.
}

type batch struct {
	left   int
	filled chan struct{}
}

func (f *follower) follow(ctx context.Context, ready func()) error {
	defer ready()
	for news, err := range f.Client.Watch(ctx, &pb.FeedRequest{}) {
		if err == nil {
			err = f.take(news.Updates)
		}
		if err != nil {
			return err
		}
		ready()
	}
	return errors.New("the feed ended")
}

func (f *follower) take(updates []*pb.Update) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, update := range updates {
		order := update.GetOrder()
		b := f.unfilled[order.GetKey()]
		if b == nil || !order.Done() {
			continue
		}
		if err := expect(order, pb.Status_FILLED); err != nil {
			return err
		}
		delete(f.unfilled, order.GetKey())
		f.Filled.Add(1)
		if b.left--; b.left == 0 {
			close(b.filled)
		}
	}
	return nil
}

func (f *follower) fill(ctx context.Context, orders int) error {
	request, b := &pb.PlaceBatchRequest{}, &batch{left: orders, filled: make(chan struct{})}
	f.mu.Lock()
	for range orders {
		intent := f.intent()
		request.Intents, f.unfilled[intent.GetKey()] = append(request.Intents, intent), b
	}
	f.mu.Unlock()
	err := persist(ctx, func() error { return RefusalIn(f.Client.PlaceBatch(ctx, request)) })
	if err == nil {
		select {
		case <-b.filled:
		case <-ctx.Done():
		}
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

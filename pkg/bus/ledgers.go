package bus

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// LedgerStreamPrefix and an account's name make the name of its ledger's stream.
const LedgerStreamPrefix = "LEDGER_"

// LedgerConfig describes a new incarnation of an account's ledger, whose order IDs start with prefix.
func LedgerConfig(account, prefix string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:       LedgerStreamPrefix + account,
		Subjects:   []string{"ledger." + account + ".*"},
		Storage:    jetstream.FileStorage,
		Discard:    jetstream.DiscardNew,
		DenyDelete: true,
		DenyPurge:  true,
		Metadata:   map[string]string{prefixKey: prefix, incarnationKey: rand.Text()},
	}
}

// Identity returns what a stream's configuration says of Stream.Incarnation and Stream.Prefix.
func Identity(config jetstream.StreamConfig) (incarnation, prefix string) {
	return config.Metadata[incarnationKey], config.Metadata[prefixKey]
}

// Existing opens a stream and never creates it. A missing one matches jetstream.ErrStreamNotFound.
func (c *Conn) Existing(ctx context.Context, name string) (Stream, error) {
	breaks := c.Breaks()
	stream, err := c.JS.Stream(ctx, name)
	if err != nil {
		return Stream{}, fmt.Errorf("open stream %s: %w", name, err)
	}
	return describe(stream, breaks), nil
}

package bus

import (
	"crypto/rand"

	"github.com/nats-io/nats.go/jetstream"
)

// LedgerStreamPrefix and an account's name make the name of its ledger's stream.
const LedgerStreamPrefix = "LEDGER_"

// LedgerConfig describes a new incarnation of an account's ledger, whose order IDs start with prefix.
func LedgerConfig(account, prefix string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:       LedgerStreamPrefix + account,
		Subjects:   ledgerSubjects(account),
		Storage:    jetstream.FileStorage,
		Discard:    jetstream.DiscardNew,
		DenyDelete: true,
		DenyPurge:  true,
		Metadata:   map[string]string{prefixKey: prefix, incarnationKey: rand.Text()},
	}
}

// SetIncarnation makes a stream pass for the one that it is an exact copy of.
func SetIncarnation(config *jetstream.StreamConfig, incarnation string) {
	config.Metadata[incarnationKey] = incarnation
}

// Identity returns what a stream's configuration says of Stream.Incarnation and Stream.Prefix.
func Identity(config jetstream.StreamConfig) (incarnation, prefix string) {
	return config.Metadata[incarnationKey], config.Metadata[prefixKey]
}

func ledgerSubjects(account string) []string { return []string{"ledger." + account + ".*"} }

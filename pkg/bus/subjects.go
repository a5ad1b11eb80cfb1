// Package bus is Truefill's use of NATS: subjects, streams and connections.
package bus

import (
	"fmt"
	"strings"
)

// Any is the reserved subject token: every strategy, or the account as a whole.
const Any = "_"

// BurstFrom orders' news, ready at one moment, is a burst. It shares a message, whose subject has Any in place of an order ID.
const BurstFrom = 8

// Verb is one call of the request/reply API. Bodies are protobuf or JSON, and a reply is in the form of its request.
type Verb string

const (
	// Place sends an Intent to ingest, for an OrderReply.
	Place Verb = "place"
	// PlaceBatch sends a PlaceBatchRequest to ingest, for a BatchReply.
	PlaceBatch Verb = "place-batch"
	// Amend sends an Amendment to ingest, for an OrderReply.
	Amend Verb = "amend"
	// CancelBatch sends a CancelBatchRequest to ingest, for a BatchReply.
	CancelBatch Verb = "cancel-batch"
	// CancelAll sends a CancelAllRequest to ingest, for a StopReply.
	CancelAll Verb = "cancel-all"
	// Halt sends a HaltRequest to ingest, for a StopReply.
	Halt Verb = "halt"
	// Resume sends a ResumeRequest to ingest, for a StopReply.
	Resume Verb = "resume"
	// Heartbeat sends a Heartbeat to ingest, for an OrderReply with no order.
	Heartbeat Verb = "heartbeat"
	// Quote sends an AccountQuery with a symbol to ingest, for a QuoteReply.
	Quote Verb = "quote"
	// Positions sends an AccountQuery to the fsm, for a PositionsReply.
	Positions Verb = "positions"
	// Balances sends an AccountQuery to the fsm, for a BalancesReply.
	Balances Verb = "balances"
	// Instruments sends an AccountQuery to the fsm, for an InstrumentsReply.
	Instruments Verb = "instruments"
	// Feed sends a FeedRequest to the projector, for a FeedPage.
	Feed Verb = "feed"
	// Cancel sends an OrderRef to ingest, for an OrderReply.
	Cancel Verb = "cancel"
	// Resolve sends a Resolution to ingest, for an OrderReply.
	Resolve Verb = "resolve"
	// Get sends an OrderRef to the fsm, for an OrderReply.
	Get Verb = "get"
	// Explain sends an ExplainRequest to the fsm, for an OrderReply.
	Explain Verb = "explain"
	// List sends a ListRequest to the fsm, for a ListReply.
	List Verb = "list"
	// Status sends an AccountQuery to the fsm, for an AccountStatus.
	Status Verb = "status"
	// Ping sends nothing to ingest, for a Pong.
	Ping Verb = "ping"
	// Projection sends nothing to the projector, for a ProjectionStatus.
	Projection Verb = "projection"
)

// Writes are the verbs that may change something. They pass through ingest to the fsm.
var Writes = []Verb{Place, PlaceBatch, Amend, Cancel, CancelBatch, CancelAll, Halt, Resume, Heartbeat, Resolve}

// Queries are the verbs that the fsm answers directly.
var Queries = []Verb{Get, Explain, List, Status, Positions, Balances, Instruments}

// Subject is where the call goes. The subject, not the body, says whose request
// it is, so that permissions can enforce it. An empty strategy means any.
func (v Verb) Subject(account, strategy string) string {
	if strategy == "" {
		strategy = Any
	}
	return "truefill." + string(v) + "." + account + "." + strategy
}

// Caller splits the subject of a call. The strategy is empty for any.
func Caller(subject string) (verb Verb, account, strategy string) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(subject, "truefill."), ".")
	account, strategy, _ = strings.Cut(rest, ".")
	if strategy == Any {
		strategy = ""
	}
	return Verb(name), account, strategy
}

// SafeReply reports whether a caller's reply subject may be answered. NATS does
// not check it against the caller's rights, so it could name one of our streams.
func SafeReply(subject string) bool {
	return strings.HasPrefix(subject, "_INBOX.") && len(subject) <= 256 && !strings.ContainsAny(subject, "*> \t\r\n")
}

// InboxSubject carries an Envelope for one order, or for the account with Any.
func InboxSubject(account, orderID string) string { return "inbox." + account + "." + orderID }

const stopSuffix = ".stop"

// StopSubject is InboxSubject for a cancel, a halt or a heartbeat, which the fsm takes ahead of a queue.
func StopSubject(account, orderID string) string { return InboxSubject(account, orderID) + stopSuffix }

// IsStop reports whether a subject is a StopSubject.
func IsStop(subject string) bool { return strings.HasSuffix(subject, stopSuffix) }

// FeedSubject carries the Updates of one order. With Any in its place they are a burst, or account events.
func FeedSubject(account, strategy, orderID string) string {
	return "orders." + account + "." + strategy + "." + orderID
}

// LedgerSubject carries an account's records. Those that change the stream's
// state have a subject apart, so that ingest can follow just them.
func LedgerSubject(account string, changesStream bool) string {
	if changesStream {
		return "ledger." + account + ".stream"
	}
	return "ledger." + account + ".events"
}

// notInNames is a function and no pattern, as every intent's strategy is checked.
func notInNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// CheckName refuses an account or strategy name that cannot be a subject token.
func CheckName(name string) error {
	if name == "" || len(name) > 64 || name[0] == '-' || name[0] == '_' || strings.ContainsFunc(name, notInNames) {
		return fmt.Errorf("%.80q must be 1 to 64 letters, digits, - or _, and start with a letter or digit", name)
	}
	return nil
}

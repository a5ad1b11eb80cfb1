package api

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
	// Budget sends an AccountQuery to the fsm, for a BudgetReply.
	Budget Verb = "budget"
	// Instruments sends an AccountQuery to the fsm, for an InstrumentsReply.
	Instruments Verb = "instruments"
	// Feed sends a FeedRequest to the projector, for a FeedPage.
	Feed Verb = "feed"
	// Cancel sends an OrderRef to ingest, for an OrderReply.
	Cancel Verb = "cancel"
	// Resolve sends a Resolution to ingest, for an OrderReply.
	Resolve Verb = "resolve"
	// Transfer sends a TransferRequest to ingest, for a TransferReply.
	Transfer Verb = "transfer"
	// Flatten sends a FlattenRequest to ingest, for a FlattenReply.
	Flatten Verb = "flatten"
	// Reconcile sends a ReconcileRequest to ingest, for a ReconcileReply.
	Reconcile Verb = "reconcile"
	// Acknowledge sends an AcknowledgeRequest to ingest, for an AcknowledgeReply. Its subject ends in the credential's name, in place of a strategy.
	Acknowledge Verb = "acknowledge"
	// Import sends an ImportRequest to ingest, for an ImportReply.
	Import Verb = "import"
	// Profit sends an AccountQuery to the fsm, for a ProfitReply.
	Profit Verb = "profit"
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
var Writes = []Verb{Place, PlaceBatch, Amend, Cancel, CancelBatch, CancelAll, Halt, Resume, Heartbeat, Resolve, Transfer, Flatten, Reconcile, Acknowledge, Import}

// Queries are the verbs that the fsm answers directly.
var Queries = []Verb{Get, Explain, List, Status, Positions, Balances, Instruments, Profit, Budget}

// OperatorsOnly are the writes that no strategy may make, not even for itself.
var OperatorsOnly = []Verb{Resume, Resolve, Transfer, Reconcile, Acknowledge, Import}

// Subject is where the call goes. The subject, not the body, says whose request
// it is, so that permissions can enforce it. An empty strategy means any.
func (v Verb) Subject(account, strategy string) string {
	if strategy == "" {
		strategy = Any
	}
	return "truefill." + string(v) + "." + account + "." + strategy
}

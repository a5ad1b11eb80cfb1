package truefill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/pb"
)

// ErrOutcomeUnknown means that a request may or may not have been accepted.
// Repeating it, with the same key, is safe and tells which.
var ErrOutcomeUnknown = errors.New("outcome unknown: repeat the request with the same key")

// CodeOutcomeUnknown stands for ErrOutcomeUnknown in the Error of one item of a batch.
const CodeOutcomeUnknown = "OUTCOME_UNKNOWN"

const (
	tryTimeout = 2 * time.Second
	retryPause = 100 * time.Millisecond
)

// Verb names a call of the API, such as "place".
type Verb = api.Verb

// Request is a message of package pb.
type Request = api.Marshaler

// Reply is an answer that may be a refusal.
type Reply interface {
	Reset()
	pb.Decodable
	GetError() *pb.Refusal
}

// Call makes any call of the API, and fills in reply. The strategy goes in the
// subject, where it confines the call; with none it is the credential's, or any.
// Call sends the same bytes until it has an answer or has run out of patience.
// A reply that is a refusal is returned as the error.
func (c *Client) Call(ctx context.Context, verb Verb, account, strategy string, request Request, reply Reply) error {
	start := &callStart{at: time.Now()}
	if resume, _ := request.(*pb.ResumeRequest); resume != nil && len(resume.GetHalts()) == 0 && !resume.GetDryRun() {
		return c.resumePresent(ctx, start, account, strategy, resume, reply)
	}
	if query, asks := request.(*pb.AccountQuery); asks && verb == api.Profit {
		if profit, fits := reply.(*pb.ProfitReply); fits {
			return c.callProfit(ctx, account, strategy, query.GetSymbol(), profit)
		}
	}
	return c.callSince(ctx, start, verb, account, strategy, withKey(request), reply)
}

// callStart is what all the requests of one call share.
type callStart struct {
	at time.Time
	// sendBy is the default send-by time, once a request has needed one.
	sendBy *timestamppb.Timestamp
}

// callSince counts a call's patience, and its default send-by time, from its start.
func (c *Client) callSince(ctx context.Context, start *callStart, verb api.Verb, account, strategy string, request api.Marshaler, reply Reply) error {
	if stopsFlattens(request) { // That is an operator's right, which only the subject without a strategy shows. The body still names it.
		strategy = ""
	}
	account, strategy, err := c.scope(account, strategy)
	if err != nil {
		return err
	}
	if verb == api.Acknowledge {
		if strategy != "" {
			return pb.Refuse(pb.CodeForbidden, "only an operator, naming no strategy, may acknowledge")
		}
		strategy = c.credential
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	subject, deadline := verb.Subject(account, strategy), start.at.Add(c.patience)
	writes := slices.Contains(api.Writes, verb) && !isDryRun(request)
	made := madeAt(ctx, start.at)
	var data []byte
	mayHaveLanded := false
	for {
		var err error
		if data == nil {
			data, err = c.encode(ctx, account, request, start, min(tryTimeout, time.Until(deadline)))
		}
		if err == nil {
			reply.Reset()
			err = c.exchange(ctx, &nats.Msg{Subject: subject, Header: withAge(traceHeader(ctx), made), Data: data}, min(tryTimeout, time.Until(deadline)), reply)
			mayHaveLanded = mayHaveLanded || (writes && err != nil && !neverLeft(err))
		}
		refusal := reply.GetError()
		if err != nil {
			refusal = c.failure(verb, account, len(data), err)
		}
		switch {
		case refusal == nil:
			batch, _ := reply.(*pb.BatchReply)
			if slices.ContainsFunc(batch.GetReplies(), func(item *pb.OrderReply) bool { return item.GetError().GetCode() == pb.CodeSendByPassed }) {
				c.clocks[account].forget()
			}
			if mayHaveLanded {
				doubtItems(batch)
			}
			return nil
		case mayHaveLanded && (err != nil || inconclusive(refusal)):
		case !passing(refusal):
			if refusal.GetCode() == pb.CodeSendByPassed {
				c.clocks[account].forget() // It may have been set since it was read.
			}
			return refusal
		}
		if c.pause(ctx, start.at, refusal) {
			continue
		}
		if mayHaveLanded {
			// The refusal is not wrapped, so that errors.As cannot mistake this for one.
			return fmt.Errorf("%w (%s)", ErrOutcomeUnknown, refusal.GetMessage())
		}
		return refusal
	}
}

func isDryRun(request api.Marshaler) bool {
	trial, ok := request.(interface{ GetDryRun() bool })
	return ok && trial.GetDryRun()
}

// inconclusive reports whether a refusal says nothing of an earlier try that went unanswered.
func inconclusive(refusal *pb.Refusal) bool {
	return refusal.GetEarlierAttemptMayBeLive() || refusal.GetRetryable()
}

// doubtItems keeps a batch from calling an item refused that an unanswered try may yet place.
func doubtItems(batch *pb.BatchReply) {
	for _, item := range batch.GetReplies() {
		if inconclusive(item.GetError()) {
			item.Error = pb.Refuse(CodeOutcomeUnknown, "%v (%s)", ErrOutcomeUnknown, item.GetError().GetMessage()).ForNow()
			item.Error.EarlierAttemptMayBeLive = true
		}
	}
}

// passing reports whether a refusal is one that a start-up gives, and that a moment's wait should overcome.
func passing(refusal *pb.Refusal) bool {
	code := refusal.GetCode()
	return code == pb.CodeUnavailable || (refusal.GetRetryable() && (code == pb.CodeRecovering || code == pb.CodeNoQuote))
}

// pause waits before another try, and reports whether there is patience for one.
func (c *Client) pause(ctx context.Context, began time.Time, refusal *pb.Refusal) bool {
	pause := retryPause
	if refusal.GetCode() != pb.CodeUnavailable { // Each such refusal is a row in the ledger.
		pause = max(pause, time.Since(began)/2)
	}
	return time.Since(began)+pause+retryPause < c.patience && !c.nats.IsClosed() && retry.Sleep(ctx, pause)
}

// call is Call for a new reply, which is nil beside an error.
func call[T any, R interface {
	*T
	Reply
}](ctx context.Context, c *Client, verb api.Verb, account, strategy string, request api.Marshaler) (R, error) {
	reply := R(new(T))
	if err := c.Call(ctx, verb, account, strategy, request, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// ask makes one try.
func (c *Client) ask(ctx context.Context, subject string, data []byte, timeout time.Duration, answer pb.Decodable) error {
	return c.exchange(ctx, &nats.Msg{Subject: subject, Header: traceHeader(ctx), Data: data}, timeout, answer)
}

func (c *Client) exchange(ctx context.Context, request *nats.Msg, timeout time.Duration, answer pb.Decodable) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	try := c.rights.begin(request.Subject, cancel)
	message, err := c.nats.RequestMsgWithContext(ctx, request)
	if err = c.rights.end(try, err); err != nil {
		return err
	}
	return answer.UnmarshalVT(message.Data)
}

// neverLeft reports whether err proves that no service got the request.
func neverLeft(err error) bool {
	return slices.ContainsFunc([]error{
		nats.ErrNoResponders, nats.ErrReconnectBufExceeded, nats.ErrMaxPayload, nats.ErrPermissionViolation, nats.ErrAuthorization,
	}, func(proof error) bool { return errors.Is(err, proof) })
}

// failure is the refusal for a try that got no answer.
func (c *Client) failure(verb api.Verb, account string, size int, err error) *pb.Refusal {
	refusal := pb.Refuse(pb.CodeUnavailable, "account %s: %s", account, unanswered(verb, err)).ForNow()
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return pb.Refuse(pb.CodeTooLarge, "the request has %d bytes, and NATS takes %d", size, c.nats.MaxPayload())
	case errors.Is(err, nats.ErrPermissionViolation), errors.Is(err, nats.ErrAuthorization):
		refusal.Code, refusal.Retryable = pb.CodeForbidden, false
	}
	refusal.EarlierAttemptMayBeLive = verb == api.Place || verb == api.PlaceBatch || verb == api.Amend
	return refusal
}

// unanswered says, for people, why a try got no answer.
func unanswered(verb api.Verb, err error) string {
	service := "ingest"
	switch {
	case verb == api.Projection || verb == api.Feed:
		service = "the projector"
	case slices.Contains(api.Queries, verb):
		service = "the fsm"
	case slices.Contains(api.Writes, verb) && !errors.Is(err, nats.ErrNoResponders):
		service = "ingest or the fsm"
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return service + " is not running"
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Sprintf("this credential may not call %s", verb)
	case errors.Is(err, nats.ErrAuthorization):
		return "NATS no longer accepts this credential"
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return "the connection to NATS is down"
	case errors.Is(err, context.DeadlineExceeded):
		return service + " did not answer in time"
	}
	return fmt.Sprintf("%s did not answer: %v", service, err)
}

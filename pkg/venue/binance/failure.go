package binance

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Binance's error codes.
const (
	codeTooMuchWeight = -1003
	codeTooManyOrders = -1015
	codeTimestamp     = -1021
	codeBadSymbol     = -1121
	codeOrderRejected = -2010
	codeNotCanceled   = -2011
	codeNoSuchOrder   = -2013
	codeArchived      = -2026
	codeNotAmended    = -2038
	codeIDsDisagree   = -2039
)

const (
	shortestBan = 2 * time.Minute
	longestBan  = 72 * time.Hour
	orderWindow = 10 * time.Second
	// skewWait leaves time to measure the clock before the next attempt is signed.
	skewWait        = 250 * time.Millisecond
	unavailableWait = time.Second
)

// failure is a reply other than success.
type failure struct {
	status int
	// code is 0, and message empty, for a body that is not Binance's own. Such
	// a body is never quoted, since an edge server may echo the signed URL.
	code    int64
	message string
	// The venue gives either a wait, or a time by its own clock.
	wait                time.Duration
	retryAt, serverTime time.Time
}

func (f *failure) scan(s *scanner) {
	for open := s.open('{'); open && s.more(); {
		switch string(s.name()) {
		case "code":
			f.code, _ = s.value().integer()
		case "msg":
			f.message = s.value().text(venue.MaxMessage)
		case "data":
			for open := s.open('{'); open && s.more(); {
				switch name, v := s.name(), s.value(); string(name) {
				case "retryAfter":
					f.retryAt = v.time()
				case "serverTime":
					f.serverTime = v.time()
				}
			}
		default:
			s.value()
		}
	}
}

func httpFailure(status int, header http.Header, body []byte) failure {
	var f failure
	var s scanner
	s.reset(body)
	if f.scan(&s); s.finish() != nil || f.code == 0 {
		f = failure{}
	}
	f.status = status
	if seconds := headerFigure(header, "Retry-After"); seconds >= 0 {
		f.wait = time.Duration(min(max(seconds, 1), int(longestBan/time.Second))) * time.Second
	}
	return f
}

func (f *failure) limited() bool {
	return f.status == http.StatusTooManyRequests || f.status == http.StatusTeapot
}

// refused reports a status with which Binance turns a request down. With any other, its code proves nothing.
func (f *failure) refused() bool {
	return f.status >= 400 && f.status < 500 && f.status != http.StatusRequestTimeout
}

// classify says what the failure proves about its own request. Whatever is not listed proves nothing.
func (f *failure) classify(action pb.Action) (outcome venue.Outcome, code string, retryable bool) {
	switch c := f.code; {
	case !f.refused():
	case f.limited():
		if c == 0 || c == codeTooMuchWeight || c == codeTooManyOrders {
			return venue.Failed, pb.CodeRateLimited, true
		}
	case c == codeTimestamp:
		return venue.Failed, pb.CodeClockSkew, true
	case c == -1002, c == -1022, c == -2014, c == -2015:
		return venue.Failed, pb.CodeVenueCredentials, false
	case c == 0 && f.status == http.StatusForbidden:
		return venue.Failed, pb.CodeVenueUnavailable, true
	case c == codeNotCanceled && action == pb.Cancel:
		return venue.Failed, pb.CodeNotOpen, true
	case action == pb.Resize && (c == codeNotAmended || c == codeNotCanceled || c == codeNoSuchOrder || c == codeIDsDisagree):
		return venue.Failed, f.whyNotResized(), false
	case f.duplicate():
	case c == codeOrderRejected, c == -1010, c == -1013, c == -1014, c == -1020, c <= -1100 && c >= -1199:
		return venue.Failed, pb.CodeVenueRejected, false
	}
	return venue.Unknown, pb.CodeVenueUnavailable, false
}

// duplicate means that an order with this client id is open. Only the text tells it from a rejection.
func (f *failure) duplicate() bool { return f.says("duplicate order") }

func (f *failure) says(words string) bool { return strings.Contains(strings.ToLower(f.message), words) }

func (f *failure) whyNotResized() string {
	switch {
	case f.says("would change no state"):
		return pb.CodeAlreadySo
	case f.says("unknown order"), f.code == codeNoSuchOrder:
		return pb.CodeNotOpen
	}
	return pb.CodeVenueRejected
}

func (f *failure) refusal(action pb.Action) (venue.Outcome, *pb.Refusal) {
	outcome, code, retryable := f.classify(action)
	r := &pb.Refusal{Code: code, By: pb.ByVenue, Retryable: retryable, VenueMessage: f.message}
	if f.code == 0 {
		r.Message = fmt.Sprintf("Binance answered with HTTP status %d", f.status)
	} else {
		r.VenueCode = strconv.FormatInt(f.code, 10)
		r.Message = fmt.Sprintf("Binance answered %d: %s", f.code, f.message)
	}
	return outcome, r
}

// heed does what a failure asks of all later calls, and returns when to try again, if it says.
func (c *Client) heed(f *failure) time.Time {
	now := time.Now()
	switch {
	case f.status == http.StatusTooManyRequests && f.code == codeTooManyOrders:
		venueNow := c.Now()
		until := now.Add(c.wait(f, venueNow.Truncate(orderWindow).Add(orderWindow).Sub(venueNow)))
		c.outbox.HoldPlaces(until)
		return until
	case f.limited():
		otherwise := shortestBan
		if f.status == http.StatusTooManyRequests {
			otherwise = c.budget.WindowEnd().Sub(now)
		}
		until := now.Add(c.wait(f, otherwise))
		if c.budget.PausedUntil().IsZero() {
			c.log.Warn("Binance has rate-limited this address", "status", f.status, "until", until)
		}
		c.budget.Pause(until)
		return until
	case f.code == codeTimestamp:
		signal(c.skewed)
		return now.Add(skewWait)
	case f.status == http.StatusForbidden && f.code == 0:
		return now.Add(unavailableWait)
	}
	return time.Time{}
}

func (c *Client) wait(f *failure, otherwise time.Duration) time.Duration {
	switch {
	case f.wait > 0:
		return f.wait
	case f.retryAt.IsZero():
		return otherwise
	}
	from := f.serverTime
	if from.IsZero() {
		from = c.Now()
	}
	// The floor covers the rounding of both times.
	return min(max(f.retryAt.Sub(from), 0)+10*time.Millisecond, longestBan)
}

// refuse heeds a failed request, and answers it.
func (c *Client) refuse(r *venue.Request, f *failure) venue.Answer {
	outcome, refusal := f.refusal(r.Action)
	return venue.Answer{Request: r, Outcome: outcome, Refusal: refusal, RetryAt: c.heed(f)}
}

// failed heeds the failure of any other call, and makes it an error.
func (c *Client) failed(f *failure) error {
	until := c.heed(f)
	_, refusal := f.refusal(pb.Place)
	switch {
	case f.limited():
		return &venue.BudgetError{Until: until, Paused: true}
	case f.refused() && f.code == codeBadSymbol:
		return venue.ErrUnknownSymbol
	case f.refused() && (f.code == codeNoSuchOrder || f.code == codeArchived):
		return venue.ErrNotFound
	}
	return refusal
}

func isSkew(err error) bool {
	var refusal *pb.Refusal
	return errors.As(err, &refusal) && refusal.GetCode() == pb.CodeClockSkew
}

func unknown(r *venue.Request, format string, args ...any) venue.Answer {
	refusal := pb.Refuse(pb.CodeVenueUnavailable, "%s", venue.Text(fmt.Sprintf(format, args...), venue.MaxMessage))
	return venue.Answer{Request: r, Outcome: venue.Unknown, Refusal: refusal}
}

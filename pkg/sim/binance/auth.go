package binance

import (
	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

func verify(key *dialect.Verifier, payload []byte, signature string) bool {
	if key.Public != nil {
		return key.VerifyEd25519(payload, signature)
	}
	return key.VerifyHex(payload, signature)
}

// authenticate checks a signature. It needs no lock.
func (s *Server) authenticate(r *request, name string, payload []byte) {
	key := s.keys[name]
	switch {
	case name == "":
		r.fail(errKeyFormat)
	case key == nil:
		r.fail(errKeyRefused)
	case r.values[pSignature] == "":
		r.fail(missing(pSignature))
	case !verify(key, payload, r.values[pSignature]):
		r.fail(errSignature)
	default:
		r.key = key
	}
}

const (
	second            = dialect.Second
	defaultRecvWindow = 5 * second
	maxRecvWindow     = 60 * second
)

// authorize makes the checks of a signed call. It runs with the engine in hand,
// so any time that the request spent queueing counts towards its age.
func (r *request) authorize(now exchange.Time) {
	trades := r.method.call.Trades() || r.method.name == "order.test"
	if r.key == nil {
		r.fail(errUnauthorized)
	} else if r.key.ReadOnly && trades {
		r.fail(errKeyRefused)
	}
	if r.method.access == loggedOn {
		return
	}
	r.require(pTimestamp)
	sent, _ := r.moment(pTimestamp)
	window := defaultRecvWindow
	if r.has(pRecvWindow) {
		window = exchange.Time(r.amount(pRecvWindow) / (exchange.Unit / 1000))
	}
	switch {
	case window > maxRecvWindow:
		r.fail(bad(-1131, "recvWindow must be less than 60000."))
	case sent >= now+second:
		r.fail(errTooNew)
	case now-sent > window:
		r.fail(errTooOld)
	}
}

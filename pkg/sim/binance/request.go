package binance

import (
	"math/bits"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// request is one call, from either transport.
type request struct {
	params
	method   *method
	received exchange.Time
	unit     timeUnit
	key      *apiKey
	market   *exchange.Market // Named by the symbol parameter, if it is listed.
	charged  bool             // It keeps its weight, although it traded and succeeded.

	socket *socket // Nil over REST.
	id     string  // The WebSocket request's id, as JSON.
	// respond delivers the answer, under the server's lock. It must not keep result.
	respond func(r *request, result out)
}

func (r *request) trades() bool {
	return r.method.call == exchange.PlaceCall || r.method.call == exchange.CancelCall
}

// serve decides a request's fate, and reports whether an answer has been or will be given. It needs the lock.
func (s *Server) serve(r *request) (answered bool) {
	s.stats.Requests++
	if r.trades() {
		s.stats.TradeCalls++
	}
	if m := s.markets[r.values[pSymbol]]; m != nil && s.x.Listed(m) {
		r.market = m
	}
	fault := s.x.Gate(r.method.call, r.market)
	if fault.Silent() && !fault.Executes() {
		return false
	}
	if refusal := s.limit(r, fault); refusal != nil {
		r.failed = refusal
		s.answer(r, nil)
		return true
	}
	s.check(r)
	if fault == exchange.HoldCancels && r.failed == nil {
		// The cancel is inside the engine, where its age is no longer checked.
		held := *r
		return s.x.Hold(func() { s.answer(&held, s.execute(&held)) })
	}
	var result out
	if fault.Executes() && r.failed == nil {
		result = s.execute(r)
	}
	if fault.Silent() {
		return false
	}
	if f := faultAnswers[fault]; f != nil {
		r.failed = f
	}
	s.answer(r, result)
	return true
}

// check makes the checks that all methods share.
func (s *Server) check(r *request) {
	reads := r.method.reads
	if r.socket != nil {
		reads |= setOf(pReturnRateLimits)
	}
	if r.method.access != public {
		reads |= signing
		r.authorize(s.x.Now())
	}
	if r.sent&^reads != 0 {
		r.fail(bad(-1104, "Not all sent parameters were read; read '%d' parameter(s) but was sent '%d'.", bits.OnesCount64(uint64(r.sent&reads)), r.count))
	}
	if r.has(pSymbol) && r.market == nil {
		r.require(pSymbol)
		r.fail(errSymbol)
	}
}

func (s *Server) execute(r *request) out {
	s.result = r.method.run(s, r, s.result[:0])
	if r.failed == nil && r.trades() && !r.charged {
		s.stats.Weight -= r.weight()
		s.limits.weight.refund(r.weight())
	}
	return s.result
}

func (s *Server) answer(r *request, result out) {
	s.config.Commit()
	if r.failed != nil {
		s.stats.count(r.failed.status)
	}
	r.respond(r, result)
}

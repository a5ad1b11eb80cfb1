package valuation

import (
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// leaveOutHandovers has each count from its mark and not from its price. The gap is like the unrealised profit that a day opens with.
func (s *Sheet) leaveOutHandovers(today *Profits, currency string) {
	rates := s.ratesTo(currency)
	for _, h := range s.Handovers {
		if !h.Day.Equal(s.Day.Start) || !s.Covers(h.Strategy, h.Symbol) {
			continue
		}
		correction := Profit{Unrealized: Amount{Known: h.Gain.Neg()}}
		if !h.UnmarkedQty.IsZero() {
			mark, _ := s.Mark(h.Symbol)
			if !mark.Given { // The position that it has made says so, if there still is one.
				continue
			}
			correction.Unrealized.Known = correction.Unrealized.Known.Sub(h.UnmarkedQty.Mul(mark.D).Trunc(dec.MaxPlaces))
		}
		if correction.isZero() {
			continue
		}
		correction.sumNet()
		_, quote := model.Assets(h.Symbol)
		rates.convert(&correction, quote)
		entryOf(today.Strategies, h.Strategy).add(&correction)
		today.Account.add(&correction)
	}
}

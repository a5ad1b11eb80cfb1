package binance

import "github.com/truefill/truefill/pkg/sim/exchange"

const defaultPage, maxPage = 500, 1000

func (s *Server) orderRow(r *request, b out, o *exchange.Order, f flaws) out {
	return b.orderHead(o, s.x.ShownClientID(*o)).orderBody(o, f).
		amount(`,"stopPrice":`, o.TriggerPrice).time(`,"icebergQty":"0.00000000","time":`, o.Created, r.unit).
		time(`,"updateTime":`, o.Updated, r.unit).bool(`,"isWorking":`, !o.Held()).workingTime(`,"workingTime":`, o, r.unit).raw("}")
}

// openList starts an array. The row of bad-rows goes first, where it does most harm, but never overfills a page.
func (s *Server) openList(r *request, b out, hasRoom bool) out {
	if hasRoom && s.x.Strikes(exchange.BadRows, r.market) {
		return b.raw(`[{"symbol":7,"id":"n/a","orderId":"n/a","price":{},"qty":"n/a","origQty":"n/a","status":[]}`)
	}
	return b.raw("[")
}

func (s *Server) orderRows(r *request, b out, orders []exchange.Order) out {
	for i := range orders {
		b = s.orderRow(r, b.next(), &orders[i], s.Flaws(orders[i].Market))
	}
	return b
}

func (s *Server) orderStatus(r *request, b out) out {
	o := s.findOrder(r, pOrderID, pOrigClientOrderID, s.x.QueryMoment(r.market), errNoSuchOrder)
	if r.failed != nil {
		return b
	}
	return s.orderRow(r, b, &o, flaws{InventedStatus: s.x.Strikes(exchange.UnknownStatus, r.market)})
}

func (s *Server) openOrders(r *request, b out) out {
	b = s.openList(r, b, true)
	for _, m := range s.chosenMarkets(r) {
		b = s.orderRows(r, b, s.x.OpenOrders(m, s.x.QueryMoment(m)))
	}
	return b.raw("]")
}

// page reads the paging parameters. With neither a cursor nor a start, the newest rows are wanted.
func (r *request) page(cursor param) exchange.Page {
	r.require(pSymbol)
	p := exchange.Page{FromID: r.integer(cursor), Limit: defaultPage}
	var endFirst exchange.Time
	p.Start, _ = r.moment(pStartTime)
	endFirst, p.End = r.moment(pEndTime)
	p.Newest = !r.has(pStartTime) && (r.has(pEndTime) || !r.has(cursor))
	if r.has(pLimit) {
		limit := r.integer(pLimit)
		if limit < 1 || limit > maxPage {
			r.fail(bad(-1130, "Data sent for parameter 'limit' is not valid."))
		}
		p.Limit = int(limit)
	}
	if r.has(pStartTime) && r.has(pEndTime) {
		if p.Start > p.End {
			r.fail(bad(-1023, "Start time is greater than end time."))
		} else if endFirst-p.Start > day {
			r.fail(bad(-1127, "More than 24 hours between startTime and endTime."))
		}
	}
	return p
}

func (s *Server) allOrders(r *request, b out) out {
	page := r.page(pOrderID)
	if r.failed != nil {
		return b
	}
	orders := s.x.Orders(r.market, page, s.x.QueryMoment(r.market))
	return s.orderRows(r, s.openList(r, b, len(orders) < page.Limit), orders).raw("]")
}

func (s *Server) myTrades(r *request, b out) out {
	page, orderID := r.page(pFromID), r.integer(pOrderID)
	if (r.has(pStartTime) || r.has(pEndTime)) && (r.has(pOrderID) || r.has(pFromID)) {
		r.fail(errCombination)
	}
	if r.failed != nil {
		return b
	}
	if r.has(pOrderID) && orderID == 0 {
		return b.raw("[]")
	}
	m := r.market
	trades := m.Trades(orderID, page, s.x.QueryMoment(m))
	b = s.openList(r, b, len(trades) < page.Limit)
	for _, t := range trades {
		b = b.next().symbol(`{"symbol":`, m).int(`,"id":`, t.ID).int(`,"orderId":`, t.OrderID).
			amount(`,"orderListId":-1,"price":`, t.Price).quantity(`,"qty":`, t.Qty, s.Flaws(m)).amount(`,"quoteQty":`, t.Quote()).
			amount(`,"commission":`, t.Fee).word(`,"commissionAsset":`, m.FeeAssetOf(&t)).time(`,"time":`, t.At, r.unit).
			bool(`,"isBuyer":`, t.Side == exchange.Buy).bool(`,"isMaker":`, t.Maker).raw(`,"isBestMatch":true}`)
	}
	return b.raw("]")
}

func (s *Server) keyRights(r *request, b out) out {
	return b.bool(`{"ipRestrict":false,"enableReading":true,"enableSpotAndMarginTrading":`, !r.key.ReadOnly).
		bool(`,"enableWithdrawals":`, s.x.Active(exchange.AllowWithdrawals)).raw("}")
}

func (s *Server) account(r *request, b out) out {
	const basisPoints = int64(exchange.FeeRate * 10_000 / exchange.Unit)
	omitZero := r.flag(pOmitZeroBalances)
	balances, updated := s.x.Balances(s.x.QueryMoment(nil))
	b = b.int(`{"makerCommission":`, basisPoints).int(`,"takerCommission":`, basisPoints).
		amount(`,"buyerCommission":0,"sellerCommission":0,"commissionRates":{"maker":`, exchange.FeeRate).
		amount(`,"taker":`, exchange.FeeRate).raw(`,"buyer":"0.00000000","seller":"0.00000000"}`).
		raw(`,"canTrade":true,"canWithdraw":false,"canDeposit":false,"brokered":false,"requireSelfTradePrevention":false,"preventSor":false`).
		time(`,"updateTime":`, updated, r.unit).raw(`,"accountType":"SPOT","balances":[`)
	for _, balance := range balances {
		if !omitZero || !balance.Free.IsZero() || !balance.Locked.IsZero() {
			b = b.next().word(`{"asset":`, balance.Asset).balance(`,"free":`, balance.Free).balance(`,"locked":`, balance.Locked).raw("}")
		}
	}
	return b.raw(`],"permissions":["SPOT"],"uid":1}`)
}

package sim

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

const maxControlRequest = 64 << 10

// Faults lists every fault.
func Faults() []FaultInfo {
	var faults []FaultInfo
	for _, info := range exchange.Catalog() {
		faults = append(faults, FaultInfo{Name: info.Name, Description: info.Description, Parameters: info.Parameters})
	}
	return faults
}

func (s *Server) handler() http.Handler {
	control := http.NewServeMux()
	for route, serve := range map[string]func(*http.Request) (any, error){
		"POST /sim/fill":    orderCommand(s, fill),
		"POST /sim/place":   orderCommand(s, place),
		"POST /sim/cancel":  orderCommand(s, cancel),
		"POST /sim/expire":  orderCommand(s, expire),
		"POST /sim/bust":    orderCommand(s, bust),
		"POST /sim/order":   orderCommand(s, find),
		"POST /sim/price":   command(s, movePrice),
		"POST /sim/fault":   command(s, inject),
		"POST /sim/heal":    s.heal,
		"GET /sim/orders":   s.orders,
		"GET /sim/balances": s.balances,
		"GET /sim/stats":    s.stats,
		"GET /sim/faults":   func(*http.Request) (any, error) { return Faults(), nil },
	} {
		control.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxControlRequest)
			reply, err := serve(r)
			if err == nil {
				writeJSON(w, http.StatusOK, reply)
				return
			}
			code := exchange.Invalid
			if refusal, ok := errors.AsType[*exchange.Refusal](err); ok {
				code = refusal.Code
			}
			writeJSON(w, http.StatusBadRequest, Error{Code: string(code), Message: err.Error()})
		})
	}
	bearer := []byte("Bearer " + s.credentials.ControlToken)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, controlPath):
			s.venue.ServeHTTP(w, r)
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), bearer) == 1:
			control.ServeHTTP(w, r)
		default:
			writeJSON(w, http.StatusUnauthorized, Error{Code: "UNAUTHORIZED", Message: "that is not this simulator's control token"})
		}
	})
}

func writeJSON(w http.ResponseWriter, status int, reply any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // A caller that has gone needs no answer.
}

// command decodes a request and runs it on the exchange.
func command[Request any](s *Server, run func(*exchange.Exchange, Request) (any, error)) func(*http.Request) (any, error) {
	return func(r *http.Request) (reply any, err error) {
		var request Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			return nil, fmt.Errorf("read the request: %w", err)
		}
		s.venue.Do(func(x *exchange.Exchange) { reply, err = run(x, request) })
		return reply, err
	}
}

func orderCommand[Request any](s *Server, run func(*exchange.Exchange, Request) (exchange.Order, error)) func(*http.Request) (any, error) {
	return command(s, func(x *exchange.Exchange, request Request) (any, error) {
		o, err := run(x, request)
		if err != nil {
			return nil, err
		}
		return orderOf(o), nil
	})
}

func (s *Server) heal(*http.Request) (any, error) {
	s.venue.Heal()
	return struct{}{}, nil
}

func (s *Server) orders(r *http.Request) (any, error) {
	from, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("from"), "0"))
	if err != nil {
		return nil, fmt.Errorf("from is the number of orders to skip: %w", err)
	}
	page := []Order{}
	s.venue.Do(func(x *exchange.Exchange) {
		for o := range x.Accepted(from) {
			if page = append(page, orderOf(o)); len(page) == ordersPage {
				break
			}
		}
	})
	return page, nil
}

func (s *Server) balances(*http.Request) (any, error) {
	var held []exchange.Balance
	s.venue.Do(func(x *exchange.Exchange) { held, _ = x.Balances(exchange.Latest) })
	balances := make([]Balance, len(held))
	for i, b := range held {
		balances[i] = Balance{Asset: b.Asset, Free: b.Free.String(), Locked: b.Locked.String()}
	}
	return balances, nil
}

func (s *Server) stats(*http.Request) (any, error) {
	served := s.venue.Stats()
	stats := Stats{
		Requests: served.Requests, TradeCalls: served.TradeCalls, Weight: served.Weight,
		RateLimited: served.RateLimited, Banned: served.Banned, Subscribers: served.Subscribers, Faults: []string{},
	}
	s.venue.Do(func(x *exchange.Exchange) {
		stats.Orders, stats.OpenOrders = x.Count()
		for _, info := range exchange.Catalog() {
			if x.Active(info.Kind) {
				stats.Faults = append(stats.Faults, info.Name)
			}
		}
	})
	return stats, nil
}

// orderOf reads the order's market, so it needs the exchange in hand.
func orderOf(o exchange.Order) Order {
	order := Order{
		ClientOrderID: o.ClientID, VenueOrderID: strconv.FormatInt(o.ID, 10), Symbol: o.Market.Name,
		Side: o.Side.String(), Type: o.Type.String(), Status: o.Status.String(),
		Qty: o.Qty.String(), Price: o.Price.String(), ExecutedQty: o.Executed.String(),
		QuoteQty: o.QuoteQty.String(), Trigger: o.Trigger.String(), TriggerPrice: o.TriggerPrice.String(), Held: o.Held() && o.Status.Open(),
		ReceivedAt: int64(o.Received), CreatedAt: int64(o.Created), UpdatedAt: int64(o.Updated), Trades: []Trade{},
	}
	for _, t := range o.Market.AppendTrades(nil, o.ID, exchange.Latest) {
		order.Trades = append(order.Trades, Trade{
			TradeID: strconv.FormatInt(t.ID, 10), Qty: t.Qty.String(), Price: t.Price.String(),
			Fee: t.Fee.String(), FeeAsset: o.Market.FeeAsset(t.Side), Maker: t.Maker, At: int64(t.At),
		})
	}
	return order
}

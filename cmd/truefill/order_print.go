package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/pb"
)

const verifyingText = "reconnecting, verifying orders"

// showOrder prints an order: with more beside its fields for scripts, or under a headline for people.
func (a *app) showOrder(order *pb.Order, headline string, more document) error {
	if a.json {
		return a.printJSON(extended{order, more})
	}
	if headline != "" {
		a.say("%s", headline)
	}
	rows := [][]string{
		{"Order", order.GetOrderId()},
		{"Key", fmt.Sprintf("%s (strategy %s, account %s)", cmp.Or(order.GetKey(), "none"), order.GetStrategy(), order.GetAccount())},
		{"Terms", terms(order)},
		{"Status", order.GetStatus().String()},
		{"Executed", order.GetExecutedQty()},
		{"Remaining", order.GetRemainingQty()},
		{"Average price", order.GetAvgPrice().GetValue()},
		{"Venue order", order.GetVenueOrderId()},
		{"Verified", ago(order.GetLastVerifiedAt())},
		{"Parent", order.GetParentId()},
	}
	if reason := order.GetEndReason(); reason != nil {
		rows = append(rows, []string{"Ended", refusalText(reason)})
	}
	for _, name := range slices.Sorted(maps.Keys(order.GetTags())) {
		rows = append(rows, []string{"Tag", name + "=" + order.GetTags()[name]})
	}
	for _, m := range marks(order) {
		rows = append(rows, []string{m.name, m.meaning})
	}
	a.table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	a.warnOfStreams(order)
	return nil
}

func (a *app) showOrders(orders []*pb.Order, withAccount bool) {
	rows := [][]string{{"ACCOUNT", "ORDER", "STRATEGY", "KEY", "TERMS", "STATUS", "EXECUTED", "REMAINING", "AVERAGE", "VERIFIED", "NOTES"}}
	for _, order := range orders {
		var notes []string
		for _, m := range marks(order) {
			notes = append(notes, m.name)
		}
		if order.GetInDoubt() {
			notes[0] += ": " + order.GetDoubtReason()
		}
		rows = append(rows, []string{
			order.GetAccount(), order.GetOrderId(), order.GetStrategy(), cmp.Or(order.GetKey(), "-"), terms(order),
			order.GetStatus().String(), order.GetExecutedQty(), order.GetRemainingQty(), cmp.Or(order.GetAvgPrice().GetValue(), "-"),
			ago(order.GetLastVerifiedAt()), strings.Join(notes, "; "),
		})
	}
	if !withAccount {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	a.table(rows)
	a.warnOfStreams(orders...)
}

func terms(order *pb.Order) string {
	text := fmt.Sprintf("%s %s %s", order.GetSide(), order.GetQty(), order.GetSymbol())
	switch {
	case order.GetType() == pb.OrderType_MARKET:
		return text + " at market"
	case order.GetPrice() != nil:
		text += " at " + order.GetPrice().GetValue()
	}
	if tif := order.GetTimeInForce(); tif == pb.TimeInForce_IOC || tif == pb.TimeInForce_FOK {
		text += " " + tif.String()
	}
	if order.GetPostOnly() {
		text += " post-only"
	}
	return text
}

// mark is something that a reader of an order's figures must know.
type mark struct {
	applies       bool
	name, meaning string
}

func marks(order *pb.Order) []mark {
	return slices.DeleteFunc([]mark{
		{order.GetInDoubt(), "IN DOUBT", cmp.Or(order.GetDoubtReason(), "the outcome of a request is unknown")},
		{order.GetStale(), "STALE", "nothing recent vouches for these figures"},
		{order.GetDisputedSince() != nil, "DISPUTED", "the venue's records show less than is booked, first seen " + ago(order.GetDisputedSince())},
		{!order.GetFillsComplete(), "FILLS INCOMPLETE", "the venue reports more executed than the known trades add up to"},
		{order.GetOverfilled(), "OVERFILLED", "the venue executed more than was ordered"},
		{order.GetAnomalies() > 0, "ANOMALIES", fmt.Sprintf("%d: `truefill order explain` shows them", order.GetAnomalies())},
		{order.GetExternal(), "EXTERNAL", "Truefill did not place this order, and will not cancel it"},
	}, func(m mark) bool { return !m.applies })
}

// warnOfStreams tells people which of the orders' accounts may be missing news.
func (a *app) warnOfStreams(orders ...*pb.Order) {
	warned := map[string]bool{}
	for _, order := range orders {
		if stream := order.GetStream(); (stream == pb.StreamState_RECONNECTING || stream == pb.StreamState_VERIFYING) && !warned[order.GetAccount()] {
			warned[order.GetAccount()] = true
			a.say("Account %s is %s: these figures may be out of date.", order.GetAccount(), verifyingText)
		}
	}
}

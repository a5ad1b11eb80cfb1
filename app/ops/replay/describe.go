package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// Kinds lists the names of every kind of event.
func Kinds() []string {
	fields := (&pb.Event{}).ProtoReflect().Descriptor().Oneofs().Get(0).Fields()
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = string(fields.Get(i).Name())
	}
	return names
}

// Describe says in one sentence what an event of an order or of the account records.
func Describe(e *pb.Event) string {
	switch kind := e.GetKind().(type) {
	case *pb.Event_AccountOpened:
		opened := kind.AccountOpened
		return fmt.Sprintf("opened at %s (%s); order IDs start %s", opened.GetVenue(), opened.GetEnvironment(), opened.GetPrefix())
	case *pb.Event_Claimed:
		return "a new writer took over: " + kind.Claimed.GetWriter()
	case *pb.Event_Refused:
		return "refused: " + kind.Refused.GetRefusal().Error()
	case *pb.Event_StreamChanged:
		return strings.TrimSuffix(fmt.Sprintf("the stream is %s: %s", kind.StreamChanged.GetState(), kind.StreamChanged.GetReason()), ": ")
	case *pb.Event_Verified:
		return strings.Join(append([]string{"verified against REST"}, kind.Verified.GetProblems()...), "; not verified: ")
	case *pb.Event_Parked:
		return fmt.Sprintf("parked a message on %s: %s", kind.Parked.GetSubject(), kind.Parked.GetProblem())
	case *pb.Event_Halted:
		return fmt.Sprintf("halted %s: %s", scope(kind.Halted.GetStrategy()), kind.Halted.GetReason())
	case *pb.Event_Resumed:
		return "resumed " + scope(kind.Resumed.GetStrategy())
	case *pb.Event_CanceledAll:
		return fmt.Sprintf("cancel-all for %s, on %s", scope(kind.CanceledAll.GetStrategy()), cmp.Or(kind.CanceledAll.GetSymbol(), "every symbol"))
	case *pb.Event_PositionMoved:
		return DescribeMove(kind.PositionMoved)
	case *pb.Event_ProtectionChanged:
		return describeProtection(kind.ProtectionChanged)
	case *pb.Event_StopReceipt:
		if kind.StopReceipt.GetMove() != nil {
			return fmt.Sprintf("kept the answer to transfer %q", kind.StopReceipt.GetMove().GetKey())
		}
		if name, isFlag := strings.CutPrefix(kind.StopReceipt.GetName(), "flag "); isFlag {
			return fmt.Sprintf("%s the flag %q", kind.StopReceipt.GetTerms(), name)
		}
		return fmt.Sprintf("kept the answer to %s: %d orders matched", kind.StopReceipt.GetName(), kind.StopReceipt.GetMatched())
	case *pb.Event_FlattenChanged:
		return describeFlatten(kind.FlattenChanged)
	case *pb.Event_FlattenStepped:
		return describeFlattenStep(kind.FlattenStepped)
	case *pb.Event_LossStopChanged:
		return describeLossStop(kind.LossStopChanged)
	case *pb.Event_Acknowledged:
		word := kind.Acknowledged
		refs := slices.Clone(word.GetRefs())
		for _, ref := range word.GetThrough() {
			refs = append(refs, "all through "+ref)
		}
		return fmt.Sprintf("%s acknowledged %s: %s", word.GetBy(), strings.Join(refs, ", "), word.GetReason())
	case *pb.Event_ReconcileAsked:
		return "an operator asked for a pass"
	case *pb.Event_Guarded:
		return describeGuard(kind.Guarded)
	case *pb.Event_Quoted:
		var quotes []string
		for _, symbol := range slices.Sorted(maps.Keys(kind.Quoted.GetBySymbol())) {
			quote := kind.Quoted.GetBySymbol()[symbol]
			quotes = append(quotes, fmt.Sprintf("%s %s/%s", symbol, quote.GetBid(), quote.GetAsk()))
		}
		return "quotes: " + strings.Join(quotes, ", ")
	case *pb.Event_Marked:
		return describeMarks(kind.Marked)
	case *pb.Event_CashBooked:
		entry := kind.CashBooked
		return fmt.Sprintf("%s on %s: %s %s received (entry %s)", strings.ToLower(entry.GetKind().String()), entry.GetSymbol(), entry.GetAmount(), entry.GetAsset(), entry.GetEntryId())
	case *pb.Event_PositionChecked:
		check := kind.PositionChecked
		return fmt.Sprintf("the venue's position in %s is %s, which differs from ours by %s", check.GetVenue().GetSymbol(), check.GetVenue().GetQty(), cmp.Or(check.GetDifference(), "nothing"))
	case *pb.Event_PositionAdjusted:
		adjustment, why := kind.PositionAdjusted, "no trade explains it"
		if adjustment.GetOpening() {
			why = "it predates the ledger"
		}
		return fmt.Sprintf("added %s at %s to the position in %s: %s", adjustment.GetQty(), adjustment.GetPrice(), adjustment.GetSymbol(), why)
	case *pb.Event_TradeImported:
		t := kind.TradeImported
		return fmt.Sprintf("imported trade %s of %s: %s %s %s at %s", t.GetTrade().GetTradeId(), pb.Time(t.GetTrade().GetVenueTime()).Format(time.RFC3339),
			strings.ToLower(t.GetSide().String()), t.GetTrade().GetQty(), t.GetSymbol(), t.GetTrade().GetPrice())
	case *pb.Event_CashImported:
		entry := kind.CashImported.GetEntry()
		return fmt.Sprintf("imported %s on %s: %s %s", strings.ToLower(entry.GetKind().String()), entry.GetSymbol(), entry.GetAmount(), entry.GetAsset())
	case *pb.Event_ImportSettled:
		settled := kind.ImportSettled
		if dec.Of(settled.GetQty()).IsZero() && !dec.Of(settled.GetCost()).IsZero() {
			return fmt.Sprintf("counted the imported coins of %s before the ledger's trades: that adds %s to their cost and to the realised profit", settled.GetSymbol(), settled.GetCost())
		}
		return fmt.Sprintf("joined the imported history of %s: it brings in %s, and corrects its profit by %s", settled.GetSymbol(), settled.GetQty(), settled.GetRealizedPnl())
	case *pb.Event_GapOpened:
		return strings.TrimSuffix("no writer is known to have kept the ledger since "+pb.Time(kind.GapOpened.GetSince()).Format(time.RFC3339)+
			", and "+kind.GapOpened.GetSuspicion(), ", and ")
	case *pb.Event_GapChecked:
		return "no gap is left to check on " + cmp.Or(kind.GapChecked.GetSymbol(), "any symbol")
	case *pb.Event_Restored:
		return "restored from a backup that ends at " + pb.Time(kind.Restored.GetHistoryEndsAt()).Format(time.RFC3339)
	}
	return codec.Describe(e)
}

func describeGuard(guard *pb.Guard) string {
	switch {
	case guard.GetLapsed():
		return "the heartbeat of " + scope(guard.GetStrategy()) + " stopped"
	case guard.GetTimeoutMs() == 0:
		return "cancel-on-disconnect is off for " + scope(guard.GetStrategy())
	}
	return fmt.Sprintf("cancel-on-disconnect is on for %s, after %d ms", scope(guard.GetStrategy()), guard.GetTimeoutMs())
}

func scope(strategy string) string {
	if strategy == "" {
		return "the account"
	}
	return "strategy " + strategy
}

func describeProtection(state *pb.ProtectionState) string {
	position := fmt.Sprintf("the position of strategy %s in %s", state.GetStrategy(), state.GetSymbol())
	if state.GetUnprotected() {
		return position + " is UNPROTECTED: " + state.GetReason()
	}
	return position + " is protected again, or closed"
}

package alerter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/disk"
)

// unprotectedAfter leaves a strategy the time to replace its stop.
const unprotectedAfter = 5 * time.Second

// unprotectedListed is the most that a status lists.
const unprotectedListed = 500

// Trouble that was near a threshold lingers until it is a tenth clear of it, so that a price that hovers there sends one alert.
var lingersFromUse, lingersToDistance = dec.Of("0.9"), dec.Of("1.1")

// condition is trouble that a status shows.
type condition struct {
	Alert
	// about tells it from others of its kind, account, strategy and symbol.
	about string
	// after is how long it must last to be told.
	after time.Duration
	// lingers means that it keeps an alert firing, and starts none.
	lingers bool
}

func (c condition) key() string {
	return strings.Join([]string{string(c.Kind), c.Account, c.Strategy, c.Symbol, c.about}, "/")
}

// sight is one look at every account.
type sight struct {
	conditions []condition
	// unread holds the accounts whose status could not be read, and noMargin those whose margin is not known.
	unread, noMargin map[string]bool
	// cutShort holds those with more unprotected positions than a status lists.
	cutShort map[string]bool
	forced   map[string][]*pb.ForcedOrder
}

// blindTo reports whether the look could not have shown an alert's trouble.
func (s *sight) blindTo(a Alert) bool {
	return s.unread[a.Account] || (a.Kind == Disk && len(s.unread) > 0) || (a.Kind == NearLiquidation && s.noMargin[a.Account]) ||
		(a.Kind == Unprotected && s.cutShort[a.Account])
}

func (r Rules) see(accounts []truefill.AccountStatus) *sight {
	s := &sight{unread: map[string]bool{}, noMargin: map[string]bool{}, cutShort: map[string]bool{}, forced: map[string][]*pb.ForcedOrder{}}
	var disks []string
	for _, account := range accounts {
		books := account.Books
		found := slices.Concat(r.safety(account), r.margin(books.GetMargin()), r.losses(books), positionsAtRisk(books))
		for _, c := range found {
			c.Account = account.Name
			s.conditions = append(s.conditions, c)
		}
		if books == nil {
			s.unread[account.Name] = true
			continue
		}
		s.noMargin[account.Name] = books.GetMargin() == nil || books.GetMargin().GetStale()
		s.cutShort[account.Name] = len(books.GetUnprotected()) >= unprotectedListed
		s.forced[account.Name], disks = books.GetForcedOrders(), append(disks, books.GetDiskWarnings()...)
	}
	s.conditions = append(s.conditions, diskTrouble(disks)...)
	return s
}

// diskTrouble is for no one account, as those of a process share their disk. One that becomes full is news again.
func diskTrouble(warnings []string) (found []condition) {
	for _, warning := range warnings {
		full := strings.Contains(warning, disk.ErrFull.Error())
		found = append(found, condition{Alert: Alert{Kind: Disk, Summary: warning}, lingers: full})
		if full {
			found = append(found, condition{Alert: Alert{Kind: Disk, Summary: warning}, about: "full"})
		}
	}
	return found
}

func (r Rules) safety(account truefill.AccountStatus) (found []condition) {
	if len(account.Reasons) > 0 {
		found = append(found, condition{Alert: Alert{Kind: NotSafe, Summary: "not safe: " + strings.Join(account.Reasons, "; ")}, after: r.UnsafeAfter})
	}
	if n := account.Books.GetOrdersInDoubt(); n > 0 {
		summary := fmt.Sprintf("orders in doubt: %d; `truefill order list --doubt` shows them", n)
		found = append(found, condition{Alert: Alert{Kind: InDoubt, Summary: summary}, after: r.DoubtAfter})
	}
	// A halt is its own alert, so that one made on purpose hides no other trouble.
	if i := slices.IndexFunc(account.Books.GetHalts(), func(halt *pb.Halt) bool { return halt.GetStrategy() == "" && !halt.ForLoss() }); i >= 0 {
		found = append(found, condition{Alert: Alert{Kind: Halted, Summary: "halted: " + account.Books.GetHalts()[i].GetReason()}, after: r.UnsafeAfter})
	}
	return found
}

func (r Rules) margin(margin *pb.Margin) (found []condition) {
	near := func(symbol string, lingers bool, format string, args ...any) {
		alert := Alert{Kind: NearLiquidation, Symbol: symbol, Summary: "liquidation is near: " + fmt.Sprintf(format, args...)}
		if margin.GetStale() {
			alert.Summary += ", by an old reading"
		}
		found = append(found, condition{Alert: alert, lingers: lingers})
	}
	switch use, err := dec.Parse(margin.GetUse()); {
	case err != nil && len(margin.GetPositions()) > 0:
		near("", true, "the use of margin is not known")
	case err == nil && !use.LessThan(r.MarginUse.Mul(lingersFromUse)):
		near("", use.LessThan(r.MarginUse), "%s of the margin is used, and the venue liquidates at 100%%", percent(use))
	}
	for _, p := range margin.GetPositions() {
		switch distance, err := dec.Parse(p.GetLiquidationDistance()); {
		case err != nil && p.GetLiquidationPrice() != "":
			near(p.GetSymbol(), true, "%s has no mark", p.GetSymbol())
		case err == nil && !distance.GreaterThan(r.LiquidationDistance.Mul(lingersToDistance)):
			near(p.GetSymbol(), distance.GreaterThan(r.LiquidationDistance), "%s is marked at %s, which is %s from its liquidation price of %s",
				p.GetSymbol(), p.GetMarkPrice(), percent(distance), p.GetLiquidationPrice())
		}
	}
	return found
}

func percent(fraction dec.D) string { return fraction.Mul64(100).RoundHAZ(1).String() + "%" }

func (r Rules) losses(books *pb.AccountStatus) (found []condition) {
	for _, limit := range books.GetLossLimits() {
		c := condition{Alert: Alert{Strategy: limit.GetStrategy()}, about: limit.GetAsset()}
		switch whose := owner(limit.GetStrategy(), "the account"); {
		case limit.GetReachedAt() != nil:
			c.Kind, c.Summary = LossLimit, fmt.Sprintf("%s has reached its daily loss limit of %s %s, and new risk is refused; the loss is now %s",
				whose, limit.GetLimit(), limit.GetAsset(), cmp.Or(limit.GetLoss(), "unknown"))
		case limit.GetProblem() != "":
			c.Kind, c.after, c.Summary = LossUnknown, r.UnsafeAfter, fmt.Sprintf("the daily loss of %s is unknown, and new risk is refused: %s", whose, limit.GetProblem())
		default:
			continue
		}
		found = append(found, c)
	}
	return found
}

func positionsAtRisk(books *pb.AccountStatus) (found []condition) {
	for _, p := range books.GetUnprotected() {
		summary := fmt.Sprintf("the position of %s in %s has lost its protection: %s", owner(p.GetStrategy(), "no strategy"), p.GetSymbol(), p.GetReason())
		found = append(found, condition{Alert: Alert{Kind: Unprotected, Strategy: p.GetStrategy(), Symbol: p.GetSymbol(), Summary: summary}, after: unprotectedAfter})
	}
	for _, f := range books.GetFlattens() {
		if f.GetState() != pb.Flatten_INCOMPLETE {
			continue
		}
		var left []string
		for _, p := range f.GetPositions() {
			if qty, err := dec.Parse(p.GetRemainingQty()); err == nil && !qty.IsZero() {
				left = append(left, fmt.Sprintf("%s %s of %s (%s)", qty, p.GetSymbol(), owner(p.GetStrategy(), "no strategy"), p.GetCode()))
			}
		}
		if f.GetDetail() != "" {
			left = append(left, f.GetDetail())
		}
		summary := fmt.Sprintf("flatten %q has left something: %s", f.GetKey(), strings.Join(left, "; "))
		found = append(found, condition{Alert: Alert{Kind: FlattenIncomplete, Strategy: f.GetStrategy(), Symbol: f.GetSymbol(), Summary: summary}})
	}
	return found
}

func owner(strategy, otherwise string) string {
	if strategy == "" {
		return otherwise
	}
	return "strategy " + strategy
}

func forcedAlert(account string, o *pb.ForcedOrder) Alert {
	alert := Alert{Status: Event, Kind: Liquidation, Account: account, Symbol: o.GetSymbol(), StartedAt: pb.Time(o.GetRecordedAt())}
	what, traded := "liquidated", "sold"
	if o.GetOrigin() == pb.Origin_AUTO_DELEVERAGING {
		alert.Kind, what = AutoDeleveraging, "auto-deleveraged"
	}
	if o.GetSide() == pb.Side_BUY {
		traded = "bought"
	}
	alert.Summary = fmt.Sprintf("the venue %s %s: it has %s %s at %s (order %s)",
		what, o.GetSymbol(), traded, cmp.Or(o.GetExecutedQty(), "0"), cmp.Or(o.GetPrice(), "a price not yet known"), o.GetOrderId())
	return alert
}

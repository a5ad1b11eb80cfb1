package bybit

import (
	"strconv"
	"strings"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
	"github.com/truefill/truefill/pkg/venue/scan"
)

// A conditional order's triggerDirection.
const onRise, onFall = "1", "2"

var (
	verbs = [...]string{pb.Place: "create", pb.Cancel: "cancel", pb.Resize: "amend"}
	// smpTypes has no entry for "None", under which an account trades with itself.
	smpTypes = [...]string{
		pb.SelfTrade_SELF_TRADE_UNSPECIFIED: "CancelMaker", pb.SelfTrade_EXPIRE_MAKER: "CancelMaker",
		pb.SelfTrade_EXPIRE_TAKER: "CancelTaker", pb.SelfTrade_EXPIRE_BOTH: "CancelBoth",
	}
	timesInForce = [...]string{
		pb.TimeInForce_TIME_IN_FORCE_UNSPECIFIED: "GTC", pb.TimeInForce_GTC: "GTC", pb.TimeInForce_IOC: "IOC", pb.TimeInForce_FOK: "FOK",
	}
)

// Check refuses by name what Bybit has no way to do.
func (*trading) Check(r *venue.Request) *pb.Refusal {
	terms := r.Terms
	switch perpetual := pb.IsPerpetual(terms.GetSymbol()); {
	case perpetual && !strings.HasSuffix(terms.GetSymbol(), perpetualEnding):
		return pb.Refuse(pb.CodeUnsupported, "of Bybit's perpetuals, only those settled in %s are supported", settleCoin)
	case r.Action != pb.Place:
	case uint(terms.GetSelfTrade()) >= uint(len(smpTypes)) || uint(terms.GetTimeInForce()) >= uint(len(timesInForce)):
		return pb.Refuse(pb.CodeUnsupported, "Bybit has no such time in force or self-trade prevention")
	case perpetual && terms.GetQuoteQty() != "":
		return pb.Refuse(pb.CodeUnsupported, "Bybit takes no quote-sized orders on perpetuals")
	case !perpetual && terms.GetReduceOnly():
		return pb.Refuse(pb.CodeUnsupported, "Bybit takes no reduce-only orders on spot")
	case !perpetual && terms.GetTriggerPrice() != "":
		return pb.Refuse(pb.CodeUnsupported, "Bybit cannot be told a spot trigger's direction, so stop and take-profit orders are only for its perpetuals")
	}
	return nil
}

func appendVerb(b []byte, batch []*venue.Request) []byte {
	if b = append(b, verbs[batch[0].Action]...); len(batch) > 1 {
		return append(b, "-batch"...)
	}
	return b
}

// Frame is valid until the next.
func (t *trading) Frame(id int64, batch []*venue.Request, _ bool) []byte {
	signedAt, deadline := kit.Window(batch)
	b := strconv.AppendInt(append(t.frame[:0], `{"reqId":"`...), id, 10)
	b = strconv.AppendInt(append(b, `","header":{"X-BAPI-TIMESTAMP":"`...), signedAt.UnixMilli(), 10)
	b = strconv.AppendInt(append(b, `","X-BAPI-RECV-WINDOW":"`...), windowMillis(signedAt, deadline), 10)
	b = appendVerb(append(b, `"},"op":"order.`...), batch)
	t.frame = append(t.appendBody(append(b, `","args":[`...), batch), "]}"...)
	return t.frame
}

// Post signs the same body for REST.
func (t *trading) Post(batch []*venue.Request) kit.Post {
	body := t.appendBody(nil, batch)
	signedAt, deadline := kit.Window(batch)
	header := t.key.header(string(body), signedAt, deadline)
	header.Set("Content-Type", "application/json")
	return kit.Post{Method: "POST", URL: t.hosts.RESTURL + "/v5/order/" + string(appendVerb(nil, batch)), Header: header, Body: body}
}

func (t *trading) appendBody(b []byte, batch []*venue.Request) []byte {
	b = append(append(b, `{"category":"`...), categoryOf(batch[0].Terms.GetSymbol())...)
	if len(batch) == 1 {
		return append(t.appendItem(append(b, `",`...), batch[0]), '}')
	}
	b = append(b, `","request":[`...)
	for _, r := range batch {
		b = append(t.appendItem(append(b, '{'), r), "},"...)
	}
	return append(b[:len(b)-1], "]}"...)
}

func appendMember(b []byte, opening, value string) []byte {
	return scan.AppendString(append(b, opening...), value)
}

func (t *trading) appendItem(b []byte, r *venue.Request) []byte {
	b = appendMember(b, `"symbol":`, t.theirs(r.Terms.GetSymbol()))
	if r.Action == pb.Place || r.VenueOrderID == "" {
		b = appendMember(b, `,"orderLinkId":`, r.ClientOrderID)
	} else {
		b = appendMember(b, `,"orderId":`, r.VenueOrderID)
	}
	switch r.Action {
	case pb.Place:
		return appendTerms(b, r.Terms)
	case pb.Resize:
		return appendMember(appendMember(b, `,"qty":`, r.Terms.GetQty()), `,"price":`, r.Terms.GetPrice())
	default:
		return b
	}
}

func appendTerms(b []byte, terms *pb.Intent) []byte {
	buys, perpetual := terms.GetSide() == pb.Side_BUY, pb.IsPerpetual(terms.GetSymbol())
	if buys {
		b = append(b, `,"side":"Buy"`...)
	} else {
		b = append(b, `,"side":"Sell"`...)
	}
	switch {
	case terms.GetType() != pb.OrderType_MARKET:
		timeInForce := timesInForce[terms.GetTimeInForce()]
		if terms.GetPostOnly() {
			timeInForce = "PostOnly"
		}
		b = appendMember(b, `,"orderType":"Limit","qty":`, terms.GetQty())
		b = appendMember(appendMember(b, `,"price":`, terms.GetPrice()), `,"timeInForce":`, timeInForce)
	case perpetual:
		b = appendMember(b, `,"orderType":"Market","qty":`, terms.GetQty())
	case terms.GetQuoteQty() != "":
		b = appendMember(b, `,"orderType":"Market","marketUnit":"quoteCoin","qty":`, terms.GetQuoteQty())
	default: // Without the unit, a buy would be sized in the quote asset.
		b = appendMember(b, `,"orderType":"Market","marketUnit":"baseCoin","qty":`, terms.GetQty())
	}
	b = appendMember(b, `,"smpType":`, smpTypes[terms.GetSelfTrade()])
	if !perpetual {
		return b
	}
	// Bybit refuses position 0 on a symbol in hedge mode, so no order opens a second side.
	b = strconv.AppendBool(append(b, `,"positionIdx":0,"reduceOnly":`...), terms.GetReduceOnly())
	if terms.GetTriggerPrice() == "" {
		return b
	}
	direction := onFall
	if buys == (terms.GetTrigger() == pb.Trigger_STOP_LOSS) {
		direction = onRise
	}
	return append(appendMember(b, `,"triggerPrice":`, terms.GetTriggerPrice()), `,"triggerBy":"LastPrice","triggerDirection":`+direction...)
}

package order

import (
	"strings"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// Normalize rewrites an intent in place so that equal terms are spelled alike:
// an upper-case symbol, plain amounts, and the type and time in force explicit.
// It refuses terms that no venue could take, and rounds nothing.
func Normalize(intent *pb.Intent) *pb.Refusal {
	intent.Symbol = strings.ToUpper(strings.TrimSpace(intent.GetSymbol()))
	if intent.GetSymbol() == "" {
		return pb.Refuse(pb.CodeUnknownSymbol, "the intent has no symbol; write it as BASE-QUOTE, such as BTC-USDT")
	}
	if intent.GetSide() != pb.Side_BUY && intent.GetSide() != pb.Side_SELL {
		return pb.Refuse(pb.CodeInvalidSide, "the side must be BUY or SELL")
	}
	if intent.GetQty() == "" {
		return pb.Refuse(pb.CodeInvalidQty, "the intent has no quantity")
	}
	if refusal := normalizeAmount(&intent.Qty, "quantity", pb.CodeInvalidQty); refusal != nil {
		return refusal
	}
	if refusal := normalizeAmount(&intent.Price, "price", pb.CodeInvalidPrice); refusal != nil {
		return refusal
	}
	if refusal := normalizeAmount(&intent.DecisionPrice, "decision price", pb.CodeInvalidPrice); refusal != nil {
		return refusal
	}
	if quote := intent.GetArrivalQuote(); quote != nil {
		for _, price := range []*string{&quote.Bid, &quote.Ask} {
			if refusal := normalizeAmount(price, "arrival quote", pb.CodeInvalidPrice); refusal != nil {
				return refusal
			}
		}
	}
	return normalizeType(intent)
}

func normalizeAmount(text *string, name, code string) *pb.Refusal {
	if *text == "" {
		return nil
	}
	amount, err := dec.Parse(*text)
	if err != nil {
		return pb.Refuse(code, "%s: %v", name, err)
	}
	if !amount.IsPos() {
		return pb.Refuse(code, "the %s must be positive, and is %s", name, amount)
	}
	*text = amount.String()
	return nil
}

func normalizeType(intent *pb.Intent) *pb.Refusal {
	priced, timeInForce := intent.GetPrice() != "", intent.GetTimeInForce()
	if intent.GetType() == pb.OrderType_ORDER_TYPE_UNSPECIFIED {
		if intent.Type = pb.OrderType_MARKET; priced {
			intent.Type = pb.OrderType_LIMIT
		}
	}
	if _, known := pb.TimeInForce_name[int32(timeInForce)]; !known {
		return pb.Refuse(pb.CodeInvalidTerms, "the time in force must be GTC, IOC or FOK")
	}
	switch intent.GetType() {
	case pb.OrderType_MARKET:
		if priced || intent.GetPostOnly() || timeInForce != pb.TimeInForce_TIME_IN_FORCE_UNSPECIFIED {
			return pb.Refuse(pb.CodeInvalidTerms, "a market order takes no price, time in force or post-only; a limit order needs a price")
		}
	case pb.OrderType_LIMIT:
		if !priced {
			return pb.Refuse(pb.CodeInvalidPrice, "a limit order needs a price")
		}
		if timeInForce == pb.TimeInForce_TIME_IN_FORCE_UNSPECIFIED {
			intent.TimeInForce = pb.TimeInForce_GTC
		}
		if intent.GetPostOnly() && intent.GetTimeInForce() != pb.TimeInForce_GTC {
			return pb.Refuse(pb.CodeInvalidTerms, "a post-only order rests, so it cannot be %s", timeInForce)
		}
	default:
		return pb.Refuse(pb.CodeInvalidTerms, "the type must be LIMIT or MARKET")
	}
	return nil
}

package pb

import (
	"fmt"
	"testing"
)

func TestSymbols(t *testing.T) {
	for symbol, want := range map[string]string{
		"BTC-USDT": "BTC USDT false", "BTC-USDT-PERP": "BTC USDT true", "BTC-PERP": "BTC PERP false", "PERP-USDT-PERP": "PERP USDT true",
	} {
		if base, quote := Assets(symbol); fmt.Sprint(base, " ", quote, " ", IsPerpetual(symbol)) != want {
			t.Errorf("%s is read as %s, %s and %t; want %s", symbol, base, quote, IsPerpetual(symbol), want)
		}
	}
}

package config

import (
	"strings"
	"testing"
)

func TestDailyLossAsItIsTyped(t *testing.T) {
	for written, want := range map[string]string{
		"daily_loss: {USDT: 1000}":                          "{USDT: 1000}",
		"daily_loss: {' usdt': '1e3', btc: 0.5}":            "{BTC: 0.5, USDT: 1000}",
		"daily_loss: {USDT: 1000}, flatten_on_loss: true":   "{USDT: 1000}, then flatten",
		"daily_loss: {USDT: -1000}":                         "daily_loss.USDT must be a number above zero",
		"daily_loss: {USDT: 5%}":                            "daily_loss.USDT must be a number above zero",
		"daily_loss: {USDT: 1,000}":                         "has a comma",
		"daily_loss: 1000":                                  "daily_loss must be names with amounts",
		"daily_loss: {}":                                    "it is empty",
		"daily_loss: {BTC-USDT: 1000}":                      "is not the asset that the loss is counted in",
		"daily_loss: {usdt: 1, USDT: 2}":                    "USDT is named twice",
		"daily-loss: {USDT: 1000}":                          `did you mean "daily_loss"?`,
		"flatten_on_loss: true":                             "it needs a daily_loss beside it",
		"daily_loss: {USDT: 1000}, flatten_on_loss: always": "flatten_on_loss must be true or false",
	} {
		c, err := load(t, t.TempDir(), "accounts:\n- {name: main, venue: binance, environment: sim, limits: {"+written+"}}\n")
		if err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %q, want %q", written, err, want)
		} else if err == nil && c.Accounts[0].Limits.WrittenDailyLoss() != want {
			t.Errorf("%s: read as %q, want %q", written, c.Accounts[0].Limits.WrittenDailyLoss(), want)
		}
	}
}

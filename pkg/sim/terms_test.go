package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

const amendRoute = "PUT order/amend/keepPriority"

func (v *venue) price(symbol, price string) { must(0, v.MovePrice(v.t.Context(), symbol, price)) }

// feed is a connection to the market streams.
type feed struct{ *websocket.Conn }

func (v *venue) feed(path string) feed {
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(v.url, "http")+path, nil)
	must(0, err)
	_ = response.Body.Close()
	v.t.Cleanup(func() { _ = conn.Close() })
	f := feed{conn}
	f.ask(`{"method":"LIST_SUBSCRIPTIONS","id":0}`) // Once this is answered, the URL's streams have begun.
	return f
}

func (f feed) next() reply {
	must(0, f.SetReadDeadline(time.Now().Add(patience)))
	_, message, err := f.NextReader()
	must(0, err)
	return reply{body: parse(message)}
}

func (f feed) ask(frame string) reply {
	must(0, f.WriteMessage(websocket.TextMessage, []byte(frame)))
	return f.next()
}

func TestMarketStream(t *testing.T) {
	v, _ := start(t, Options{})
	f := v.feed("/ws/ethusdt@bookTicker")
	v.expect(f.ask(`{"method":"SUBSCRIBE","params":["btcusdt@bookTicker","nope@bookTicker"],"id":7}`).body, "map[id:7 result:<nil>]")
	v.expect(f.ask(`{"method":"UNSUBSCRIBE","params":["ethusdt@bookTicker"],"id":"x"}`).at("id"), "x")
	v.expect(f.ask(`{"method":"LIST_SUBSCRIPTIONS","id":8}`).at("result"), "[btcusdt@bookTicker nope@bookTicker]")
	v.expect(f.ask(`{"method":"HELLO","id":9}`).at("code")+f.ask(`{`).at("code"), "23")
	v.price("ETH-USDT", "3001")
	v.price("BTC-USDT", "60000") // No change.
	v.price("BTC-USDT", "60001")
	quote := f.next()
	v.expect(quote.at("s")+" "+quote.at("b")+" "+quote.at("a"), "BTCUSDT 60001.00000000 60001.00000000")
}

func TestAmendRenamesUnlessTheIDIsResent(t *testing.T) {
	v, _ := start(t, Options{})
	v.rest("POST order", resting+"a")
	s := v.subscriber()
	v.expect(v.rest(amendRoute, cancelA+"&newQty=0.9&newClientOrderId=a").at("amendedOrder.clientOrderId"), "a")
	amended := v.rest(amendRoute, cancelA+"&newQty=0.8")
	renamed := amended.at("amendedOrder.clientOrderId")
	v.expect(amended.at("amendedOrder.origClientOrderId")+" "+amended.at("amendedOrder.qty"), "a 0.80000000")
	events := s.sofar()
	v.expect(events.at("*.x")+events.at("*.C")+events.at("*.c"), "[REPLACED <nil> REPLACED <nil>][a <nil> a <nil>][a <nil> "+renamed+" <nil>]")
	v.expect(v.rest("GET order", cancelA).outcome()+" "+v.rest(amendRoute, cancelA+"&newQty=0.7").outcome(), "400 -2013 400 -2038")
	v.expect(v.rest("GET order", "symbol=BTCUSDT&origClientOrderId="+renamed).at("origQty"), "0.80000000")
}

func TestCancelReplaceCanFailByHalves(t *testing.T) {
	v, _ := start(t, Options{})
	v.rest("POST order", resting+"a")
	for _, c := range []struct{ order, old, mode, want string }{
		{resting + "b", "a", "SOMETIMES", "400 -1130 <nil> <nil>"},
		{resting + "b", "a", "STOP_ON_FAILURE", "200 SUCCESS SUCCESS"},
		{resting + "c", "a", "STOP_ON_FAILURE", "400 -2022 FAILURE NOT_ATTEMPTED"},
		{resting + "c", "a", "ALLOW_FAILURE", "409 -2021 FAILURE SUCCESS"},
		{resting + "c", "a", "ALLOW_FAILURE", "400 -2022 FAILURE FAILURE"},
		{resting + "c", "b", "STOP_ON_FAILURE", "409 -2021 SUCCESS FAILURE"},
	} {
		r, within := v.rest("POST order/cancelReplace", c.order+"&cancelOrigClientOrderId="+c.old+"&cancelReplaceMode="+c.mode), "data."
		if r.outcome() == "200" {
			within = ""
		}
		v.expect(r.outcome()+" "+r.at(within+"cancelResult")+" "+r.at(within+"newOrderResult"), c.want)
	}
	v.expect(v.record(), "[a:CANCELED:0 b:CANCELED:0 c:NEW:0]")
}

func TestAmendsAndStopsSurviveARestart(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	v, server := start(t, options)
	v.rest("POST order", resting+"a")
	v.rest(amendRoute, cancelA+"&newQty=0.5&newClientOrderId=b")
	v.rest("POST order", "symbol=BTCUSDT&side=SELL&type=STOP_LOSS&quantity=1&stopPrice=59500&newClientOrderId=held")
	v.rest("POST order", "symbol=BTCUSDT&side=SELL&type=STOP_LOSS_LIMIT&timeInForce=GTC&quantity=1&stopPrice=59900&price=59950&newClientOrderId=released")
	v.price("BTC-USDT", "59800")
	must(0, server.Close())

	v, _ = start(t, options)
	open := v.rest("GET openOrders", "symbol=BTCUSDT")
	v.expect(open.at("*.clientOrderId")+open.at("*.isWorking")+open.at("*.origQty"), "[b held released][true false true][0.50000000 1.00000000 1.00000000]")
	v.price("BTC-USDT", "59500")
	v.expect(v.record(), "[a:NEW:0 held:FILLED:1 released:NEW:0]")
}

package bybit

import (
	"testing"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
)

// BenchmarkFilledOrder covers all of a filled order's encoding and decoding: its frame, its ack and its two pushes.
func BenchmarkFilledOrder(b *testing.B) {
	const unread = `,"blockTradeId":"","isLeverage":"0","leavesQty":"0","leavesValue":"0","avgPrice":"100","positionIdx":0,"orderIv":"","takeProfit":"",` +
		`"stopLoss":"","tpTriggerBy":"","slTriggerBy":"","placeType":"","lastPriceOnCreated":"100","smpType":"None","smpGroup":0,"smpOrderId":""`
	c, batch := listed(b), []*venue.Request{request(pb.Place, "c", limitBuy("BTC-USDT"))}
	ack := []byte(`{"reqId":"1","retCode":0,"retMsg":"OK","op":"order.create","data":{"orderId":"1","orderLinkId":"c"},"retExtInfo":{},` +
		`"header":{"X-Bapi-Limit":"20","X-Bapi-Limit-Status":"19","X-Bapi-Limit-Reset-Timestamp":"1711001595208","Timenow":"1711001595209"},"connId":"c"}`)
	execution := []byte(pushOf("execution.spot", executionRow(unread)))
	filled := []byte(pushOf("order.spot", orderRow(unread+`,"orderStatus":"Filled","cumExecQty":"1","cumExecValue":"100"`)))
	var h heard
	var reply kit.Reply
	d, read, out := &trading{Client: c}, c.newEventReader(), kit.NewEvents(&h)
	replies := d.NewReplies()
	b.ReportAllocs()
	for b.Loop() {
		h.reports, reply.Answers = h.reports[:0], reply.Answers[:0]
		d.Frame(1, batch, false)
		_, _ = replies.Scan(ack)
		replies.Answer(batch, &reply)
		_, _ = read(b.Context(), execution, out), read(b.Context(), filled, out)
		out.Flush()
	}
	if reply.Answers[0].Outcome != venue.Accepted || h.reports[0].GetStatus() != pb.Status_FILLED {
		b.Fatal(reply, h)
	}
}

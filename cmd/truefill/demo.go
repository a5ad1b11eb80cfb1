package main

import (
	"context"
	"time"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

// restingSample is far from the market, so it fills only on command.
const restingSample = "demo-resting"

// placeSamples uses fixed keys and terms, so a restart finds the same orders and places none.
func (a *app) placeSamples(ctx context.Context, account string) ([]*pb.Order, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	client, err := a.connectAsOwner(ctx) // Samples must not follow a credential to a real account.
	if err != nil {
		return nil, err
	}
	defer client.Close()

	var orders []*pb.Order
	for _, sample := range []struct {
		intent *pb.Intent
		cancel bool
	}{
		{intent: &pb.Intent{Key: "demo-market", Symbol: "BTC-USDT", Side: pb.Side_BUY, Qty: "0.05"}},
		{intent: &pb.Intent{Key: restingSample, Symbol: "BTC-USDT", Side: pb.Side_BUY, Qty: "1", Price: "30000"}},
		{intent: &pb.Intent{Key: "demo-bid", Symbol: "ETH-USDT", Side: pb.Side_BUY, Qty: "2", Price: "2998"}},
		{intent: &pb.Intent{Key: "demo-ask", Symbol: "ETH-USDT", Side: pb.Side_SELL, Qty: "2", Price: "3002"}},
		{intent: &pb.Intent{Key: "demo-cancelled", Symbol: "SOL-USDT", Side: pb.Side_SELL, Qty: "10", Price: "300"}, cancel: true},
	} {
		sample.intent.Account, sample.intent.Strategy = account, "demo"
		order, err := placeSample(ctx, client, sample.intent, sample.cancel)
		if err != nil {
			return orders, err
		}
		orders = append(orders, order)
	}
	return orders, nil
}

// placeSample returns the order once the venue has answered all that was asked of it.
func placeSample(ctx context.Context, client *truefill.Client, intent *pb.Intent, cancel bool) (*pb.Order, error) {
	reply, err := client.Place(ctx, intent)
	order := reply.GetOrder()
	for err == nil && order.GetStatus() == pb.Status_PENDING_NEW {
		time.Sleep(10 * time.Millisecond)
		order, err = client.Get(ctx, truefill.Ref(order))
	}
	if err == nil && cancel {
		_, err = client.Cancel(ctx, truefill.Ref(order))
	}
	if err == nil && (cancel || intent.GetPrice() == "") {
		return client.Wait(ctx, truefill.Ref(order))
	}
	return order, err
}

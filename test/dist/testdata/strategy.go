// A strategy in a module of its own.
package main

import (
	"context"
	"fmt"
	"log"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

func main() {
	ctx := context.Background()
	client, err := truefill.Open(ctx, "", truefill.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	reply, err := client.PlaceAndWait(ctx, &pb.Intent{Key: "from-go", Symbol: "BTC-USDT", Side: pb.Side_BUY, Qty: "0.01"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.GetOrder().GetStatus(), reply.GetOrder().GetExecutedQty())
}

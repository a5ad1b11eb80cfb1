package exchange

// Cash is a payment of funding on a position, in the market's quote asset.
type Cash struct {
	Seq      int64  // Counts from 1 in the account, with trades.
	Amount   Amount // Received, or paid if negative.
	Rate     Amount // Longs pay a positive one.
	Position Amount // Signed.
	Price    Amount
	At       Time
}

// ccxt places, watches, queries and cancels on the simulator.
import assert from "node:assert/strict";
import { connectCcxt } from "./ccxt-client.js";
import { fill, report, subscribed, transport, until } from "./harness.js";

const exchange = await connectCcxt();
const call = (method, ...args) => exchange[transport === "rest" ? method : `${method}Ws`](...args);
const symbol = "BTC/USDT";
const markets = await exchange.loadMarkets();
assert.deepEqual([markets[symbol].precision.price, markets[symbol].precision.amount], [0.01, 0.00001]);

const streamed = new Map();
async function watch() {
  for (;;) {
    for (const order of await exchange.watchOrders(symbol)) {
      streamed.set(order.id, order);
    }
  }
}
watch();
await subscribed();

// Over the socket, ccxt would send its own name, clientOrderId, as a surplus parameter. So use Binance's.
const placeLimit = () => call("createOrder", symbol, "limit", "buy", 1, 59000, { newClientOrderId: "resting" });
const resting = await placeLimit();
assert.equal(resting.status, "open");
await assert.rejects(placeLimit(), /Duplicate order sent/);
await fill("resting", "0.3");
await fill("resting", "0.4", "58930");

const open = await call("fetchOpenOrders", symbol);
assert.deepEqual(open.map((o) => [o.id, o.filled, o.remaining, o.average]), [[resting.id, 0.7, 0.3, 58960]]);

await call("cancelOrder", resting.id, symbol);
await assert.rejects(call("cancelOrder", resting.id, symbol), /Unknown order sent/);

const market = await call("createOrder", symbol, "market", "sell", 0.5, undefined, { newClientOrderId: "market" });
assert.deepEqual([market.status, market.average, market.fee.cost, market.fee.currency], ["closed", 60000, 30, "USDT"]);
await until("the last report", () => streamed.get(market.id)?.status === "closed");

const statuses = { closed: "FILLED", canceled: "CANCELED" };
const fromOrder = (o) => ({ id: o.id, clientId: o.clientOrderId, status: statuses[o.status], executed: String(o.filled) });
const balance = await call("fetchBalance");
report({
  orders: {
    stream: [...streamed.values()].map(fromOrder),
    lookups: [fromOrder(await call("fetchOrder", resting.id, symbol)), fromOrder(await call("fetchOrder", market.id, symbol))],
    history: (await call("fetchOrders", symbol)).map(fromOrder),
  },
  trades: (await call("fetchMyTrades", symbol)).map((t) => ({ id: t.id, qty: String(t.amount), price: String(t.price), fee: String(t.fee.cost) })),
  // ccxt's own figure is a float, which cannot hold so large a balance exactly.
  freeBtc: balance.info.balances.find((b) => b.asset === "BTC").free,
});

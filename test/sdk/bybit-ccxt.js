// ccxt trades spot and a perpetual on the simulator, as Bybit.
import assert from "node:assert/strict";
import ccxt from "ccxt";
import { redirect } from "./ccxt-client.js";
import { control, credentials, fill, report, subscribed, transport, until } from "./harness.js";

const exchange = new ccxt.pro.bybit({
  apiKey: credentials.api_key,
  secret: credentials.api_secret,
  enableRateLimit: false,
  timeout: 30_000,
  options: { recvWindow: 30_000, fetchOrder: { acknowledged: true } },
});
redirect(exchange.urls.api);
await exchange.loadHttpProxyAgent(); // In Node, ccxt needs this for a ws:// URL.
const call = (method, ...args) => exchange[transport === "rest" ? method : `${method}Ws`](...args);

const symbols = { spot: "BTC/USDT", linear: "BTC/USDT:USDT" };
const markets = await exchange.loadMarkets();
assert.deepEqual(Object.values(symbols).map((s) => [markets[s].precision.price, markets[s].precision.amount]), [[0.01, 0.00001], [0.1, 0.001]]);

const streamed = new Map();
async function watch() {
  for (;;) {
    for (const order of await exchange.watchOrders()) {
      streamed.set(order.clientOrderId, order);
    }
  }
}
watch();
await subscribed();

for (const [category, symbol] of Object.entries(symbols)) {
  const named = (id, more) => ({ clientOrderId: `${category}-${id}`, ...more });
  const placeLimit = () => call("createOrder", symbol, "limit", "buy", 1, 59000, named("resting"));
  const resting = await placeLimit();
  assert.equal(resting.status, undefined);
  await fill(resting.id, "0.3");
  await call("editOrder", resting.id, symbol, "limit", "buy", 0.9, 58990);
  await fill(resting.id, "0.4");
  const open = await exchange.fetchOpenOrders(symbol);
  assert.deepEqual(open.map((o) => [o.id, o.price, o.filled, o.remaining]), [[resting.id, 58990, 0.7, 0.2]]);
  await call("cancelOrder", resting.id, symbol);
  await assert.rejects(call("cancelOrder", resting.id, symbol), ccxt.OrderNotFound);
  await assert.rejects(placeLimit(), /duplicate/i);
  await call("createOrder", symbol, "market", "sell", 0.5, undefined, named("market", { reduceOnly: category === "linear" || undefined }));
  await exchange.createOrders([{ symbol, type: "limit", side: "buy", amount: 1, price: 61000, params: named("crossing", { postOnly: true }) }]);
}
await exchange.createMarketBuyOrderWithCost(symbols.spot, 120, { clientOrderId: "spent" });
await control("fund", { symbol: "BTC-USDT-PERP" });
await until("the last report", () => streamed.get("spent")?.status === "closed");
assert.equal((await exchange.watchOrderBook(symbols.linear, 1)).bids[0][0], 60000);
assert.equal((await exchange.fetchTicker(symbols.spot)).ask, 60000);

const both = async (method) => [...(await exchange[method](symbols.spot)), ...(await exchange[method](symbols.linear))];
// ccxt calls a spot order closed if it was cancelled after a fill.
const statusOf = (o) => (o.status === "closed" && o.info.orderStatus === "Filled" ? "FILLED" : { closed: "CANCELED", canceled: "CANCELED" }[o.status]);
const fromOrder = (o) => ({ id: o.id, clientId: o.clientOrderId, status: statusOf(o), executed: String(o.filled) });
const [position] = await exchange.fetchPositions();
report({
  orders: {
    stream: [...streamed.values()].map(fromOrder),
    lookups: (await Promise.all([...streamed.values()].map((o) => exchange.fetchOrder(o.id, o.symbol)))).map(fromOrder),
    history: (await both("fetchCanceledAndClosedOrders")).map(fromOrder),
  },
  trades: (await both("fetchMyTrades")).map((t) => ({ id: t.id, qty: String(t.amount), price: String(t.price), fee: String(t.fee.cost) })),
  // ccxt gives what was paid.
  funding: (await exchange.fetchFundingHistory(symbols.linear)).map((f) => `${f.id} ${-f.amount}`),
  position: `${position.contracts} at ${position.entryPrice}`,
  // ccxt's own figure is a float, which cannot hold so large a balance exactly.
  freeBtc: (await exchange.fetchBalance()).info.result.list[0].coin.find((c) => c.coin === "BTC").walletBalance,
});

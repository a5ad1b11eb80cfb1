// ccxt trades spot and a swap on the simulator, as OKX.
import assert from "node:assert/strict";
import ccxt from "ccxt";
import { redirect } from "./ccxt-client.js";
import { control, credentials, fill, report, subscribed, transport, until } from "./harness.js";

const exchange = new ccxt.pro.okx({
  apiKey: credentials.api_key,
  secret: credentials.api_secret,
  password: credentials.passphrase,
  enableRateLimit: false,
  timeout: 30_000,
});
redirect(exchange.urls.api);
await exchange.loadHttpProxyAgent(); // In Node, ccxt needs this for a ws:// URL.
const call = (method, ...args) => exchange[transport === "rest" ? method : `${method}Ws`](...args);

const symbols = { spot: "BTC/USDT", linear: "BTC/USDT:USDT" };
const markets = await exchange.loadMarkets();
assert.deepEqual([markets[symbols.linear].contractSize, markets[symbols.linear].precision.amount], [0.01, 0.1]);
// ccxt counts a swap in contracts, as OKX does.
const perCoin = (symbol) => 1 / (markets[symbol].contractSize ?? 1);
const inCoins = (row, amount) => String(amount / perCoin(row.symbol));

const streamed = new Map();
async function watch(type) {
  for (;;) {
    for (const order of await exchange.watchOrders(undefined, undefined, undefined, { type })) {
      streamed.set(order.id, order);
    }
  }
}
watch("ANY");
await subscribed();

for (const [category, symbol] of Object.entries(symbols)) {
  const named = (id, more) => ({ clientOrderId: category + id, ...more });
  const unit = perCoin(symbol);
  const placeLimit = () => call("createOrder", symbol, "limit", "buy", unit, 59000, named("resting"));
  const resting = await placeLimit();
  assert.equal(resting.status, undefined);
  await assert.rejects(placeLimit(), /51016/);
  await fill(resting.id, "0.3");
  await call("editOrder", resting.id, symbol, "limit", "buy", 0.9 * unit, 58990);
  await fill(resting.id, "0.4");
  const open = await exchange.fetchOpenOrders(symbol);
  assert.deepEqual(open.map((o) => [o.id, o.price, inCoins(o, o.filled), inCoins(o, o.remaining)]), [[resting.id, 58990, "0.7", "0.2"]]);
  await call("cancelOrder", resting.id, symbol);
  await assert.rejects(call("cancelOrder", resting.id, symbol), /51400/);
  await call("createOrder", symbol, "market", "sell", 0.5 * unit, undefined, named("market", { reduceOnly: category === "linear" || undefined }));
  await exchange.createOrders([{ symbol, type: "limit", side: "buy", amount: unit, price: 61000, params: named("crossing", { postOnly: true }) }]);
}
const spent = await exchange.createMarketBuyOrderWithCost(symbols.spot, 120, { clientOrderId: "spent" });
await control("fund", { symbol: "BTC-USDT-PERP" });
await exchange.cancelAllOrdersAfter(120_000);
await until("the last report", () => streamed.get(spent.id)?.status === "closed");
assert.equal((await exchange.watchBidsAsks([symbols.linear]))[symbols.linear].bid, 60000);
assert.equal((await exchange.fetchTicker(symbols.spot)).ask, 60000);

const both = async (method) => [...(await exchange[method](symbols.spot)), ...(await exchange[method](symbols.linear))];
const statuses = { closed: "FILLED", canceled: "CANCELED" };
const fromOrder = (o) => ({ id: o.id, clientId: o.clientOrderId, status: statuses[o.status], executed: inCoins(o, o.filled) });
const [position] = await exchange.fetchPositions();
report({
  orders: {
    stream: [...streamed.values()].map(fromOrder),
    lookups: (await Promise.all([...streamed.values()].map((o) => exchange.fetchOrder(o.id, o.symbol)))).map(fromOrder),
    history: [...(await both("fetchClosedOrders")), ...(await both("fetchCanceledOrders"))].map(fromOrder),
  },
  trades: (await both("fetchMyTrades")).map((t) => ({ id: t.id, qty: inCoins(t, t.amount), price: String(t.price), fee: String(t.fee.cost) })),
  funding: (await exchange.fetchFundingHistory(symbols.linear)).map((f) => `${f.id} ${f.amount}`),
  position: `${inCoins(position, position.contracts)} at ${position.info.avgPx}`,
  // ccxt's own figure is a float, which cannot hold so large a balance exactly.
  freeBtc: (await exchange.fetchBalance()).info.data[0].details.find((d) => d.ccy === "BTC").availBal,
});

// Both clients amend, replace, stop, size by quote and follow quotes on the simulator.
import assert from "node:assert/strict";
import { Spot } from "@binance/spot";
import { connectCcxt } from "./ccxt-client.js";
import { control, credentials, fill, report, transport, until, url, webSocketUrl } from "./harness.js";

const keys = { apiKey: credentials.api_key, apiSecret: credentials.api_secret, timeout: 30_000 };
const official = new Spot({
  configurationRestAPI: { ...keys, basePath: url },
  configurationWebsocketAPI: { ...keys, wsURL: webSocketUrl },
  configurationWebsocketStreams: { wsURL: url.replace("http", "ws") },
});
const socket = await official.websocketAPI.connect();
async function call(restMethod, socketMethod, params) {
  if (transport === "rest") {
    return (await official.restAPI[restMethod](params)).data();
  }
  return (await socket[socketMethod](params).catch((error) => Promise.reject(new Error(error.msg ?? error)))).data;
}
const exchange = await connectCcxt();
const viaCcxt = (method, ...args) => exchange[transport === "rest" ? method : `${method}Ws`](...args);

const symbol = "BTCUSDT";
const limit = { symbol, type: "LIMIT", timeInForce: "GTC", quantity: 1 };
const { orderId } = await call("newOrder", "orderPlace", { ...limit, side: "BUY", price: 50000, newClientOrderId: "amended" });
await fill("amended", "0.25");
const amend = (newQty) => call("orderAmendKeepPriority", "orderAmendKeepPriority", { symbol, orderId, newQty, newClientOrderId: "amended" });
const { amendedOrder } = await amend(0.5);
assert.deepEqual([amendedOrder.clientOrderId, amendedOrder.qty, amendedOrder.cumulativeQuoteQty], ["amended", "0.50000000", "12500.00000000"]);
await assert.rejects(amend(0.5), /would change no state/);
await assert.rejects(amend(0.6), /quantity increase/);
assert.equal((await viaCcxt("fetchOrder", String(orderId), "BTC/USDT")).remaining, 0.25);

const edited = await viaCcxt("editOrder", String(orderId), "BTC/USDT", "limit", "buy", 0.25, 50001, { newClientOrderId: "edited" });
assert.deepEqual([edited.price, edited.status], [50001, "open"]);

const stop = { symbol, side: "SELL", type: "STOP_LOSS", quantity: 1, newClientOrderId: "stop" };
await assert.rejects(call("newOrder", "orderPlace", { ...stop, stopPrice: 61000 }), /would trigger immediately/);
await call("newOrder", "orderPlace", { ...stop, stopPrice: 59000 });
const profit = await exchange.createOrder("BTC/USDT", "limit", "sell", 1, 70000, { takeProfitPrice: 70000, newClientOrderId: "profit" });
assert.equal((await exchange.fetchOrder(profit.id, "BTC/USDT")).triggerPrice, 70000);
const spent = await exchange.createMarketOrderWithCost("BTC/USDT", "buy", 120, { newClientOrderId: "spent" });
assert.deepEqual([spent.filled, spent.cost], [0.002, 120]);

await call("newOrder", "orderPlace", { ...limit, side: "SELL", price: 60000.01, newClientOrderId: "maker" });
await control("fault", { name: "thin-book" });
const taker = { ...limit, side: "BUY", price: 60001, selfTradePreventionMode: "EXPIRE_BOTH", newClientOrderId: "taker" };
assert.equal((await call("newOrder", "orderPlace", taker)).status, "EXPIRED_IN_MATCH");
await control("heal", {});

// Only changes are sent, so the price keeps moving until both subscriptions have begun.
const bids = {};
(await official.websocketStreams.connect()).bookTicker({ symbol }).on("message", (quote) => (bids.official = Number(quote.b)));
exchange.watchBidsAsks(["BTC/USDT"]).then((quotes) => (bids.ccxt = quotes["BTC/USDT"].bid));
let moves = 0;
await until("both clients' quotes", async () => {
  await control("price", { symbol: "BTC-USDT", price: String(58000 + (moves++ % 2)) });
  return bids.official && bids.ccxt;
});
bids.rest = Number((await call("tickerBookTicker", "tickerBook", { symbol })).bidPrice);
assert.deepEqual(Object.values(bids).map((bid) => bid - (bid % 2)), [58000, 58000, 58000]);

assert.equal((await viaCcxt("cancelAllOrders", "BTC/USDT")).length, 2);
const fromRow = (o) => ({ id: String(o.orderId), clientId: o.clientOrderId, status: o.status, executed: o.executedQty });
report({ orders: { history: (await call("allOrders", "allOrders", { symbol })).map(fromRow) } });

// Binance's official client places, watches, queries and cancels on the simulator.
import assert from "node:assert/strict";
import { Spot } from "@binance/spot";
import { credentials, fill, keyType, report, transport, until, url, webSocketUrl } from "./harness.js";

const keys =
  keyType === "hmac"
    ? { apiKey: credentials.api_key, apiSecret: credentials.api_secret }
    : { apiKey: credentials.ed25519_api_key, privateKey: credentials.ed25519_pem };
const client = new Spot({
  configurationRestAPI: { ...keys, basePath: url, timeout: 30_000 },
  configurationWebsocketAPI: { ...keys, wsURL: webSocketUrl, timeout: 30_000 },
  configurationWebsocketStreams: { wsURL: webSocketUrl },
});

const socket = await client.websocketAPI.connect();
if (keyType === "ed25519") {
  await socket.sessionLogon({});
}
const { stream } = await (keyType === "ed25519" ? socket.userDataStreamSubscribe() : socket.userDataStreamSubscribeSignature());
const events = [];
stream.on("message", (event) => events.push(event));

async function call(restMethod, socketMethod, params) {
  if (transport === "rest") {
    return (await client.restAPI[restMethod](params)).data();
  }
  // Over the socket, the client rejects with the venue's error object as it came.
  const reply = await socket[socketMethod](params).catch((error) => Promise.reject(new Error(error.msg ?? error)));
  return reply.data;
}

const symbol = "BTCUSDT";
const info = await call("exchangeInfo", "exchangeInfo", { symbol });
assert.equal(info.symbols[0].filters.find((f) => f.filterType === "PRICE_FILTER").tickSize, "0.01000000");

const limit = { symbol, side: "BUY", type: "LIMIT", timeInForce: "GTC", quantity: 1, price: 59000, newClientOrderId: "resting" };
const resting = await call("newOrder", "orderPlace", limit);
assert.equal(resting.status, "NEW");
await assert.rejects(call("newOrder", "orderPlace", limit), /Duplicate order sent/);
await fill("resting", "0.3");
await fill("resting", "0.4", "58930");

const open = await call("getOpenOrders", "openOrdersStatus", { symbol });
assert.deepEqual(open.map((o) => [o.orderId, o.status, o.cummulativeQuoteQty]), [[resting.orderId, "PARTIALLY_FILLED", "41272.00000000"]]);

const canceled = await call("deleteOrder", "orderCancel", { symbol, origClientOrderId: "resting" });
assert.equal(canceled.origClientOrderId, "resting");
await assert.rejects(call("deleteOrder", "orderCancel", { symbol, orderId: resting.orderId }), /Unknown order sent/);

const market = await call("newOrder", "orderPlace", { symbol, side: "SELL", type: "MARKET", quantity: 0.5, newClientOrderId: "market" });
assert.deepEqual(market.fills.map((f) => [f.price, f.commission, f.commissionAsset]), [["60000.00000000", "30.00000000", "USDT"]]);

const reports = () => events.filter((e) => e.e === "executionReport");
await until("the last report", () => reports().some((e) => e.X === "FILLED"));
assert.deepEqual(reports().map((e) => e.x), ["NEW", "TRADE", "TRADE", "CANCELED", "NEW", "TRADE"]);

const fromRow = (o) => ({ id: String(o.orderId), clientId: o.clientOrderId, status: o.status, executed: o.executedQty });
const streamed = new Map(reports().map((e) => [e.i, { id: String(e.i), clientId: e.C || e.c, status: e.X, executed: e.z }]));
const account = await call("getAccount", "accountStatus", {});
report({
  orders: {
    replies: [{ ...fromRow(canceled), clientId: canceled.origClientOrderId }, fromRow(market)],
    stream: [...streamed.values()],
    lookups: [
      fromRow(await call("getOrder", "orderStatus", { symbol, origClientOrderId: "resting" })),
      fromRow(await call("getOrder", "orderStatus", { symbol, orderId: market.orderId })),
    ],
    history: (await call("allOrders", "allOrders", { symbol })).map(fromRow),
  },
  trades: (await call("myTrades", "myTrades", { symbol })).map((t) => ({ id: String(t.id), qty: t.qty, price: t.price, fee: t.commission })),
  freeBtc: account.balances.find((b) => b.asset === "BTC").free,
});

// bybit-api trades spot and a perpetual on the simulator, and meets Bybit's habits.
import assert from "node:assert/strict";
import { RestClientV5, WebsocketAPIClient, WebsocketClient } from "bybit-api";
import { control, credentials, fill, report, subscribed, transport, until, url } from "./harness.js";

const keys = { key: credentials.api_key, secret: credentials.api_secret };
const quiet = { trace() {}, info() {}, error() {} };
// One URL serves all of a client's sockets, so each path needs a client of its own.
const at = (path) => ({ ...keys, wsUrl: url.replace("http", "ws") + path, pongTimeout: 30_000, recvWindow: 30_000, attachEventListeners: false });
const rest = new RestClientV5({ ...keys, baseUrl: url, recv_window: 30_000 }, { proxy: false });
const trader = new WebsocketAPIClient(at("/v5/trade"), quiet);
const events = new WebsocketClient(at("/v5/private"), quiet);
const books = new WebsocketClient(at("/v5/public/linear"), quiet);

const pushed = { order: [], execution: [], position: [], wallet: [], "orderbook.1.BTCUSDT": [] };
for (const client of [events, books]) {
  client.on("update", ({ topic, data }) => pushed[topic].push(...[data].flat()));
}
events.subscribeV5(["order", "execution", "position", "wallet"], "linear");
books.subscribeV5("orderbook.1.BTCUSDT", "linear");
await subscribed();

const names = { place: "submitNewOrder", amend: "amendOrder", cancel: "cancelOrder", placeAll: "batchSubmitOrders" };
/** Gives the reply in REST's form, whether it is a success or not. */
async function send(verb, ...args) {
  if (transport === "rest") {
    return rest[verb === "place" ? "submitOrder" : names[verb]](...args);
  }
  const reply = await trader[names[verb]](...args).catch((refusal) => refusal);
  return { ...reply, result: reply.data };
}

/** Reads every page, two rows at a time, and gives them oldest first. */
async function all(method, query) {
  const rows = [];
  for (let cursor; cursor !== ""; ) {
    const { retCode, retMsg, result } = await rest[method]({ ...query, limit: 2, ...(cursor && { cursor }) });
    assert.equal(retCode, 0, retMsg);
    rows.unshift(...result.list.reverse());
    cursor = result.nextPageCursor;
  }
  return rows;
}

const symbol = "BTCUSDT";
const codes = { spot: { duplicate: 170141, gone: 170213, tick: 170134 }, linear: { duplicate: 110072, gone: 110001, tick: 10001 } };
const latest = (id) => pushed.order.findLast((o) => o.orderLinkId === id);
for (const [category, code] of Object.entries(codes)) {
  const limit = (id, price, more) => ({ symbol, side: "Buy", orderType: "Limit", qty: "1", price, orderLinkId: `${category}-${id}`, ...more });
  const resting = { category, symbol, orderLinkId: `${category}-resting` };
  const ack = await send("place", { category, ...limit("resting", "59000") });
  assert.deepEqual(Object.keys(ack.result), ["orderId", "orderLinkId"]);
  await fill(resting.orderLinkId, "0.3");
  assert.equal((await send("amend", { ...resting, qty: "0.9", price: "58990" })).retCode, 0);
  assert.equal((await send("amend", { ...resting, qty: "0.9" })).retCode, 10001);
  await fill(resting.orderLinkId, "0.4");
  const open = await all("getActiveOrders", { category, symbol });
  assert.deepEqual(open.map((o) => [o.orderId, o.price, o.leavesQty]), [[ack.result.orderId, "58990", "0.2"]]);
  assert.equal((await send("cancel", resting)).retCode, 0);
  assert.equal((await send("cancel", resting)).retCode, code.gone);
  assert.equal((await send("place", { category, ...limit("resting", "59000") })).retCode, code.duplicate);

  const market = { symbol, side: "Sell", orderType: "Market", qty: "0.5", orderLinkId: `${category}-market` };
  const batch = await send("placeAll", category, [market, limit("off-tick", "59000.001"), limit("crossing", "61000", { timeInForce: "PostOnly" })]);
  assert.deepEqual([batch.retCode, ...batch.retExtInfo.list.map((item) => item.code)], [0, 0, code.tick, 0]);
  await until("the post-only order's end", () => latest(`${category}-crossing`)?.rejectReason === "EC_PostOnlyWillTakeLiquidity");
}
// With no unit, a spot market buy is sized in USDT.
await send("place", { category: "spot", symbol, side: "Buy", orderType: "Market", qty: "120", orderLinkId: "spent" });
await control("fund", { symbol: "BTC-USDT-PERP" });
await control("price", { symbol: "BTC-USDT-PERP", price: "60100" });
await until("funding and a quote", () => pushed.execution.at(-1).execType === "Funding" && pushed["orderbook.1.BTCUSDT"].at(-1)?.b[0][0] === "60100");
assert.equal(pushed.position.at(-1).size, "0.2");
assert.deepEqual((await rest.getActiveOrders({ category: "spot", orderLinkId: "unknown" })).result.list, []);

const both = async (method) => [...(await all(method, { category: "spot" })), ...(await all(method, { category: "linear" }))];
const statuses = { Filled: "FILLED", Cancelled: "CANCELED", PartiallyFilledCanceled: "CANCELED" };
const fromOrder = (o) => ({ id: o.orderId, clientId: o.orderLinkId, status: statuses[o.orderStatus], executed: o.cumExecQty });
const executions = await both("getExecutionList");
const [position] = await all("getPositionInfo", { category: "linear", settleCoin: "USDT" });
const [wallet] = (await rest.getWalletBalance({ accountType: "UNIFIED", coin: "BTC" })).result.list;
report({
  orders: {
    stream: [...new Set(pushed.order.map((o) => o.orderLinkId))].map(latest).map(fromOrder),
    history: (await both("getHistoricOrders")).map(fromOrder),
  },
  trades: executions.filter((e) => e.execType === "Trade").map((e) => ({ id: e.execId, qty: e.execQty, price: e.execPrice, fee: e.execFee })),
  funding: executions.filter((e) => e.execType === "Funding").map((e) => `${e.execId} ${-e.execFee}`),
  position: `${position.size} at ${position.avgPrice}`,
  freeBtc: wallet.coin[0].walletBalance,
});

// okx-api trades spot and a swap on the simulator.
import assert from "node:assert/strict";
import { DefaultLogger, RestClient, WebsocketAPIClient, WebsocketClient } from "okx-api";
import { control, credentials, fill, report, subscribed, transport, until, url, webSocketUrl } from "./harness.js";

const account = { apiKey: credentials.api_key, apiSecret: credentials.api_secret, apiPass: credentials.passphrase };
const quiet = { ...DefaultLogger, trace() {}, info() {} };
const socketOptions = { accounts: [account], wsUrl: webSocketUrl, pongTimeout: 30_000 };
const rest = new RestClient({ ...account, baseUrl: url });
const socket = transport === "rest" ? undefined : new WebsocketAPIClient({ ...socketOptions, attachEventListeners: false }, quiet);

const streamed = new Map();
const stream = new WebsocketClient(socketOptions, quiet);
stream.on("update", ({ data }) => data.forEach((order) => streamed.set(order.ordId, order)));
stream.subscribe({ channel: "orders", instType: "ANY" });
await subscribed();

const instruments = {};
for (const [category, instType] of [["spot", "SPOT"], ["linear", "SWAP"]]) {
  instruments[category] = (await rest.getInstruments({ instType })).find((i) => i.instId.startsWith("BTC-USDT"));
}
const perCoin = ({ instType }) => (instType === "SWAP" ? 1 / instruments.linear.ctVal : 1);
const inCoins = (row, size) => String(size / perCoin(row));

/** Sends a command, and returns its items. The socket names an instrument by its code. */
async function send([overRest, overSocket], { instId, instIdCode }, params) {
  const named = (each) => ({ ...(socket ? { instIdCode } : { instId }), ...each });
  const args = Array.isArray(params) ? params.map(named) : named(params);
  return socket ? (await socket[overSocket](args)).data : rest[overRest](args);
}
const place = ["submitOrder", "submitNewOrder"];
const placeMany = ["submitMultipleOrders", "submitMultipleOrders"];
const amend = ["amendOrder", "amendOrder"];
const cancel = ["cancelOrder", "cancelOrder"];
const refusedWith = (code) => (error) => JSON.stringify(error).includes(`"sCode":"${code}"`);

for (const [category, instrument] of Object.entries(instruments)) {
  const size = (coins) => String(coins * perCoin(instrument));
  const order = (id, more) => ({ clOrdId: category + id, tdMode: category === "spot" ? "cash" : "cross", side: "buy", sz: size(1), ...more });
  const placeLimit = () => send(place, instrument, order("resting", { ordType: "limit", px: "59000" }));
  const [{ ordId, state }] = await placeLimit();
  assert.equal(state, undefined);
  await assert.rejects(placeLimit(), refusedWith(51016));
  await fill(ordId, "0.3");
  await send(amend, instrument, { ordId, newSz: size(0.9), newPx: "58990", reqId: "lower" });
  await until("the amend's result", () => streamed.get(ordId)?.reqId === "lower");
  assert.equal(streamed.get(ordId).amendResult, "0");
  await fill(ordId, "0.4");
  const open = await rest.getOrderList({ instId: instrument.instId });
  assert.deepEqual(open.map((o) => [o.ordId, o.px, inCoins(o, o.sz), inCoins(o, o.accFillSz)]), [[ordId, "58990", "0.9", "0.7"]]);
  await send(cancel, instrument, { ordId });
  await assert.rejects(send(cancel, instrument, { ordId }), refusedWith(51400));
  await send(placeMany, instrument, [
    order("market", { ordType: "market", side: "sell", sz: size(0.5), reduceOnly: category === "linear" }),
    order("crossing", { ordType: "post_only", px: "61000" }),
  ]);
}
// With no tgtCcy, a market buy is sized in the quote asset.
const [spent] = await send(place, instruments.spot, { clOrdId: "spent", tdMode: "cash", side: "buy", ordType: "market", sz: "120" });
await control("fund", { symbol: "BTC-USDT-PERP" });
await rest.cancelAllAfter({ timeOut: "120" });
await until("the last report", () => streamed.get(spent.ordId)?.state === "filled");
assert.equal((await rest.getAccountConfiguration())[0].posMode, "net_mode");

/** Reads a listing two rows at a time. */
async function paged(method, id, params) {
  const rows = [];
  for (let page = await rest[method]({ ...params, limit: "2" }); page.length > 0; ) {
    rows.push(...page);
    page = await rest[method]({ ...params, limit: "2", after: page.at(-1)[id] });
  }
  return rows;
}
const fromOrder = (o) => ({ id: o.ordId, clientId: o.clOrdId, status: o.state.toUpperCase(), executed: inCoins(o, o.accFillSz) });
const lookUp = ({ instId, clOrdId }) => rest.getOrderDetails({ instId, clOrdId });
const history = (instType) => paged("getOrderHistory", "ordId", { instType });
const [position] = await rest.getPositions();
report({
  orders: {
    stream: [...streamed.values()].map(fromOrder),
    lookups: (await Promise.all([...streamed.values()].map(lookUp))).flat().map(fromOrder),
    history: [...(await history("SPOT")), ...(await history("SWAP"))].map(fromOrder),
  },
  trades: (await paged("getFills", "billId", {})).map((t) => ({ id: t.tradeId, qty: inCoins(t, t.fillSz), price: t.fillPx, fee: String(-t.fee) })),
  funding: (await rest.getBills({ type: "8" })).map((bill) => `${bill.billId} ${bill.pnl}`),
  position: `${inCoins(position, position.pos)} at ${position.avgPx}`,
  freeBtc: (await rest.getBalance({ ccy: "BTC" }))[0].details[0].availBal,
});

// An order's page: what it is now, and every event that made it so.
import { cancel, mayCancel } from "./actions.js";
import { paced, post } from "./api.js";
import { marksOf } from "./desk.js";
import { badge, byId, facts, fill, h, span, table } from "./dom.js";
import { findingsTable } from "./findings.js";
import { age, amount, clock, dated, describe, duration, explain, millis } from "./format.js";
import { fillsPlot } from "./plot.js";

/** A table shows an order's newest rows, as one that is requoted all day has thousands. */
const MAX_ROWS = 500;
const CALLS = /** @type {const} */ (["place", "cancel", "resize"]);

export class OrderPage {
  /** @type {Step[]} */
  #steps = [];
  /** @type {Order | null} */
  #order = null;
  #problem = "";
  #stepsDrawn = 0;

  /** @param {import("./desk.js").Desk} desk @param {string} account @param {string} ref */
  constructor(desk, account, ref) {
    this.desk = desk;
    this.account = account;
    this.ref = ref;
    fill(byId("view-order"), h("div"), h("div"));
  }

  #load = paced(async () => {
    /** @type {Outcome<{order: Order, steps: Step[], more: boolean}>} */
    const result = await post("/console/timeline", { account: this.account, ref: this.ref, after_version: this.#steps.at(-1)?.event.version ?? 0 }, 5000);
    this.#problem = result.outcome === "accepted" ? "" : explain(result.error);
    if (result.outcome === "accepted") {
      this.#order = result.reply.order;
      this.ref = this.#order.order_id; // A key may come to mean another order too.
      this.#steps.push(...result.reply.steps);
    }
    this.desk.changed();
  });

  draw() {
    const { desk } = this;
    const view = byId("view-order");
    const fed = this.#order && desk.order(this.account, this.#order.order_id);
    const order = (desk.opened = fed && this.#order && fed.version > this.#order.version ? fed : this.#order);
    this.#load(!this.#problem && order !== null && order.version > this.#steps.length);
    const back = h("a", { href: "#/orders" }, "← Orders");
    if (!order) {
      fill(view.children[0], h("div", { class: "order-head" }, back), h("p", { class: this.#problem ? "problem" : "muted" }, this.#problem || "Loading…"));
      return;
    }
    desk.selected = { account: order.account, id: order.order_id };
    const marks = marksOf(order, desk.staleness()(order) || (this.#problem && `this page cannot be refreshed: ${this.#problem}`));
    const fills = fillsOf(this.#steps);
    const plotted = { width: view.querySelector(".plot")?.clientWidth ?? 300, height: 170 };
    fill(view.children[0],
      h("div", { class: "order-head" }, back, h("h2", {}, describe(order)), h("strong", { class: order.status, id: "order-status" }, order.status),
        h("span", {}, ...marks.map(badge)), mayCancel(desk, order) && h("button", { onclick: () => cancel(desk) }, "Cancel…")),
      ...marks.filter(({ tone }) => tone).map(({ label, why }) => h("p", { class: "warning" }, h("strong", {}, `${label}: `), why)),
      order.status === "CANCEL_REQUESTED" && h("p", { class: "warning" }, "The venue has not confirmed the cancel. The order can still fill."),
      order.end_reason && h("p", {}, h("strong", {}, "It ended with "), explain(order.end_reason)),
      h("div", { class: "order-top" },
        h("div", {}, h("h3", {}, "Execution"), execution(order, desk.now())),
        h("div", {}, h("h3", {}, "Identity"), identity(order, desk.session.trace_viewer)),
        h("div", {}, h("h3", {}, "Fills by time and price"),
          fills.length > 0 ? h("div", { class: "plot" }, fillsPlot(plotted, order, fills.slice(-MAX_ROWS), millis(order.created_at))) : h("p", { class: "muted" }, "No trade is known."))));

    if (this.#stepsDrawn === this.#steps.length) return;
    this.#stepsDrawn = this.#steps.length;
    const findings = this.#steps.filter(({ event }) => event.diverged || event.anomaly).map(({ event }) => ({ account: this.account, order, event }));
    fill(view.children[1],
      ...section("Timeline", this.#steps, "", (steps) => timeline(steps, millis(order.created_at))),
      ...section("Attempts and the venue’s replies", attemptsOf(this.#steps), "Truefill has sent nothing for this order.", attempts),
      ...section("Fills", fills, "No trade is known.", trades),
      ...section("Divergences and anomalies", findings, "The venue has never disagreed about this order.", findingsTable));
  }
}

/** @template T @param {string} title @param {T[]} items @param {string} none @param {(items: T[]) => Child} show */
function section(title, items, none, show) {
  return [
    h("h3", {}, title),
    items.length > MAX_ROWS && h("p", { class: "muted" }, `The newest ${MAX_ROWS} of ${amount(items.length)}. \`truefill order explain\` prints them all.`),
    items.length > 0 ? show(items.slice(-MAX_ROWS)) : h("p", { class: "muted" }, none),
  ];
}

/** @param {string | null} text */
const figure = (text) => text && span(text, "figure");

/** @param {Order} o @param {number} now */
const execution = (o, now) => facts([
  ["Terms", [o.type, o.time_in_force, o.post_only && "post-only", o.reduce_only && "reduce-only"].filter(Boolean).join(", ")],
  ["Trigger", o.trigger && `${o.trigger}${o.trigger_price ? ` at ${amount(o.trigger_price)}` : ""}`],
  ["At the venue", [o.venue_type, o.closes_position && "closes the whole position", o.pair_id && `one of the pair ${o.pair_id}`].filter(Boolean).join(", ")],
  ["Executed", figure(amount(o.executed_qty))],
  ["Remaining", figure(amount(o.remaining_qty))],
  ["Avg price", figure(amount(o.avg_price) || "–")],
  ["Fees", figure(o.fees.map((fee) => `${amount(fee.amount)} ${fee.asset}`).join(", ") || "–")],
  ["Verified", figure(o.last_verified_at ? `${age(now - millis(o.last_verified_at))} ago` : "never")],
  ["Created", figure(dated(millis(o.created_at)))],
]);

/** @param {Order} o @param {string} viewer */
function trace(o, viewer) {
  const sampled = Number.parseInt(o.traceparent.slice(-1), 16) % 2 === 1;
  if (!sampled) return h("span", {}, figure(o.trace_id), h("div", { class: "muted" }, "not sampled"));
  return viewer ? h("a", { class: "figure", href: viewer + o.trace_id, target: "_blank", rel: "noreferrer" }, o.trace_id) : figure(o.trace_id);
}

/** @param {Order} o @param {string} viewer */
const identity = (o, viewer) => facts([
  ["Key", figure(o.key)],
  ["Account", o.account],
  ["Strategy", o.strategy],
  ["Order ID", figure(o.order_id)],
  ["Venue ID", figure(o.venue_order_id || "not known")],
  ["Parent", figure(o.parent_id)],
  ["Trace", o.trace_id && trace(o, viewer)],
  ["Tags", Object.keys(o.tags).length > 0 && h("ul", {}, ...Object.entries(o.tags).map(([name, value]) => h("li", { class: "figure" }, `${name} = ${value}`)))],
]);

/** @param {LedgerEvent} e */
const troubled = (e) => CALLS.some((name) => e[`${name}_in_doubt`] ?? e[`${name}_failed`]) || e.diverged || e.anomaly || e.disputed || e.corrected;

/** @param {Step[]} steps @param {number} created */
const timeline = (steps, created) => table(["#:number", "Time:figure muted", "After:number", "Status", "Event:prose"], steps.map(({ event, text }) => {
  const at = millis(event.recorded_at);
  return {
    kind: troubled(event) ? "warned" : undefined,
    cells: [String(event.version), clock(at, true), `+${duration(at - created)}`, span(event.status ?? "", event.status ?? ""), text],
  };
}));

/** @typedef {{call: string, leg: number, attempt: number, at: number, doubt?: string, answer?: Step}} Sent */

/** Pairs each request that left with the first word on what became of it. @param {Step[]} steps */
function attemptsOf(steps) {
  /** @type {Sent[]} */
  const sent = [];
  for (const step of steps) {
    const { event } = step;
    for (const call of CALLS) {
      const [started, failed, doubted] = [event[`${call}_started`], event[`${call}_failed`], event[`${call}_in_doubt`]];
      if (started) sent.push({ call, leg: started.leg, attempt: started.attempt, at: millis(event.recorded_at) });
      const fact = event.reported ?? event.traded;
      const shown = { place: fact, cancel: /^(confirm_cancel|cancel_too_late|retire_leg|expire|no_replacement)$/.test(event.transition) ? fact : undefined, resize: event.amended }[call];
      const about = failed ?? doubted;
      const own = about ?? shown
        ? sent.findLast((s) => s.call === call && s.leg === (about ?? shown)?.leg && (!about || s.attempt === about.attempt))
        : call === "place" && event.unplaced && sent.findLast((s) => s.call === call);
      if (own && doubted) own.doubt = doubted.reason;
      else if (own) own.answer ??= step;
    }
  }
  return sent;
}

/** @param {Sent[]} sent */
const attempts = (sent) => table(["Request", "Leg:number", "Attempt:number", "Sent:figure muted", "Settled after:number", "Reply:prose"], sent.map((s) => ({
  kind: s.answer ? undefined : "warned",
  cells: [s.call, String(s.leg), String(s.attempt), clock(s.at, true), s.answer ? duration(millis(s.answer.event.recorded_at) - s.at) : "–",
    [s.doubt && span(`In doubt: ${s.doubt}. `, "doubt"), s.answer?.text ?? "No answer is recorded."]],
})));

/** @param {Step[]} steps */
function fillsOf(steps) {
  /** @type {{at: number, leg: number, trade: Trade, source: string, voided: boolean}[]} */
  const fills = [];
  for (const { event } of steps) {
    const { traded, corrected, trade_restated: restated } = event;
    if (traded?.trade) fills.push({ at: millis(traded.trade.venue_time ?? event.recorded_at), leg: traded.leg, trade: traded.trade, source: traded.source, voided: false });
    for (const known of restated ? fills : []) {
      if (!known.voided && known.leg === restated?.leg && known.trade.trade_id === restated.now.trade_id) known.trade = restated.now;
    }
    for (const { trade_id: id } of corrected?.voided ?? []) {
      for (const known of fills) known.voided ||= known.leg === corrected?.leg && known.trade.trade_id === id;
    }
  }
  return fills;
}

/** @param {Trade} trade */
const feesOf = ({ fee, fee_asset: asset, other_fees: others }) =>
  fee ? [{ amount: fee, asset }, ...others].map((paid) => `${amount(paid.amount)} ${paid.asset}`).join(", ") : "not known";

/** @param {ReturnType<typeof fillsOf>} fills */
const trades = (fills) => table(["Venue time:figure muted", "Trade:figure", "Qty:number", "Price:number", "Fee:number", "Liquidity", "Learnt from:prose"],
  fills.map(({ at, trade, source, voided }) => ({
    cells: [clock(at, true), trade.trade_id, amount(trade.qty), amount(trade.price), feesOf(trade), trade.maker ? "maker" : "taker",
      [`${source} `, voided && badge({ label: "VOIDED", tone: "bad", why: "the venue’s records no longer have this trade" })]],
  })));

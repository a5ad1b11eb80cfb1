// Cancel, halt and resume. They report their own outcome, and leave it to the feed to change an order.
import { ended, forLoss } from "./account.js";
import { call } from "./api.js";
import { standing } from "./desk.js";
import { ask, facts, h, live, notify, option } from "./dom.js";
import { amount, describe, explain } from "./format.js";

/** @typedef {import("./desk.js").Desk} Desk */
/** @typedef {{matched: number, spared_count: number, repeated: boolean, warning: string}} StopReply */

/** @param {StopReply} reply */
const cancelsRecorded = ({ matched, spared_count: spared }) =>
  `recorded. Open orders matched: ${matched}. ${spared ? `Protective orders spared: ${spared}. ` : ""}Each order’s status shows when the venue confirms its cancel.`;

/** @template T @param {string} what @param {string} method @param {object} request @param {(reply: T) => string} accepted */
async function send(what, method, request, accepted) {
  notify(`${what}: sent, with no answer yet.`, "doubt");
  /** @type {Outcome<T>} */
  const result = await call(method, request);
  if (result.outcome === "accepted") notify(`${what}: ${accepted(result.reply)}`);
  else if (result.outcome === "refused") notify(`${what}: REFUSED. ${explain(result.error)}`, "bad");
  else notify(`${what}: UNKNOWN. It may or may not have been accepted. ${result.error.message}.`, "doubt");
}

/** @param {Desk} desk @param {Order | null} order */
export const mayCancel = (desk, order) =>
  order !== null && !order.external && !ended(order) && desk.tradable.some(({ name }) => name === order.account);

/** @param {Desk} desk @param {Order | null} order */
export async function cancel(desk, order = desk.selectedOrder) {
  if (!order || !mayCancel(desk, order)) return;
  const body = [
    live(() => {
      const now = desk.order(order.account, order.order_id) ?? order;
      return [facts([
        ["Account", now.account], ["Strategy", now.strategy], ["Key", now.key], ["Status", standing(desk, now)], ["Remaining", amount(now.remaining_qty)],
      ])];
    }),
    h("p", { class: "muted" }, "The order can still fill until the venue confirms the cancel."),
  ];
  if (!(await ask(`Cancel ${describe(order)}?`, body, "Cancel the order"))) return;
  await send(`Cancel of ${order.key || order.order_id}`, "Cancel", { account: order.account, ref: order.order_id, by: "ORDER_ID" },
    (/** @type {{too_late: boolean, order: Order}} */ reply) =>
      reply.too_late ? `too late, as the order is ${reply.order.status}.` : "recorded. The order’s status shows when the venue confirms it.");
}

/** The fields that say whose orders an action reaches. @param {Desk} desk */
function scope(desk) {
  const { role, name } = desk.session;
  const every = desk.tradable.length > 1 && option("", "Every account");
  return [
    h("label", {}, "Account", h("select", { name: "account" }, every, ...desk.tradable.map((account) => option(account.name)))),
    h("label", {}, "Strategy", h("input", { name: "strategy", placeholder: "Every strategy", value: role === "strategy" && name, readonly: role === "strategy" })),
  ];
}

/** Sends a stop to the chosen accounts at once. @param {Desk} desk @param {string} method @param {Record<string, unknown>} request */
function stop(desk, method, request) {
  const accounts = request.account ? [String(request.account)] : desk.tradable.map(({ name }) => name);
  return Promise.all(accounts.map(async (account) => {
    /** @type {Outcome<StopReply>} */
    const result = await call(method, { ...request, account });
    return { account, result };
  }));
}

/** @param {string} what @param {Awaited<ReturnType<typeof stop>>} results @param {(reply: StopReply) => string} accepted */
function report(what, results, accepted) {
  const lines = results.map(({ account, result }) => {
    if (result.outcome === "accepted") return `${what} on ${account}: ${accepted(result.reply)} ${result.reply.warning}`;
    if (result.outcome === "refused") return `${what} on ${account}: REFUSED. ${explain(result.error)}.`;
    return `${what} on ${account}: UNKNOWN, so repeat it. ${result.error.message}.`;
  });
  const failed = results.some(({ result }) => result.outcome !== "accepted");
  const warned = results.some(({ result }) => result.outcome === "accepted" && result.reply.warning);
  notify(lines.join(" ") + (failed ? " `truefill panic` halts and cancels without the services." : ""), failed ? "bad" : warned ? "doubt" : "");
}

/** @param {Desk} desk */
export async function halt(desk) {
  if (desk.tradable.length === 0) return;
  const values = await ask("Halt trading", [
    h("label", {}, "Reason", h("input", { name: "reason", placeholder: "Halted from the console" })),
    ...scope(desk),
    h("label", { class: "check" }, h("input", { type: "checkbox", name: "cancel" }), "Also cancel the open orders, but spare protective stops"),
    h("label", { class: "check" }, h("input", { type: "checkbox", name: "all" }), "Cancel every open order, protective stops too"),
    h("p", { class: "muted" }, "New orders, exits too, are refused until an operator resumes. Cancels and flattens still pass."),
  ], "Halt");
  if (!values) return;
  notify("Halt: sent, with no answer yet.", "doubt");
  const request = { ...values, reason: values.reason || "Halted from the console", cancel: "cancel" in values || "all" in values, all: "all" in values };
  report("Halt", await stop(desk, "Halt", request), request.cancel ? cancelsRecorded : () => "recorded.");
  desk.poll(true);
}

/** @param {Desk} desk */
export async function cancelAll(desk) {
  const values = await ask("Cancel all open orders", [
    ...scope(desk),
    h("label", {}, "Symbol", h("input", { name: "symbol", list: "symbols", placeholder: "Every symbol" })),
    h("p", { class: "muted" }, "The blotter’s filters do not apply. Protective stops are cancelled too. Orders that Truefill did not place stay open."),
  ], "Cancel them all");
  if (!values) return;
  if (!values.symbol?.trim()) delete values.symbol; // Every symbol is asked for by naming none.
  notify("Cancel-all: sent, with no answer yet.", "doubt");
  report("Cancel-all", await stop(desk, "CancelAll", values), cancelsRecorded);
}

/** @param {Desk} desk @param {string} account @param {string} strategy */
export async function resume(desk, account, strategy) {
  const whom = strategy ? `strategy ${strategy} on ${account}` : account;
  // The dialog's list stands still, so that a halt cannot slip into it just before the click.
  const halts = desk.accounts.get(account)?.halts ?? [];
  const seen = halts.filter((halt) => halt.strategy === strategy);
  const body = [
    h("ul", {}, ...seen.map(({ reason }) => h("li", {}, `Halted: ${reason}`))),
    h("p", {}, seen.length < halts.length ? "This lifts only these. The account’s other halts stay." : "This lifts them, so that they refuse no more orders."),
    seen.some(forLoss) && h("p", { class: "doubt" }, "The loss limit then counts from the present loss, so as much can be lost again today."),
  ];
  if (seen.length === 0 || !(await ask(`Resume ${whom}?`, body, "Resume", "primary"))) return;
  await send(`Resume of ${whom}`, "Resume", { account, strategy, halts: seen.map((halt) => halt.request_id) },
    (/** @type {StopReply} */ reply) => (reply.repeated ? "there was no halt." : "recorded."));
  desk.poll(true);
}

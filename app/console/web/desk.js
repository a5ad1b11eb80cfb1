// What the page knows, and how far it can be trusted.
import { Account, concluded, ended, forLoss } from "./account.js";
import { paced, post } from "./api.js";
import { badge, h, span } from "./dom.js";
import { age, millis } from "./format.js";

// A status takes 2 s when a service does not answer.
const PATIENCE = 5000;

export class Desk {
  /** The order that actions apply to. @type {{account: string, id: string} | null} */
  selected = null;
  /** The order whose page is open, which need not be in the blotter. @type {Order | null} */
  opened = null;
  #skew = 0;
  #answeredAt = 0;
  #problem = "";

  /** @param {Session} session @param {() => void} changed */
  constructor(session, changed) {
    this.session = session;
    this.changed = changed;
    this.accounts = new Map(session.accounts.map((settings) => [settings.name, new Account(settings, this.now, changed)]));
  }

  /** The server's clock, as this machine's may be anything. */
  now = () => Date.now() + this.#skew;

  tend() {
    this.poll();
    for (const account of this.accounts.values()) account.tend();
  }

  poll = paced(async () => {
    /** @type {Outcome<{now: string, accounts: Record<string, AccountStatus>}>} */
    const result = await post("/console/overview", {}, PATIENCE);
    this.#problem = result.outcome === "accepted" ? "" : result.error.message;
    if (result.outcome === "accepted") {
      this.#answeredAt = Date.now();
      this.#skew = millis(result.reply.now) - this.#answeredAt;
      for (const account of this.accounts.values()) {
        account.status = result.reply.accounts[account.name] ?? null;
        account.activity?.forgetOld(this.now());
      }
    }
    this.changed();
  });

  /** Whether the page has no recent word from Truefill. */
  get lost() {
    return Boolean(this.#problem) || Math.abs(Date.now() - this.#answeredAt) > PATIENCE + 1000;
  }

  /** Answers "is what I see true?". @returns {{state: string, reasons: string[]}} */
  get verdict() {
    if (!this.#answeredAt && !this.#problem) return { state: "CONNECTING", reasons: ["Nothing is known yet."] };
    if (this.lost) {
      const since = this.#answeredAt ? ` The last answer came ${age(Date.now() - this.#answeredAt)} ago.` : "";
      const cause = this.#problem && ` ${this.#problem}.`;
      return { state: "DISCONNECTED", reasons: [`This page has lost its connection, and everything on it is stale.${cause}${since}`] };
    }
    const accounts = [...this.accounts.values()];
    const own = this.session.role === "strategy" ? this.session.name : "";
    const halts = accounts.flatMap((account) =>
      account.halts.filter(({ strategy }) => !strategy || strategy === own)
        .map((halt) => `${account.name}: ${forLoss(halt) ? "only exits pass" : "halted"}: ${halt.reason}`));
    const reasons = accounts.flatMap((account) => account.reasons.map((reason) => `${account.name}: ${reason}`));
    return { state: halts.length > 0 ? "HALTED" : reasons.length > 0 ? "DEGRADED" : "SAFE", reasons: [...halts, ...reasons] };
  }

  /** Returns a function that says why an order is stale, or "". It is good for one pass over the orders. */
  staleness() {
    const { lost } = this;
    const accounts = new Map([...this.accounts].map(([name, account]) => [name, { all: account.unverified, some: account.status?.books?.orders_stale }]));
    return (/** @type {Order} */ order) => {
      if (lost) return "this page has lost its connection";
      if (concluded(order)) return "";
      const { all, some } = accounts.get(order.account) ?? {};
      // The order's own flag may date from an outage that is over.
      return all || ((order.stale && some) || order.disputed_since ? "nothing recent vouches for these figures" : "");
    };
  }

  /** An order as the feed last gave it. @param {string} account @param {string} id */
  order(account, id) {
    return this.accounts.get(account)?.rows.get(id)?.order;
  }

  get selectedOrder() {
    return this.opened ?? (this.selected && this.order(this.selected.account, this.selected.id)) ?? null;
  }

  /** The accounts on which this login may place, cancel and halt. */
  get tradable() {
    return this.session.role === "analyst" ? [] : this.session.accounts.filter((account) => !account.watch_only);
  }
}

/** What must be said beside an order's status, the gravest first. @param {Order} order @param {string} stale @returns {Mark[]} */
export function marksOf(order, stale) {
  /** @type {[unknown, string, string, string][]} */
  const marks = [
    [order.in_doubt, "IN DOUBT", "doubt", order.doubt_reason || "the outcome of a request is unknown"],
    [order.disputed_since, "DISPUTED", "doubt", "the venue’s records show less than is booked"],
    [stale, "STALE", "stale", stale],
    [order.overfilled, "OVERFILLED", "bad", "the venue executed more than was ordered"],
    [!order.fills_complete, "FILLS INCOMPLETE", "stale", "the venue reports more executed than the known trades add up to"],
    [order.fees_pending, "FEES PENDING", "stale", "some trade came without its fee, which is being fetched"],
    [order.amend?.state === "PENDING", "AMENDING", "stale", "the venue has not confirmed the new terms"],
    [order.anomalies, "ANOMALY", "bad", "the venue said something that fits no rule"],
    [order.protective && !ended(order), "PROTECTIVE", "", "this stop can only reduce its strategy’s position, so a halt spares it"],
    [order.triggered_at, "TRIGGERED", "", "the market has reached its trigger price"],
    [order.recovered, "RECOVERED", "", "the ledger had lost this order"],
    [order.external, "EXTERNAL", "", `Truefill did not place this order${ended(order) ? "" : ". To cancel it, use `truefill order cancel --external`"}`],
    [["LIQUIDATION", "AUTO_DELEVERAGING", "SETTLEMENT", "TRANSFER"].includes(order.origin ?? ""), order.origin ?? "", "doubt", "the venue itself made this order"],
  ];
  return marks.flatMap(([applies, label, tone, why]) => (applies ? [{ label, tone, why }] : []));
}

/** An order's status, with its marks. @param {Desk} desk @param {Order} order */
export const standing = (desk, order) =>
  h("span", {}, span(order.status, order.status), " ", ...marksOf(order, desk.staleness()(order)).map(badge));

/** @param {string} account @param {string} ref */
export const orderLink = (account, ref) => `#/order/${account}/${encodeURIComponent(ref)}`;

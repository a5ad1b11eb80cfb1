// One account as the page knows it. Only the feed, and history from before it, change an order here.
import { Activity } from "./activity.js";
import { openFeed, paced, post } from "./api.js";
import { age, millis } from "./format.js";

/** How many finished orders are kept. The ones that can still change are all kept. */
export const KEPT_FINISHED = 5000;
// The feed sends a page each second, also with nothing to tell.
const SILENT_AFTER = 3500;
const REOPEN_AFTER = 12000;
const MAX_ON_SCREEN = 100;
const SWEEP = 200;

/** @param {Order} order */
export const ended = (order) => ["FILLED", "CANCELED", "REJECTED", "EXPIRED"].includes(order.status);

/** Whether nothing about the order can still change. @param {Order} order */
export const concluded = (order) => ended(order) && order.fills_complete && !order.fees_pending && !order.disputed_since;

/** Whether a halt is a daily loss limit's, which lets exits pass. @param {Halt} halt */
export const forLoss = (halt) => halt.request_id.startsWith("loss-");

export class Account {
  /** @type {Map<string, Row>} */
  rows = new Map();
  /** Rises whenever the rows change. */
  revision = 0;
  /** @type {Set<string>} */
  inDoubt = new Set();
  /** @type {AccountStatus | null} */
  status = null;
  /** @type {FeedHealth | null} */
  health = null;
  /** Null until the first snapshot is whole. @type {Activity | null} */
  activity = null;
  /** Where history goes on, or null at its end. @type {string | null} */
  older = "";
  /** The orders whose verification times matter now. @type {string[]} */
  onScreen = [];

  /** Oldest first. @type {Set<string>} */
  #finished = new Set();
  /** @type {WebSocket | null} */
  #socket = null;
  #cursor = "";
  /** The snapshot so far, while one is arriving. @type {Order[] | null} */
  #snapshot = null;
  #heardAt = 0;
  #openedAt = 0;
  #caughtUpAt = 0;
  #problem = "waiting for the feed";
  #swept = 0;

  /** @param {AccountSettings} settings @param {() => number} now the server's clock @param {() => void} changed */
  constructor(settings, now, changed) {
    this.name = settings.name;
    this.settings = settings;
    this.now = now;
    this.changed = changed;
  }

  /** Keeps the feed open. It is called several times a second. */
  tend() {
    const idle = Date.now() - Math.max(this.#heardAt, this.#openedAt);
    if (Math.abs(idle) > (this.#socket ? REOPEN_AFTER : 1000)) this.#open();
    if (this.activity && this.older === "") this.loadOlder();
    if (!document.hidden) this.verify();
  }

  #open() {
    this.#socket?.close();
    const socket = (this.#socket = openFeed(this.name, this.#cursor));
    this.#openedAt = Date.now();
    this.#snapshot = this.#cursor ? null : [];
    socket.onmessage = (message) => {
      if (socket !== this.#socket) return;
      this.#take(JSON.parse(message.data));
      this.changed();
    };
    socket.onclose = () => {
      if (socket !== this.#socket) return;
      this.#socket = null;
      this.#problem ||= "the feed’s connection is closed";
      this.changed();
    };
  }

  /** @param {FeedPage} page */
  #take(page) {
    if (page.error) {
      this.#problem = `the feed ended: ${page.error.message}`;
      if (page.error.code === "CURSOR_EXPIRED") this.#cursor = "";
      return;
    }
    this.#heardAt = Date.now();
    this.health = page.health;
    const at = page.health ? millis(page.health.at) : this.now();
    if (page.snapshot && this.#snapshot) {
      this.#snapshot.push(...page.snapshot.orders);
      if (!page.snapshot.complete) {
        this.#problem = "loading the open orders";
        return;
      }
      this.#reset(this.#snapshot, at);
    }
    for (const { events, order } of page.updates) {
      if (order) this.#keep(order);
      this.activity?.note(events, order, true);
    }
    this.#cursor = page.cursor;
    this.#problem = "";
    if (!page.more || page.snapshot) this.#caughtUpAt = at;
  }

  /** @param {Order[]} orders @param {number} at */
  #reset(orders, at) {
    for (const all of [this.rows, this.#finished, this.inDoubt]) all.clear();
    for (const order of orders) this.#keep(order);
    this.activity = new Activity(this.name, at);
    this.#snapshot = null;
    this.older = "";
    this.revision++;
  }

  /** @param {Order} order */
  #keep(order) {
    const id = order.order_id;
    const row = this.rows.get(id);
    if (row && row.order.version > order.version) return;
    if (row) Object.assign(row, { order, haystack: undefined });
    else this.rows.set(id, { id, order, created: millis(order.created_at), haystack: undefined });
    this.inDoubt[order.in_doubt ? "add" : "delete"](id);
    this.#finished[concluded(order) ? "add" : "delete"](id);
    if (this.#finished.size > KEPT_FINISHED) {
      // A tenth at a time, as finding a set's first member gets slower with each one that has been deleted.
      for (const oldest of [...this.#finished].slice(0, KEPT_FINISHED / 10)) {
        for (const all of [this.rows, this.#finished, this.inDoubt]) all.delete(oldest);
      }
      this.trimmed = true;
    }
    this.revision++;
  }

  /** Whether finished orders have been dropped to make room. */
  trimmed = false;

  get hasOlder() {
    return Boolean(this.older) && !this.trimmed && this.#finished.size < 0.9 * KEPT_FINISHED;
  }

  loadOlder = paced(async () => {
    const { activity, older } = this;
    if (!activity || older === null) return;
    /** @type {Outcome<{orders: {order: Order, events: LedgerEvent[], more: boolean}[], next_cursor: string}>} */
    const result = await post("/console/history", { account: this.name, cursor: older });
    if (result.outcome !== "accepted" || activity !== this.activity) return;
    const { orders, next_cursor: next } = result.reply;
    const later = this.#finished;
    this.#finished = new Set();
    for (const { order, events } of orders.toReversed()) {
      if (concluded(order) && !this.rows.has(order.order_id)) this.#keep(order);
      activity.note(events, order, false);
    }
    for (const id of later) this.#finished.add(id);
    const oldest = orders.at(-1)?.order;
    if (!orders.some(({ more }) => more)) {
      activity.wholeSince = next ? Math.min(activity.wholeSince, oldest ? millis(oldest.created_at) : Infinity) : 0;
    }
    this.older = next || null;
    this.changed();
  }, 300);

  /** The feed leaves out verifications that change nothing, so they are asked for. */
  verify = paced(async () => {
    if (this.feedProblem) return;
    const ids = this.onScreen.slice(0, MAX_ON_SCREEN);
    if (this.status?.books?.orders_stale && !this.unverified) {
      // Some order is stale by itself, and it may be anywhere in the blotter.
      const all = [...this.rows.keys()].filter((id) => !this.#finished.has(id));
      this.#swept = this.#swept + SWEEP < all.length ? this.#swept + SWEEP : 0;
      ids.push(...all.slice(this.#swept, this.#swept + SWEEP));
    }
    if (ids.length === 0) return;
    /** @type {Outcome<{orders: Pick<Order, "order_id" | "version" | "last_verified_at" | "stale">[]}>} */
    const result = await post("/console/verified", { account: this.name, orders: ids }, 5000);
    if (result.outcome !== "accepted") return;
    for (const reading of result.reply.orders) {
      const order = this.rows.get(reading.order_id)?.order;
      if (order?.version === reading.version) Object.assign(order, reading);
    }
    this.changed();
  });

  /** How far the page's view trails the feed, beyond the second between heartbeats. */
  get lag() {
    return Math.max(0, this.now() - this.#caughtUpAt - 1500);
  }

  /** Why the page may be missing news of this account, or "". */
  get feedProblem() {
    if (this.#problem) return this.#problem;
    const silence = Math.abs(Date.now() - this.#heardAt);
    if (silence > SILENT_AFTER) return `the feed has been silent for ${age(silence)}`;
    return this.lag > SILENT_AFTER ? `this page is ${age(this.lag)} behind the feed` : "";
  }

  /** The venue's stream, by whichever of the fsm and the feed has the worse news. Without the fsm, nobody records a change. */
  get stream() {
    if (!this.status?.books) return null;
    const known = [this.status.books.stream, this.feedProblem ? null : this.health?.stream].filter(Boolean);
    return known.find((state) => state !== "LIVE") ?? known[0] ?? null;
  }

  get staleAfter() {
    return this.status?.books?.stale_after_ms || this.settings.stale_after_ms;
  }

  /** @returns {number | null} */
  get verifiedAt() {
    const times = [this.status?.books?.last_verified_at, this.health?.last_verified_at].flatMap((at) => (at ? [millis(at)] : []));
    return times.length > 0 ? Math.max(...times) : null;
  }

  /** Why nothing vouches for any of the account's open orders, or "". */
  get unverified() {
    if (this.feedProblem) return this.feedProblem;
    if (!this.status?.books) return "the fsm does not answer";
    if (this.stream !== "LIVE") return "reconnecting, verifying orders";
    return this.now() - (this.verifiedAt ?? 0) > this.staleAfter ? "the account’s last verification is too old" : "";
  }

  /** @returns {Halt[]} */
  get halts() {
    const fed = this.feedProblem && this.status?.books ? [] : this.health?.halts;
    return [...new Map([...(fed ?? []), ...(this.status?.halts ?? [])].map((halt) => [`${halt.strategy} ${halt.reason}`, halt])).values()];
  }

  /** Why what the page shows of this account may not be true. */
  get reasons() {
    const stated = this.status?.reasons ?? [];
    const says = (/** @type {string} */ words) => stated.some((reason) => reason.includes(words));
    // The fsm and the feed word some things differently, and one of each is enough.
    const fed = (this.feedProblem ? [this.feedProblem] : (this.health?.reasons ?? [])).filter(
      (reason) => !["verifying orders", "last verified"].some((words) => reason.includes(words) && says(words)));
    const reasons = [...new Set([...stated, ...fed])];
    if (this.inDoubt.size > 0 && !says("orders in doubt")) reasons.push(`orders in doubt: ${this.inDoubt.size}`);
    return reasons.length === 0 && this.unverified ? [this.unverified] : reasons;
  }
}

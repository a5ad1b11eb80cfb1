// The first line, and the accounts under it.
import { forLoss } from "./account.js";
import { resume } from "./actions.js";
import { badge, byId, fill, h, setText, span, table } from "./dom.js";
import { age, amount, byAsset, clock, millis } from "./format.js";

/** @typedef {import("./desk.js").Desk} Desk */
/** @typedef {import("./account.js").Account} Account */

const MAX_UNPROTECTED = 10;
const COLUMNS = [
  "Account", "Venue", "Stream", "Verified:number", "Open:number", "Open notional:number",
  "In doubt:number", "In-doubt notional:number", "Rate budget:number", "Lag:number",
];

/** @param {Desk} desk */
export function drawHeader(desk) {
  const { state, reasons } = desk.verdict;
  document.title = `${state} · Truefill`;
  byId("verdict").dataset.state = state;
  byId("desk").classList.toggle("lost", state === "DISCONNECTED");
  setText(byId("state"), state);
  const why = byId("why");
  setText(why, reasons.join(" · ") || "Every stream is live, every account is verified, and no order is in doubt.");
  // The reasons get lines of their own only if they must, as those move the blotter under the pointer.
  const cut = why.scrollWidth > why.clientWidth;
  fill(byId("reasons"), ...(cut ? reasons : []).map((reason) => h("li", {}, reason)));
  setText(byId("clock"), `${clock(desk.now())} UTC`);

  const accounts = [...desk.accounts.values()];
  fill(byId("halts"), ...accounts.flatMap((account) => account.halts.map((halt) => haltLine(desk, account.name, halt))), ...accounts.flatMap(riskLines));
  fill(byId("accounts"), table(COLUMNS, accounts.map((account) => accountRow(desk, account))));
}

/** @param {string} account @param {string} strategy */
const whom = (account, strategy) => (strategy ? `Strategy ${strategy} on ${account}` : `Account ${account}`);

/** @param {string} headline @param {string} detail @param {Child} [action] */
const line = (headline, detail, action) => h("p", {}, h("span", {}, h("strong", {}, `${headline}: `), detail), action);

/** @param {Desk} desk @param {string} account @param {Halt} halt */
function haltLine(desk, account, halt) {
  const { strategy, reason, request_id } = halt;
  const lift = h("button", { "data-for": `${account} ${strategy} ${request_id}`, onclick: () => resume(desk, account, strategy) }, "Resume…");
  return line(`${whom(account, strategy)} ${forLoss(halt) ? "takes only exits" : "takes no new orders"}`, reason, desk.session.role === "operator" && lift);
}

/** What else refuses new risk, or leaves a position exposed. @param {Account} account */
function riskLines({ name, status }) {
  const { loss_limits: limits = [], flattens = [], unprotected = [] } = status?.books ?? {};
  return [
    ...limits.filter((limit) => limit.problem && !limit.reached_at)
      .map(({ strategy, problem }) => line(`${whom(name, strategy)} takes only exits`, `its daily loss is unknown: ${problem}`)),
    ...flattens.map(({ key, state }) => line(`Flatten ${key} on ${name}`, state === "RUNNING" ? "it is running, also under a halt" : "it has left something")),
    ...unprotected.slice(0, MAX_UNPROTECTED).map(({ strategy, symbol, reason }) => line(`${whom(name, strategy)} is unprotected in ${symbol}`, reason)),
    unprotected.length > MAX_UNPROTECTED && line(`${whom(name, "")} has more unprotected positions`, "the Positions tab marks them"),
  ];
}

/** @param {Desk} desk @param {Account} account */
function accountRow(desk, account) {
  const { settings, verifiedAt } = account;
  const books = account.status?.books;
  const stale = desk.lost ? "this page has lost its connection" : account.unverified;
  const unverifiedFor = verifiedAt === null ? Infinity : desk.now() - verifiedAt;
  const name = [h("strong", {}, `${account.name} `), stale && badge({ label: "STALE", tone: "stale", why: stale })];
  const venue = span(`${settings.venue} ${settings.environment}${settings.watch_only ? ", watch only" : ""}`, "muted");
  const verified = span(verifiedAt === null ? "never" : `${age(unverifiedFor)} ago`, unverifiedFor > account.staleAfter ? "doubt" : "");
  const doubt = books?.orders_in_doubt ? "doubt" : "muted";
  // With no answer from the fsm there are no figures, as zeros would be made up.
  const figures = books
    ? [amount(books.open_orders), byAsset(books.open_notional) || "0", span(amount(books.orders_in_doubt), doubt),
        span(byAsset(books.in_doubt_notional) || "0", doubt), budget(books, desk.now()), lag(account, books)]
    : COLUMNS.slice(4).map(() => span("unknown", "doubt"));
  return { kind: stale && "is-stale", cells: [name, venue, stream(desk.lost ? null : account.stream), verified, ...figures] };
}

/** @param {string | null} state */
function stream(state) {
  if (state === "LIVE") return span("● Live", "good");
  return h("strong", { class: "doubt" }, state ? "Reconnecting, verifying orders" : "Unknown");
}

/** @param {Books} books @param {number} now */
function budget({ budget }, now) {
  if (budget?.paused_until && millis(budget.paused_until) > now) return span(`paused for ${age(millis(budget.paused_until) - now + 999)}`, "bad");
  if (!budget?.limit) return span("unknown", "muted");
  const { used, limit } = budget;
  const meter = h("meter", { value: used, max: limit, high: 0.8 * limit, optimum: 0, "aria-label": "Request weight used" });
  return h("span", { title: `${amount(used)} of ${amount(limit)} request weight` }, meter, `${Math.round((100 * used) / limit)}% used`);
}

/** @param {Account} account @param {Books} books */
function lag(account, books) {
  const fed = account.status?.projection?.feed_seq;
  const behind = fed === undefined ? "?" : amount(Math.max(0, Number(BigInt(books.ledger_seq) - BigInt(fed))));
  const title = "Messages that wait for the fsm; ledger records that the feed lacks; how far this page trails the feed";
  return h("span", { title, class: account.feedProblem && "doubt" },
    `inbox ${amount(books.inbox_waiting)} · feed ${behind} · page ${account.activity ? age(account.lag) : "?"}`);
}

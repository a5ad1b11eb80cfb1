// Positions and balances, as the fsm gives them. The page adds nothing up itself.
import { call, paced } from "./api.js";
import { badge, byId, fill, h, span, table } from "./dom.js";
import { amount, byAsset, explain } from "./format.js";

const MAX_PAGES = 4;
const COLUMNS = [
  "Account", "Strategy", "Symbol", "Position:number", "Cash:number", "Working buys:number", "Working sells:number", "Open orders:number", "Fees:number", "Flags",
];
const PERPETUAL_COLUMNS = [
  "Account", "Symbol", "Strategy", "Position:number", "At the venue:number", "Entry price:number", "Realised:number", "Fees:number", "Funding:number", "Flags",
];

/** Cuts the result of a division to 8 places. @param {string} text */
const brief = (text) => text && amount(text.replace(/(\.\d{8})\d+$/, "$1"));

/** @param {{strategy: string, symbol: string}} of */
const holdingOf = ({ strategy, symbol }) => `${strategy} ${symbol}`;

export class Positions {
  /** @type {Map<string, {holdings: Holding[], perpetuals: Perpetual[], stale: string, cut: boolean}>} */
  #known = new Map();

  /** @param {import("./desk.js").Desk} desk */
  constructor(desk) {
    this.desk = desk;
  }

  #load = paced(async () => {
    await Promise.all([...this.desk.accounts.keys()].map(async (account) => this.#known.set(account, await this.#read(account))));
    this.#readAt = Date.now();
    this.desk.changed();
  });
  #readAt = 0;

  /** @param {string} account */
  async #read(account) {
    const read = { holdings: /** @type {Holding[]} */ ([]), perpetuals: /** @type {Perpetual[]} */ ([]), stale: "", cut: true };
    for (let page = 0, cursor = ""; read.cut && page < MAX_PAGES; page++) {
      /** @type {Outcome<{positions: Holding[], perpetuals: Perpetual[], next_cursor: string, stale: boolean}>} */
      const result = await call("Positions", { account, cursor });
      if (result.outcome !== "accepted") return { holdings: [], perpetuals: [], ...this.#known.get(account), stale: explain(result.error), cut: false };
      read.holdings.push(...result.reply.positions);
      read.perpetuals.push(...result.reply.perpetuals);
      if (result.reply.stale) read.stale = "fills may be missing";
      read.cut = (cursor = result.reply.next_cursor) !== "";
    }
    return read;
  }

  draw() {
    this.#load();
    const { desk } = this;
    const old = desk.lost ? "this page has lost its connection" : Date.now() - this.#readAt > 4000 && "these figures are being read again";
    const accounts = [...desk.accounts.values()].map((account) => {
      const known = this.#known.get(account.name);
      const why = old || known?.stale || account.unverified;
      const doubted = new Set([...account.inDoubt].flatMap((id) => account.rows.get(id)?.order ?? []).map(holdingOf));
      return { account, known, why, doubted, kind: why && "is-stale", mark: why && badge({ label: "STALE", tone: "stale", why }) };
    });
    const positions = accounts.flatMap(({ known, kind, mark, doubted }) => (known?.holdings ?? []).map((p) => ({
      kind,
      cells: [p.account, p.strategy || span("unassigned", "muted"), p.symbol, h("strong", {}, amount(p.qty)),
        Object.keys(p.other_cash).length > 0 ? [`${amount(p.cash)}, `, byAsset(p.other_cash)] : amount(p.cash),
        amount(p.working_buy_qty), amount(p.working_sell_qty), amount(p.open_orders), byAsset(p.fees),
        [mark, doubted.has(holdingOf(p)) && badge({ label: "IN DOUBT", tone: "doubt", why: "an order in these figures is in doubt" }),
          p.disputed && badge({ label: "DISPUTED", tone: "doubt", why: "it includes a fill that the venue's records lack" }),
          p.unprotected_since && badge({ label: "UNPROTECTED", tone: "bad", why: "it has lost the protective stop that it had" }),
          /[1-9]/.test(p.unpriced_qty) && badge({ label: "FILLS INCOMPLETE", tone: "stale", why: `cash and fees leave out ${p.unpriced_qty} that was executed` })]],
    })));
    const perpetuals = accounts.flatMap(({ known, kind, mark }) => (known?.perpetuals ?? []).flatMap((p) => [
      [p.account, p.symbol, "the whole account", h("strong", {}, amount(p.qty)), p.venue_qty && amount(p.venue_qty), brief(p.entry_price), brief(p.realized_pnl),
        amount(p.fees), amount(p.funding),
        [mark, p.other_cash && badge({ label: `OTHER CASH ${amount(p.other_cash)}`, tone: "doubt", why: "cash entries other than funding, such as liquidation penalties" }),
          p.disputed_since && badge({ label: "DISPUTED", tone: "doubt", why: "the venue shows another position" })]],
      ...(known?.holdings ?? []).filter(({ symbol }) => symbol === p.symbol).map((part) =>
        ["", "", part.strategy || span("unassigned", "muted"), amount(part.qty), "", brief(part.entry_price), brief(part.realized_pnl), byAsset(part.fees), brief(part.funding), ""]),
    ].map((cells) => ({ kind, cells }))));
    const balances = accounts.flatMap(({ account, kind, mark }) =>
      (account.status?.books?.balances ?? []).map((b) => ({ kind, cells: [account.name, b.asset, amount(b.free), amount(b.locked), mark] })));
    fill(byId("view-positions"),
      h("h2", {}, "Positions"),
      ...accounts.map(({ account, known, why }) => known && why && h("p", { class: "warning" }, `${account.name} is stale: ${why}`)),
      positions.length > 0 ? table(COLUMNS, positions) : h("p", { class: "muted" }, accounts.some(({ why }) => why) ? "None is known." : "Nothing has been traded."),
      accounts.some(({ known }) => known?.cut) && h("p", { class: "muted" }, "There are more. `truefill positions` prints them all."),
      perpetuals.length > 0 && h("h2", {}, "Perpetuals"),
      perpetuals.length > 0 && table(PERPETUAL_COLUMNS, perpetuals),
      h("h2", {}, "Balances, as last verified"),
      table(["Account", "Asset", "Free:number", "Locked:number", "Flags:prose"], balances));
  }
}

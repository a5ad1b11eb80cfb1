// Divergences and anomalies: where the venue and the ledger disagreed, and what was done.
import { KEPT_FINDINGS } from "./activity.js";
import { orderLink } from "./desk.js";
import { badge, byId, fill, h, span, table } from "./dom.js";
import { amount, dated, millis } from "./format.js";

/** The reference of a finding that the status lists as open. @param {import("./desk.js").Desk} desk @param {Finding} finding */
function openRef(desk, { account, event }) {
  const { kind } = event.diverged ?? event.anomaly ?? {};
  return desk.accounts.get(account)?.status?.books?.open_findings
    .find((open) => open.kind === kind && open.order_id === event.order_id && open.recorded_at === event.recorded_at)?.ref;
}

/** @param {Finding[]} findings @param {import("./desk.js").Desk} [desk] to say which order each is about, and which are open */
export function findingsTable(findings, desk) {
  const columns = ["Time:figure muted", ...(desk ? ["Account", "Order"] : []), "Kind", "Ours:prose", "The venue’s:prose", "Resolution:prose"];
  return h("div", { class: "findings" }, table(columns, findings.map(({ account, order, event }) => {
    const { diverged, anomaly } = event;
    const ref = desk && openRef(desk, { account, order, event });
    const whose = [
      [`${account} `, ref && badge({ label: `${ref} OPEN`, tone: "doubt", why: `\`truefill acknowledge ${ref}\` records that it has been looked into` })],
      order ? h("a", { href: orderLink(account, order.order_id) }, order.key || order.order_id) : span("the account", "muted"),
    ];
    const what = diverged
      ? [span(diverged.kind, "doubt"), diverged.ours, diverged.theirs, diverged.resolution]
      : [span(anomaly?.kind ?? "", "bad"), "", anomaly?.raw, anomaly?.detail];
    return { cells: [dated(millis(event.recorded_at)), ...(desk ? whose : []), ...what] };
  })));
}

/** How many the ledgers hold, and how many of those nobody has acknowledged. Null while some fsm does not say, or counts other strategies' too. @param {import("./desk.js").Desk} desk */
export function countFindings(desk) {
  const books = [...desk.accounts.values()].map((account) => account.status?.books);
  if (desk.session.role === "strategy" || !books.every((b) => !!b)) return null;
  return {
    recorded: books.reduce((sum, b) => sum + b.divergences + b.anomalies, 0),
    open: books.reduce((sum, b) => sum + b.open_divergences + b.open_anomalies, 0),
  };
}

/** @param {import("./desk.js").Desk} desk */
export function drawFindings(desk) {
  const accounts = [...desk.accounts.values()];
  const findings = accounts.flatMap((account) => [...(account.activity?.findings.values() ?? [])])
    .sort((a, b) => millis(b.event.recorded_at) - millis(a.event.recorded_at)).slice(0, KEPT_FINDINGS);
  const { recorded = null, open = 0 } = countFindings(desk) ?? {};
  const older = accounts.filter((account) => account.hasOlder);
  const more = h("button", { onclick: () => desk.accounts.forEach((account) => account.hasOlder && account.loadOlder(true)) }, "Look in older orders");
  fill(byId("view-divergences"),
    h("h2", {}, "Divergences and anomalies"),
    recorded === 0 && findings.length === 0 && h("p", { class: "muted" }, "The ledger records no disagreement with the venue."),
    Boolean(recorded) && h("p", { class: "muted" }, `Not yet acknowledged: ${amount(open)} of ${amount(recorded)}.`),
    (recorded === null || recorded > findings.length) && h("p", { class: "muted" },
      `${amount(findings.length)} shown${recorded === null ? "" : ` of ${amount(recorded)} in the ledger`}: those of the loaded orders, and all since this page opened. `,
      "`truefill sql` has every one. ", older.length > 0 && more),
    findings.length > 0 && findingsTable(findings, desk));
}

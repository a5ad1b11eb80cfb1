// Starts the page, and decides when it is drawn.
import { cancel, halt } from "./actions.js";
import { keepSession, onSessionChange, paced, post, sessionEvents } from "./api.js";
import { Blotter } from "./blotter.js";
import { Desk } from "./desk.js";
import { ask, byId, drawDialog, facts, field, formById, notify, setText } from "./dom.js";
import { countFindings, drawFindings } from "./findings.js";
import { amount } from "./format.js";
import { drawHeader } from "./header.js";
import { enter } from "./login.js";
import { OrderPage } from "./order.js";
import { drawActivity } from "./plot.js";
import { Positions } from "./positions.js";
import { SimulatorPanel } from "./simulator.js";
import { TicketPanel } from "./ticket.js";

// However fast news comes, the page is drawn at most this often.
const DRAW_EVERY = 100;
const TEND_EVERY = 250;

/** @param {Session} session */
function run(session) {
  let [drawnAt, waiting] = [0, false];
  const changed = () => {
    // A hidden tab's timers are slowed, so there the feed's pages keep its title true.
    if (document.hidden) queueMicrotask(() => tendHidden());
    if (waiting) return;
    waiting = true;
    setTimeout(() => requestAnimationFrame(draw), drawnAt + DRAW_EVERY - performance.now());
  };
  const desk = new Desk(session, changed);
  const tendHidden = paced(async () => {
    desk.tend();
    drawHeader(desk);
  }, 500);

  byId("desk").hidden = false;
  setText(byId("who"), session.owner ? "owner" : `${session.name}, ${session.role}`);
  const simulated = session.accounts.filter(({ simulator }) => simulator).map(({ name }) => name);
  const blotter = new Blotter(desk);
  const positions = new Positions(desk);
  const ticket = desk.tradable.length > 0 ? new TicketPanel(desk) : null;
  const simulator = simulated.length > 0 ? new SimulatorPanel(desk, simulated) : null;
  const plot = paced(async () => drawActivity(desk));
  byId("ticket-panel").hidden = !ticket;
  for (const element of document.querySelectorAll("[data-writes]")) {
    element.toggleAttribute("hidden", !ticket && !(simulator && element.matches("aside")));
  }

  /** @type {{draw(): void}} */
  let view = blotter;
  function route() {
    const [, name, account, ref] = location.hash.split("/");
    const shown = (name === "order" && ref) || name === "positions" || name === "divergences" ? name : "orders";
    desk.opened = null;
    for (const one of desk.accounts.values()) one.onScreen = [];
    if (shown === "order") view = new OrderPage(desk, account, new URLSearchParams(`ref=${ref}`).get("ref") ?? "");
    else view = shown === "positions" ? positions : shown === "divergences" ? { draw: () => drawFindings(desk) } : blotter;
    for (const section of document.querySelectorAll(".view")) section.toggleAttribute("hidden", section.id !== `view-${shown}`);
    for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.id.startsWith(`tab-${shown}`) ? "page" : null;
    if (!document.activeElement?.matches("input:not([hidden] *)")) byId(shown === "orders" ? "blotter" : `view-${shown}`).focus();
    draw();
    plot(true);
  }

  function draw() {
    [drawnAt, waiting] = [performance.now(), false];
    drawHeader(desk);
    const books = [...desk.accounts.values()].map((account) => account.status?.books);
    setText(byId("count-orders"), books.every(Boolean) ? `${amount(books.reduce((sum, b) => sum + (b?.open_orders ?? 0), 0))} open` : "");
    const findings = countFindings(desk);
    setText(byId("count-divergences"), findings ? `${amount(findings.open)} open` : "");
    for (const part of [view, ticket, simulator]) part?.draw();
    drawDialog();
    if (!(view instanceof OrderPage)) plot();
  }

  /** @type {[string, string, () => unknown][]} */
  const shortcuts = [
    ["1", "Orders", () => (location.hash = "#/orders")],
    ["2", "Positions", () => (location.hash = "#/positions")],
    ["3", "Divergences", () => (location.hash = "#/divergences")],
    ["/", "Search", () => {
      if (view !== blotter) history.pushState(null, "", "#/orders");
      route();
      field(formById("filters"), "search").select();
      field(formById("filters"), "search").focus();
    }],
    ["b", "Start a buy", () => ticket?.begin("BUY")],
    ["s", "Start a sale", () => ticket?.begin("SELL")],
    ["c", "Cancel the selected order", () => cancel(desk)],
    ["h", "Halt", () => halt(desk)],
    ["?", "This list", () => help()],
  ];
  const help = () => ask("Keyboard", [facts([
    ["↑ ↓ j k", "Select an order"], ["Enter", "Open it"], ["Esc", "Back to the blotter"],
    ...shortcuts.map(([key, what]) => /** @type {[string, string]} */ ([key, what])),
  ])], "");
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    const typing = /** @type {Element} */ (event.target).matches("input, select");
    if (event.key === "Escape") {
      location.hash = "#/orders";
      byId("blotter").focus();
    }
    const shortcut = typing ? undefined : shortcuts.find(([key]) => key === event.key);
    if (shortcut) event.preventDefault();
    shortcut?.[2]();
  });

  byId("help").addEventListener("click", help);
  byId("halt").addEventListener("click", () => halt(desk));
  byId("logout").addEventListener("click", async () => {
    const result = await post("/console/logout");
    if (result.outcome !== "accepted") return notify(`You are still logged in: ${result.error.message}.`, "bad");
    keepSession(null);
    location.reload();
  });
  byId("plots").addEventListener("change", () => plot(true));
  addEventListener("resize", () => plot(true));
  addEventListener("hashchange", route);
  // Nothing of the orders may stay on the page of someone who no longer has the right to them.
  sessionEvents.addEventListener("ended", () => location.reload(), { once: true });
  setInterval(() => {
    desk.tend();
    changed();
  }, TEND_EVERY);
  desk.tend();
  route();
}

// A link that is pasted into an open page changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#login=") && location.reload());
onSessionChange(() => location.reload());
const session = await enter();
if (session) run(session);

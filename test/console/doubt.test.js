// The page says what is so, doubt included.
import assert from "node:assert/strict";
import { it } from "node:test";
import { assertAccessible, eventually, rowOf, shows } from "./fixture.js";
import { suite } from "./suite.js";

async function inject(page, fault) {
  await page.selectOption("#sim-fault select", fault);
  await page.click("#sim-fault button");
  await shows(page, "#sim-active", fault);
}

/** Places an order, and selects it once the venue has shown it. */
async function resting({ stack, page }, key, terms) {
  const order = await stack.place(key, terms);
  await shows(page, rowOf(order), "WORKING");
  await page.click(`${rowOf(order)} .status`);
  await shows(page, "#sim-order", key);
  return order;
}

suite("doubt", (world) => {
  it("follows an order through its fills, in exact figures", async () => {
    const { stack, page } = world;
    const order = await resting(world, "exact", { strategy: "exact", symbol: "ETH-USDT", qty: "0.7", price: "2000.1" });
    for (const [qty, executed] of [["0.1", "0.1"], ["0.2", "0.3"]]) {
      await page.fill("#sim-fill input", qty);
      await page.click("#sim-fill [value=fill]");
      await shows(page, `${rowOf(order)} > :nth-child(10)`, executed);
    }
    assert.deepEqual((await page.locator(`${rowOf(order)} > *`).allInnerTexts()).slice(1, 12),
      ["exact", "exact", "ETH-USDT", "BUY", "0.7", "2,000.1", "PARTIALLY_FILLED", "", "0.3", "0.4", "2,000.1"]);
    await shows(page, "#flow-legend", ` ${(await stack.run("sim orders")).orders.flatMap(({ trades }) => trades).length} fills`);
    await shows(page, "#latency-legend", /p50 [\d.]+ m?s/);
    await assertAccessible(page);

    await page.focus("#blotter");
    await page.keyboard.press("Enter");
    await shows(page, "#view-order", order.trace_id);
    await shows(page, "#view-order td", "sending to the venue, attempt 1");
    await shows(page, "#view-order tr", /^place01.*venue order \d+ is WORKING/);
    assert.equal(await page.locator("#view-order circle").count(), 2);
    await assertAccessible(page);

    await page.fill("#sim-price [name=symbol]", "ETH-USDT");
    await page.fill("#sim-price [name=price]", "1999");
    await page.click("#sim-price button");
    await shows(page, "#order-status", /^FILLED$/);
    await page.keyboard.press("2");
    await shows(page, "#view-positions tr", "exactETH-USDT0.6993-1,400.07");

    const traced = await stack.place("traced", { traceparent: `00-${"ab".repeat(16)}-${"cd".repeat(8)}-01` });
    await page.keyboard.press("/");
    await page.keyboard.type("traced\n");
    await shows(page, `#view-order a[href="http://localhost:16686/trace/${traced.trace_id}"]`, traced.trace_id);
    await page.keyboard.press("Escape");
    await page.fill("#filters [name=search]", "");
  });

  it("keeps CANCEL_REQUESTED until the venue confirms, and is not optimistic", async () => {
    const { page } = world;
    const order = await resting(world, "held");
    await inject(page, "hold-cancels");
    const leaving = new Promise((resolve) => page.route("**/Cancel", resolve));
    await page.keyboard.press("c");
    await page.keyboard.press("Enter");
    const route = await leaving;
    await shows(page, "#notice", "no answer yet");
    assert.match(await page.innerText(rowOf(order)), /WORKING/);
    await route.continue();
    await shows(page, rowOf(order), /CANCEL_REQUESTED.*IN DOUBT/);
    await shows(page, "#verdict", /DEGRADED.*orders in doubt: 1/s);
    await shows(page, "#accounts td:nth-child(8)", /^30,000 USDT$/);
    await page.selectOption("#filters [name=show]", "attention");
    await shows(page, "#shown", /^1 of/);
    await assertAccessible(page);
    await page.selectOption("#filters [name=show]", "");
    await page.click("#sim-heal");
    await shows(page, rowOf(order), "CANCELED");
    assert.doesNotMatch(await page.innerText(rowOf(order)), /DOUBT/);
  });

  it("says that it is reconnecting, and lists the fill that the stream missed", async () => {
    const { stack, page } = world;
    const order = await resting(world, "missed");
    await inject(page, "drop-stream");
    await shows(page, "#accounts", "Reconnecting, verifying orders");
    await shows(page, "#verdict", /DEGRADED.*reconnecting, verifying orders/s);
    await shows(page, rowOf(order), "STALE");
    await stack.run(`sim fill ${order.order_id} --qty 0.25`);
    await page.keyboard.press("3");
    await shows(page, "#view-divergences tr", /missed.*MISSED_FILL/);
    await page.click("#sim-heal");

    // A page that opens later finds it too, with no ClickHouse.
    await page.reload();
    await shows(page, "#view-divergences tr", /D\d+ OPEN.*missed.*MISSED_FILL/);
    await shows(page, "#count-divergences", /^[1-9]\d* open/);
    await eventually(async () => {
      await stack.run("acknowledge --all --reason seen --credential", stack.operator.file);
      assert.equal(await page.innerText("#count-divergences"), "0 open");
    });
    assert.doesNotMatch(await page.innerText("#view-divergences"), /OPEN/);
    await page.keyboard.press("1");
    await shows(page, "#state", "SAFE");
    await eventually(async () => assert.doesNotMatch(await page.innerText(rowOf(order)), /STALE/));
  });

  it("halts, refuses an order with the reason, and resumes", async () => {
    const { page } = world;
    await page.keyboard.press("h");
    await assertAccessible(page);
    await page.keyboard.type("lunch\n");
    await shows(page, "#verdict", /HALTED.*sim: halted: lunch/s);
    await world.review("0.011");
    await page.click("dialog .primary");
    await shows(page, "#tickets li", /Refused.*HALTED/);
    await page.click("#halts button");
    await page.click("dialog .primary");
    await shows(page, "#state", "SAFE");
  });

  it("does not lift a halt that came after the dialog opened", async () => {
    const { stack, page } = world;
    await stack.run("halt --reason", "quick test");
    await page.click("#halts button");
    await shows(page, "dialog", "quick test");
    await stack.run("halt --reason", "key leaked");
    await shows(page, "#halts", /quick test.*key leaked/s);
    await page.click("dialog .primary");
    await shows(page, "body", /Resume of sim: REFUSED.*key leaked/);
    await shows(page, "#state", "HALTED");

    await page.click("#halts button");
    await shows(page, "dialog", /quick test.*key leaked/s);
    await page.click("dialog .primary");
    await shows(page, "#state", "SAFE");
  });

  it("marks everything stale while it has no connection, and misses nothing", async () => {
    const { stack, page } = world;
    const [untouched, order] = [await resting(world, "untouched"), await resting(world, "survivor")];
    // A frozen server closes no socket, so only its silence tells.
    stack.process.kill("SIGSTOP");
    await shows(page, "#verdict", /DISCONNECTED.*everything on it is stale/s);
    await eventually(async () => assert.deepEqual(await page.locator("#blotter-rows > *", { hasNotText: "STALE" }).allInnerTexts(), []));
    await shows(page, "#accounts", /STALE.*Unknown/);
    assert.match(await page.title(), /DISCONNECTED/);
    await assertAccessible(page);
    await stack.kill();
    await stack.up();
    await stack.run(`sim fill ${order.order_id} --qty 0.5`);
    await shows(page, rowOf(order), "PARTIALLY_FILLED");
    await shows(page, "#state", "SAFE");
    // The feed carries no verifications, and this order has not changed since before the outage.
    await shows(page, `${rowOf(untouched)} > :last-child`, /^[01] s$/);
  });
});

import assert from "node:assert/strict";
import { it } from "node:test";
import { assertAccessible, eventually, launch, shows, Stack } from "./fixture.js";

const symbol = "ETH-USDT-PERP";

it("sends a reduce-only order, and shows the position beside the venue's", async (t) => {
  const [browser, stack] = await Promise.all([launch(), Stack.start("accounts: [{name: sim, venue: bybit, environment: sim, reconcile_interval: 300ms}]\n")]);
  t.after(() => Promise.all([browser.close(), stack.close()]));
  const page = await stack.open(browser);
  await shows(page, "#state", /^SAFE/);
  await stack.place("open", { symbol, qty: "3", price: "3000" });
  await shows(page, "#view-orders", "FILLED");
  await stack.run(`sim price ${symbol} 3100`);

  assert.equal(await page.isVisible("#ticket [name=effect]"), false);
  await page.check("#ticket [value=SELL]");
  for (const [name, value] of Object.entries({ symbol, qty: "1", price: "3100" })) await page.fill(`#ticket [name=${name}]`, value);
  await page.selectOption("#ticket [name=effect]", "REDUCE");
  await page.click("#ticket .primary");
  await shows(page, "dialog", /SELL 1 ETH-USDT-PERP at 3,100, reduce-only\?.*3,100 USDT/s);
  await page.click("dialog .primary");
  await shows(page, "#tickets li", "FILLED");
  assert.equal((await stack.call("List", {})).orders[0].reduce_only, true);

  await stack.run(`sim fund ${symbol}`);
  await page.click("#tab-positions");
  await shows(page, "#view-positions tr", /the whole account\s*2\s*2\s*3,000\s*100.*0\.62/s);
  await assertAccessible(page);
  await stack.run(`sim liquidate ${symbol}`);
  await page.click("#tab-orders");
  await shows(page, "#view-orders", "LIQUIDATION");
  assert.deepEqual(page.faults, []);
});

it("spares a stop, shows lost protection, and tells a loss limit from a halt", async (t) => {
  const account = "{name: sim, venue: bybit, environment: sim, reconcile_interval: 300ms, strategy_limits: {mm: {daily_loss: {USDT: 200}}}}";
  const [browser, stack] = await Promise.all([launch(), Stack.start(`accounts: [${account}]\n`)]);
  t.after(() => Promise.all([browser.close(), stack.close()]));
  const page = await stack.open(browser);
  await shows(page, "#state", /^SAFE/);
  await stack.run(`order place --key open --strategy mm --symbol ${symbol} --side buy --qty 100 --wait`);
  await stack.run(`order place --key stop --strategy mm --symbol ${symbol} --side sell --qty 100 --stop 2000 --reduce-only`);
  await shows(page, "#view-orders", /WORKING.*PROTECTIVE/s);

  await page.click("#halt");
  await page.check("dialog [name=cancel]");
  await page.keyboard.press("Enter");
  await shows(page, "body", "Protective orders spared: 1");
  await stack.run("order cancel stop --strategy mm");
  await shows(page, "#halts", `Strategy mm on sim is unprotected in ${symbol}`);
  await page.click("#tab-positions");
  await shows(page, "#view-positions tr", /mm.*UNPROTECTED/s);

  // Each try loses more, since midnight lifts the stop.
  let price = 3000;
  await eventually(async () => {
    await stack.run(`sim price ${symbol} ${(price -= 2)}`);
    assert.match(await page.innerText("#halts"), /Strategy mm on sim takes only exits: .*daily loss limit/);
    await page.click("#halts button[data-for^='sim mm ']", { timeout: 5000 });
  });
  await shows(page, "dialog", /other halts stay.*lost again today/s);
  await assertAccessible(page);
  assert.deepEqual(page.faults, []);
});

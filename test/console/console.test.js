// The cases share one Truefill and one logged-in page, and run in turn.
import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach, describe, it } from "node:test";
import access from "./access.js";
import crowd from "./crowd.js";
import { assertAccessible, launch, shows, Stack } from "./rig.js";
import ticket from "./ticket.js";
import truth from "./truth.js";

const CONFIGURATION = `accounts:
  - {name: sim, venue: binance, environment: sim, reconcile_interval: 500ms, send_within: 5m}
tracing: {viewer: "http://localhost:16686/trace/"}
`;

describe("the console", () => {
  let browser;
  const others = [];
  const world = {
    async open(address) {
      others.push(await world.stack.open(browser, address));
      return others.at(-1);
    },
    /** Fills the ticket in, and asks to review it. */
    async review(qty) {
      await world.page.check("#ticket [value=BUY]");
      for (const [name, value] of Object.entries({ symbol: "btc-usdt", qty, price: "30000.1" })) await world.page.fill(`#ticket [name=${name}]`, value);
      await world.page.keyboard.press("Enter");
    },
  };

  before(async () => {
    // rebound.test stands for a stranger's name that has been pointed at this machine.
    [browser, world.stack] = await Promise.all([launch("--host-resolver-rules=MAP rebound.test 127.0.0.1"), Stack.start(CONFIGURATION)]);
    world.page = await world.stack.open(browser);
  });
  beforeEach(async () => {
    await shows(world.page, "#state", "SAFE");
    await world.page.keyboard.press("Escape");
  });
  afterEach(async () => {
    await world.page.unrouteAll({ behavior: "ignoreErrors" });
    const faults = [world.page, ...others].flatMap((page) => page.faults.splice(0));
    for (const page of others.splice(0)) await page.context().close();
    assert.deepEqual(faults, []);
  });
  after(() => Promise.all([browser?.close(), world.stack?.close()]));

  for (const cases of [access, ticket, truth]) cases(world);

  it("would notice a control with no name", async () => {
    await world.page.evaluate(() => document.querySelector("#halt").replaceChildren());
    await assert.rejects(assertAccessible(world.page), /button-name/);
  });

  crowd(world);
});

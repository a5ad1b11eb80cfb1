// What the scripts share: the simulator's address and keys, its control API, and a fence around loopback.
import assert from "node:assert/strict";
import net from "node:net";
import { setTimeout as pause } from "node:timers/promises";

export const { url, webSocketUrl, credentials, keyType, transport } = JSON.parse(process.env.SIMULATOR);

// The clients default to production hosts. Should a URL be left at its default, fail before connecting.
const { hostname, port } = new URL(url);
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [target] = args.flat();
  assert.equal(`${target.host}:${target.port}`, `${hostname}:${port}`, "a client tried to leave the simulator");
  return connect.apply(this, args);
};

/** Sends a command to the control API. */
export async function control(command, request) {
  const response = await fetch(`${url}/sim/${command}`, {
    method: "POST",
    headers: { authorization: `Bearer ${credentials.control_token}` },
    body: JSON.stringify(request),
  });
  assert.equal(response.status, 200, await response.text());
}

/** Trades part of a resting order. */
export function fill(order, qty, price) {
  return control("fill", { order, qty, price });
}

/** Waits until condition holds. */
export async function until(what, condition) {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`);
    await pause(10);
  }
}

/** Waits until the simulator has a subscriber. */
export function subscribed() {
  return until("a subscription", async () => {
    const response = await fetch(`${url}/sim/stats`, { headers: { authorization: `Bearer ${credentials.control_token}` } });
    return (await response.json()).subscribers > 0;
  });
}

/** Hands what the client saw to the Go test, which compares it with the simulator's record. */
export function report(views) {
  process.stdout.write(`\n${JSON.stringify(views)}\n`, () => process.exit(0));
}

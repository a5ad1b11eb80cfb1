// ccxt, with every one of its URLs pointed at the simulator.
import assert from "node:assert/strict";
import ccxt from "ccxt";
import { credentials, keyType, url, webSocketUrl } from "./harness.js";

/** Points every URL in a tree at the simulator. */
export function redirect(urls) {
  for (const [name, value] of Object.entries(urls)) {
    if (typeof value === "string") {
      urls[name] = (value.startsWith("ws") ? url.replace("http", "ws") : url) + new URL(value).pathname.replace(/\/$/, "");
    } else {
      redirect(value);
    }
  }
}

/** Returns a client that is ready for calls. */
export async function connectCcxt() {
  const exchange = new ccxt.pro.binance({
    ...(keyType === "hmac"
      ? { apiKey: credentials.api_key, secret: credentials.api_secret }
      : { apiKey: credentials.ed25519_api_key, secret: credentials.ed25519_pem }),
    enableRateLimit: false,
    timeout: 30_000,
    options: { fetchMarkets: { types: ["spot"] }, fetchCurrencies: false, fetchMargins: false, adjustForTimeDifference: true },
  });
  redirect(exchange.urls.api);
  assert.equal(exchange.urls.api.ws["ws-api"].spot, webSocketUrl);
  await exchange.loadHttpProxyAgent(); // In Node, ccxt needs this for a ws:// URL.
  return exchange;
}

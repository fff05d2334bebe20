// The official x402 SDK's seller, facilitator and client, with the gate between the client and its wallet.
import { test } from "@playwright/test";
import { parseSignature } from "viem";
import { issuerFor, startMarket } from "../../examples/x402/setup.js";

export let market, desk, gate, signed, sent;
let token, wrapFetchWithGate;

/** Gives the calling file one market, and each of its tests a new issuer and gate. */
export function useMarket() {
  test.describe.configure({ mode: "default" });
  test.beforeAll(async () => {
    ({ wrapFetchWithGate } = await import("capsule-verifier/x402"));
    market = await startMarket();
  });
  test.afterAll(() => market.stop());
  test.beforeEach(async () => {
    desk = issuerFor(market);
    gate = await desk.serve();
    token = desk.run("token", "add", "research-agent").stdout;
    [signed, sent] = [[], []];
    market.seller.units.report = "12500000";
  });
  test.afterEach(() => gate.stop());
}

export function client(options = {}, through = fetch) {
  const signTypedData = async (data) => {
    signed.push({ ...data.message, signature: await market.wallet.signTypedData(data) });
    return signed.at(-1).signature;
  };
  const signer = { address: market.wallet.address, signTypedData };
  const onPayment = (payment) => sent.push(payment);
  return wrapFetchWithGate(through, {
    gate: gate.url,
    token,
    issuerKey: desk.key,
    signer,
    task: crypto.randomUUID(),
    onPayment,
    ...options,
  });
}

export const prices = () => `${market.seller.url}/prices`;
export const report = () => `${market.seller.url}/report`;
export const failure = (promise) =>
  promise.then(
    (response) => Promise.reject(new Error(`got ${response.status}`)),
    (error) => error,
  );
export const balance = () => market.token.read("balanceOf", market.seller.address);
export const record = (id, ...flags) => desk.run("record", id, "--rpc", market.chain.url, ...flags);
export const payment = (id) => desk.json("verify", `${id}.json`).summary.payment;
export const lastId = () => desk.json("log", "list").payments.at(-1).id;
export const isPaying = (request) => request.headers.has("payment-signature");
/** The seller never gets the signature. */
export const undelivered = (request) => (isPaying(request) ? Promise.reject(new Error("lost")) : fetch(request));
export const tellGate = (id, body) =>
  fetch(`${gate.url}/v1/payments/${id}/report`, {
    method: "POST",
    headers: { authorization: `Bearer ${token.trim()}` },
    body: JSON.stringify(body),
  });
export const submit = ({ from, to, value, validAfter, validBefore, nonce, signature }) => {
  const { v, r, s } = parseSignature(signature);
  return market.token.call("transferWithAuthorization", from, to, value, validAfter, validBefore, nonce, v, r, s);
};

export async function emitForPrices() {
  desk.write("challenge.txt", (await fetch(prices())).headers.get("payment-required"));
  return desk.json("emit", "--x402", "challenge.txt", "--url", prices(), "--agent", "research-agent", "--task", "t");
}

export async function payByHand(units) {
  const { address } = market.wallet;
  await market.chain.client.setBalance({ address, value: 10n ** 18n });
  await market.chain.client.impersonateAccount({ address });
  return market.token.as(address).call("transfer", market.seller.address, units);
}

export async function afterSeconds(seconds, act) {
  // This uses up the timestamp that an earlier call has set.
  await market.chain.client.mine({ blocks: 1 });
  const id = await market.chain.client.snapshot();
  await market.chain.client.increaseTime({ seconds });
  await market.chain.client.mine({ blocks: 1 });
  act();
  await market.chain.client.revert({ id });
  await market.chain.client.setNextBlockTimestamp({ timestamp: BigInt(Math.ceil(Date.now() / 1000) + 1) });
}

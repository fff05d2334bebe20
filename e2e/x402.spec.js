// What an agent gets signed through the gate, and what it does not.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "@playwright/test";
import { runExample } from "../examples/x402/run.js";
import { startSeller } from "../examples/x402/seller.js";
import { serve } from "../scripts/serve.js";
import { Desk, root } from "./support/capsule.js";
import {
  client,
  desk,
  failure,
  gate,
  isPaying,
  lastId,
  market,
  payment,
  prices,
  record,
  report,
  sent,
  signed,
  undelivered,
  useMarket,
} from "./support/market.js";

useMarket();

test("the example's allow ends confirmed, and the page verifies it", async ({ page }) => {
  const issuer = Desk.initialised();
  const files = await runExample(issuer, () => {});
  const audit = issuer.json("audit", ...Object.values(files));
  expect([audit.verdict, audit.allows, audit.denials, audit.confirmed_test_usd]).toEqual(["verified", 2, 1, "12.75"]);
  expect(issuer.json("verify", files.small).summary.payment.seller).toMatchObject([
    { kind: "offer", matches: true, is_confirmed: true },
    { kind: "receipt", matches: true, is_confirmed: true },
  ]);
  const site = await serve(`${root}dist`);
  await page.goto(site.url);
  await page.getByLabel("Expected signer key").fill(issuer.key);
  await page.locator("#files").setInputFiles(files.approved);
  await expect(page.locator("[data-verdict]")).toHaveAttribute("data-verdict", "verified");
  await expect(page.locator("[data-verdict]")).toContainText("signed exactly these terms");
  site.close();
});

test("the nonce is the receipt's hash, and the signature is public only once it is used", async () => {
  expect(await (await client()(`${prices()}?api_key=hunter2`)).json()).toEqual({ copper: 9120 });
  const [{ id, capsule, transaction }] = sent;
  expect(capsule).not.toMatch(new RegExp(`${signed[0].signature}|hunter2`));
  expect(record(id).status).toBe(0);
  const { receipt_hash, execution, expiry } = payment(id);
  expect(signed[0].nonce).toBe(`0x${receipt_hash}`);
  expect(Number(signed[0].validBefore) * 1000).toBeLessThanOrEqual(Date.parse(expiry));
  expect(execution).toMatchObject({ state: "confirmed", tx_hash: transaction });
  expect(execution.authorization.signature).toBe(signed[0].signature);
  expect(desk.text(`${id}.json`)).not.toContain("hunter2");
  expect(payment(id).seller.map((it) => it.detail)).toEqual(Array(2).fill(expect.stringContaining("Only its hash")));
  expect(desk.run("log", "verify").status).toBe(0);
});

test("a denial, another issuer's key and a gate that is down get nothing signed", async () => {
  expect(await failure(client({ issuerKey: Desk.initialised().key })(prices()))).toMatchObject({ code: "untrusted" });
  desk.write("home/policy.json", { ...desk.read("home/policy.json"), emergency: { freeze_all: true } });
  const denied = await failure(client()(prices()));
  expect([denied.code, JSON.parse(denied.capsule).decision.result]).toEqual(["denied", "deny"]);
  gate.stop();
  expect(await failure(client()(prices()))).toMatchObject({ code: "unreachable" });
  expect(signed).toEqual([]);
});

test("an approval resumes the same payment, whether the agent waits or retries", async () => {
  const pay = client();
  const { code, id } = await failure(pay(report()));
  expect([code, desk.run("approve", id, "--by", "Finance desk").status]).toEqual(["pending", 6]);
  expect((await pay(report())).status).toBe(200);
  expect(sent.map((it) => it.id)).toEqual([id]);

  const waiting = client({ waitForApproval: 30_000 })(report());
  await expect.poll(lastId).not.toBe(id);
  desk.run("approve", lastId(), "--by", "Finance desk");
  expect((await waiting).status).toBe(200);
});

test("a seller that states a listed URL is judged by its own, and a raised price is a new payment", async () => {
  const impostor = await startSeller(market.chain, market.token.address, { statedUrl: prices() });
  const policy = desk.read("home/policy.json");
  policy.recipients.push({ chain: "anvil", address: impostor.address, status: "allowed" });
  desk.write("home/policy.json", policy);
  expect(await failure(client()(`${impostor.url}/prices`))).toMatchObject({ code: "denied" });
  impostor.stop();

  const pay = client({ idempotencyKey: () => "order-1" });
  const { id } = await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance desk");
  market.seller.units.report = "24000000";
  expect(await failure(pay(report()))).toMatchObject({ code: "refused" });
  expect(await failure(client()(report()))).toMatchObject({ code: "pending" });
  expect(signed).toEqual([]);
});

test("it names the schemes that it does not sign, and pays a version 1 challenge", async () => {
  const entry = {
    network: "hardhat",
    asset: market.token.address,
    payTo: market.seller.address,
    maxAmountRequired: "10000",
  };
  let header;
  const seller = (scheme) => async (request) => {
    header = request.headers.get("x-payment");
    const accepts = [{ ...entry, scheme, maxTimeoutSeconds: 10 ** 9, extra: { name: "USDC", version: "2" } }];
    return header ? Response.json({}) : Response.json({ x402Version: 1, accepts }, { status: 402 });
  };
  expect((await failure(client({}, seller("upto"))(prices()))).message).toContain("the seller offers: upto");
  expect((await client({}, seller("exact"))(prices())).status).toBe(200);
  const { x402Version, payload } = JSON.parse(atob(header));
  const { expiry } = desk.json("log", "show", lastId());
  expect([x402Version, payload.authorization.validBefore]).toEqual([1, `${Math.floor(Date.parse(expiry) / 1000)}`]);
});

test("a freeze stops a second signature, and loses no approved payment", async () => {
  const policy = desk.read("home/policy.json");
  const freeze = (freeze_all) => desk.write("home/policy.json", { ...policy, emergency: { freeze_all } });
  let through = undelivered;
  const pay = client({}, (request) => through(request));
  const { id } = await failure(pay(report()));
  desk.write("home/policy.json", "{");
  expect((await failure(pay(report()))).code).toBe("refused");
  desk.write("home/policy.json", policy);
  expect(desk.run("approve", id, "--by", "Finance").status).toBe(6);
  for (const signatures of [0, 1]) {
    freeze(true);
    expect([(await failure(pay(report()))).code, signed.length]).toEqual(["denied", signatures]);
    freeze(false);
    await failure(pay(report()));
  }
  through = fetch;
  expect([(await pay(report())).status, lastId()]).toEqual([200, id]);
});

test("a signature goes only to the address that the policy judged", async () => {
  const seen = [];
  const detour = createServer((request, response) => {
    seen.push(request.headers["payment-signature"]);
    response.writeHead(302, { location: prices() }).end();
  });
  await once(detour.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${detour.address().port}/`;
  const paying = [];
  const pay = client({}, (request) => {
    if (isPaying(request)) paying.push([request.url, request.redirect, request.headers.get("authorization")]);
    return fetch(request);
  });
  expect(await (await pay(url, { headers: { authorization: "secret" } })).json()).toEqual({ copper: 9120 });
  expect(await failure(pay(url, { method: "POST" }))).toMatchObject({ code: "refused" });
  expect([seen, paying]).toEqual([[undefined, undefined], [[prices(), "manual", null]]]);
  detour.close();
});

test("a takeover while the wallet signs keeps the signature from the seller", async () => {
  const signTypedData = (data) => {
    desk.run("record", lastId(), "--tx", `0x${"ab".repeat(32)}`);
    return market.wallet.signTypedData(data);
  };
  const error = await failure(client({ signer: { address: market.wallet.address, signTypedData } })(prices()));
  expect([error.message, sent]).toEqual([expect.stringContaining("on record as sent"), []]);
});

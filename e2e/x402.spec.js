// The official x402 SDK's seller, facilitator and client, with the gate between the client and its wallet.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "@playwright/test";
import { unzipSync } from "fflate";
import { parseSignature } from "viem";
import { runExample } from "../examples/x402/run.js";
import { startSeller } from "../examples/x402/seller.js";
import { issuerFor, startMarket } from "../examples/x402/setup.js";
import { serve } from "../scripts/serve.js";
import { Desk, root } from "./support/capsule.js";

let market, desk, gate, token, signed, sent, wrapFetchWithGate;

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

function client(options = {}, through = fetch) {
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

const prices = () => `${market.seller.url}/prices`;
const report = () => `${market.seller.url}/report`;
const failure = (promise) =>
  promise.then(
    (response) => Promise.reject(new Error(`got ${response.status}`)),
    (error) => error,
  );
const balance = () => market.token.read("balanceOf", market.seller.address);
const record = (id, ...flags) => desk.run("record", id, "--rpc", market.chain.url, ...flags);
const payment = (id) => desk.json("verify", `${id}.json`).summary.payment;
const lastId = () => desk.json("log", "list").payments.at(-1).id;
const isPaying = (request) => request.headers.has("payment-signature");
/** The seller never gets the signature. */
const undelivered = (request) => (isPaying(request) ? Promise.reject(new Error("lost")) : fetch(request));
const tellGate = (id, body) =>
  fetch(`${gate.url}/v1/payments/${id}/report`, {
    method: "POST",
    headers: { authorization: `Bearer ${token.trim()}` },
    body: JSON.stringify(body),
  });
const submit = ({ from, to, value, validAfter, validBefore, nonce, signature }) => {
  const { v, r, s } = parseSignature(signature);
  return market.token.call("transferWithAuthorization", from, to, value, validAfter, validBefore, nonce, v, r, s);
};

async function emitForPrices() {
  desk.write("challenge.txt", (await fetch(prices())).headers.get("payment-required"));
  return desk.json("emit", "--x402", "challenge.txt", "--url", prices(), "--agent", "research-agent", "--task", "t");
}

async function payByHand(units) {
  const { address } = market.wallet;
  await market.chain.client.setBalance({ address, value: 10n ** 18n });
  await market.chain.client.impersonateAccount({ address });
  return market.token.as(address).call("transfer", market.seller.address, units);
}

async function afterSeconds(seconds, act) {
  // This uses up the timestamp that an earlier call has set.
  await market.chain.client.mine({ blocks: 1 });
  const id = await market.chain.client.snapshot();
  await market.chain.client.increaseTime({ seconds });
  await market.chain.client.mine({ blocks: 1 });
  act();
  await market.chain.client.revert({ id });
  await market.chain.client.setNextBlockTimestamp({ timestamp: BigInt(Math.ceil(Date.now() / 1000) + 1) });
}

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

test("after a lost answer it signs again, and the token still pays once", async () => {
  const before = await balance();
  let isLost = true;
  const pay = client({ idempotencyKey: () => undefined }, async (request) => {
    const response = await fetch(request);
    if (isLost && isPaying(request)) throw new Error("lost");
    return response;
  });
  await failure(pay(prices()));
  isLost = false;
  expect((await pay(prices())).status).toBe(402);
  await submit(signed[0]);
  expect([signed.length, signed[1].nonce, (await balance()) - before]).toEqual([2, signed[0].nonce, 250_000n]);
  expect(desk.run("record", "--submitted", "--rpc", market.chain.url).status).toBe(0);
  expect(await failure(pay(prices()))).toMatchObject({ code: "ended", canRetry: false });
  expect(desk.json("log", "list").payments).toMatchObject([{ execution: "confirmed" }]);
});

test("a reported hash neither fails nor confirms a payment, and an unused one fails once it has run out", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  const reverted = await market.token.call("transfer", market.seller.address, 10n ** 30n);
  expect((await tellGate(id, { tx_hash: reverted })).status).toBe(200);
  expect([record(id).status, record(id, "--tx", reverted).status]).toEqual([5, 5]);
  expect(desk.run("record", id, "--state", "failed").status).toBe(1);
  await afterSeconds(400, () => expect(record(id).status).toBe(4));
  expect(payment(id).execution).toMatchObject({ state: "failed", tx_hash: null, authorization: { valid_after: 0 } });
});

test("a cancelled authorisation fails, and a forged report is refused", async () => {
  await failure(client({}, undelivered)(prices()));
  const [id, { from, nonce, signature, validBefore }] = [lastId(), signed[0]];
  const longer = {
    signature,
    valid_after: 0,
    valid_before: Number(validBefore) + 1,
    domain_name: "USDC",
    domain_version: "2",
  };
  expect((await tellGate(id, { authorization: longer })).status).toBe(422);
  const { v, r, s } = parseSignature(
    await market.wallet.signTypedData({
      domain: { name: "USDC", version: "2", chainId: 31337, verifyingContract: market.token.address },
      types: {
        CancelAuthorization: [
          { name: "authorizer", type: "address" },
          { name: "nonce", type: "bytes32" },
        ],
      },
      primaryType: "CancelAuthorization",
      message: { authorizer: from, nonce },
    }),
  );
  await market.token.call("cancelAuthorization", from, nonce, v, r, s);
  expect([record(id).status, payment(id).execution.evidence]).toEqual([4, "The payer cancelled the authorisation."]);
});

test("an allow that was never reported is found on the chain, and no other payment can claim its transfer", async () => {
  const { id, terms, receipt_hash } = await emitForPrices();
  expect(record(id).status).toBe(5);
  const { authorizationTypes: types } = await import("@x402/evm");
  const message = {
    from: terms.payer,
    to: terms.recipient,
    value: BigInt(terms.units),
    validAfter: 0n,
    validBefore: 2n ** 40n,
    nonce: `0x${receipt_hash}`,
  };
  const domain = { name: "USDC", version: "2", chainId: 31337, verifyingContract: terms.asset };
  const signature = await market.wallet.signTypedData({
    domain,
    types,
    primaryType: "TransferWithAuthorization",
    message,
  });
  const hash = await submit({ ...message, signature });
  await market.chain.client.mine({ blocks: 1200, interval: 0 });

  const twin = desk.emit({ ...JSON.parse(readFileSync(desk.path(`${id}.json`))).request.aprp, nonce: null });
  expect(record(twin.id, "--tx", hash).stderr).toContain(`already confirms ${id}`);
  expect(desk.run("record", "--submitted", "--rpc", market.chain.url).status).toBe(0);
  expect(payment(id).execution).toMatchObject({ state: "confirmed", tx_hash: hash });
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

test("a retry is the same payment when only an unused price has changed, and onPayment cannot lose it", async () => {
  const entry = {
    scheme: "exact",
    network: "anvil",
    payTo: market.seller.address,
    extra: { name: "USDC", version: "2" },
  };
  let [calls, price] = [0, "10000"];
  const seller = async (request) => {
    if (request.headers.has("x-payment"))
      return signed.length < 2 ? Promise.reject(new Error("lost")) : Response.json({});
    const floating = { ...entry, asset: `0x${"77".repeat(20)}`, maxAmountRequired: `${++calls}` };
    const accepts = [floating, { ...entry, asset: market.token.address, maxAmountRequired: price }];
    return Response.json({ x402Version: 1, accepts }, { status: 402 });
  };
  const pay = client({ onPayment: () => Promise.reject(new Error("the disk is full")) }, seller);
  await failure(pay(prices()));
  price = "20000";
  expect(await failure(pay(prices()))).toMatchObject({ code: "refused", canRetry: true, id: lastId() });
  price = "0";
  expect((await failure(pay(prices()))).code).toBe("refused");
  price = "010000";
  expect((await pay(prices())).status).toBe(200);
  expect(signed.map(({ nonce }) => nonce === signed[0].nonce)).toEqual([true, true]);
});

test("a takeover while the wallet signs keeps the signature from the seller", async () => {
  const signTypedData = (data) => {
    desk.run("record", lastId(), "--tx", `0x${"ab".repeat(32)}`);
    return market.wallet.signTypedData(data);
  };
  const error = await failure(client({ signer: { address: market.wallet.address, signTypedData } })(prices()));
  expect([error.message, sent]).toEqual([expect.stringContaining("on record as sent"), []]);
});

test("a payment by hand is confirmed only once its authorisation is dead, and is never called failed", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  const hash = await payByHand(250_000n);
  expect(record(id, "--tx", hash)).toMatchObject({ status: 5, stderr: expect.stringContaining("paid twice") });
  await afterSeconds(400, () => expect(record(id, "--state", "failed").status).toBe(0));
  expect(payment(id).execution).toMatchObject({ state: "confirmed", tx_hash: hash });
});

test("a transfer of another amount that is on record keeps the payment from failing", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  const hash = await payByHand(900_000n);
  expect(desk.run("record", id, "--tx", hash).status).toBe(0);
  const refusal = { status: 1, stderr: expect.stringContaining("add --state confirmed") };
  await afterSeconds(400, () => expect(record(id)).toMatchObject(refusal));
});

test("the operator's transaction that the node has not seen keeps the payment waiting until it is given up", async () => {
  const unknown = `0x${"ab".repeat(32)}`;
  await failure(client({}, undelivered)(prices()));
  const reported = lastId();
  await tellGate(reported, { tx_hash: unknown });
  await afterSeconds(400, () => expect([record(reported).status, record(reported).status]).toEqual([4, 4]));

  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  desk.run("record", id, "--tx", unknown);
  expect(record(id, "--from", market.seller.address).stderr).toContain("Leave --from out");
  await afterSeconds(400, () => expect([record(id).status, record(id, "--state", "failed").status]).toEqual([5, 4]));
});

test("an approved payment that ends before its go-ahead does not block the purchase", async () => {
  const pay = client();
  const { id } = await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance");
  expect(record(id, "--tx", await payByHand(12_500_000n)).status).toBe(0);
  expect(await failure(pay(report()))).toMatchObject({ code: "ended", canRetry: false });
  expect((await failure(pay(report()))).code).toBe("pending");
});

test("a second payment that is named before the first is final is signed into the capsule", async () => {
  await client()(prices());
  const [id, byHand] = [lastId(), await payByHand(250_000n)];
  expect([record(id, "--tx", byHand, "--confirmations", "99").status, record(id).status]).toEqual([5, 0]);
  expect(payment(id).execution.evidence).toContain(byHand);
});

test("a transfer from another wallet keeps the payment from failing until it is given up", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  const hash = await market.token.call("transfer", market.seller.address, 250_000n);
  desk.run("record", id, "--tx", hash);
  await afterSeconds(400, () => expect([record(id).status, record(id, "--state", "failed").status]).toEqual([1, 4]));
  expect(payment(id).execution.evidence).toContain(hash);
});

test("a simulation leaves nothing in the real payment, and does not block its retry", async () => {
  let through = undelivered;
  const pay = client({}, (request) => through(request));
  const { id } = await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance");
  desk.run("record", id, "--state", "simulated", "--executor", "keeperhub", "--ref", "dry-1");
  await failure(pay(report()));
  through = fetch;
  expect([(await pay(report())).status, record(id).status]).toEqual([200, 0]);
  expect(payment(id).execution).toMatchObject({ executor: "none", reference: null });
});

test("a stranger's transfer that only the agent named leaves no remark", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  await tellGate(id, { tx_hash: await market.token.call("transfer", market.seller.address, 250_000n) });
  await submit(signed[0]);
  expect([record(id, "--confirmations", "99").status, record(id).status]).toEqual([5, 0]);
  expect(payment(id).execution.evidence).toBeNull();
});

test("after a restore, a second confirmation is a fork only if it names another transfer", async () => {
  gate.stop();
  const { id } = await emitForPrices();
  const transfer = () => payByHand(250_000n);
  const hash = await transfer();
  desk.run("log", "backup", "backup.sqlite");
  for (const [name, paid] of Object.entries({ first: hash, same: hash, other: await transfer() })) {
    expect(record(id, "--tx", paid, "--out", `${name}.json`).status).toBe(0);
    expect(desk.run("log", "restore", "--force", "backup.sqlite").status).toBe(0);
  }
  expect(["same", "other"].map((name) => desk.run("audit", "first.json", `${name}.json`).status)).toEqual([0, 2]);
});

test("a payment that is confirmed again after a restore still counts in its statement", async () => {
  gate.stop();
  const { id } = await emitForPrices();
  const hash = await payByHand(250_000n);
  desk.run("log", "backup", "backup.sqlite");
  record(id, "--tx", hash);
  desk.run("statement", "--out", "s.zip");
  desk.run("log", "restore", "--force", "backup.sqlite");
  desk.run("statement", "--out", "restored.zip");
  const unconfirmed = unzipSync(readFileSync(desk.path("restored.zip")))["statement.json"];
  desk.write("statement.json", Buffer.from(unconfirmed).toString());
  expect(desk.run("audit", "statement.json", `${id}.json`).status).toBe(0);
  record(id, "--tx", hash, "--out", "again.json");
  expect(desk.json("audit", "s.zip", "again.json")).toMatchObject({ complete: true, confirmed_test_usd: "0.25" });
});

test("the operator's word that it was sent stops the agent's retry", async () => {
  let through = undelivered;
  const pay = client({}, (request) => through(request));
  await failure(pay(prices()));
  expect(desk.run("record", lastId(), "--state", "submitted").status).toBe(0);
  through = fetch;
  expect([(await failure(pay(prices()))).code, signed.length]).toEqual(["denied", 1]);
  const id = lastId();
  await afterSeconds(3600, () => expect([record(id).status, record(id, "--state", "failed").status]).toEqual([5, 4]));
});

test("a payment that the operator sent without a new hash is never called failed", async () => {
  for (const earlier of ["agent", "operator"]) {
    await failure(client({}, undelivered)(prices()));
    const id = lastId();
    const tx_hash = await payByHand(10n ** 30n);
    if (earlier === "agent") await tellGate(id, { tx_hash });
    else desk.run("record", id, "--tx", tx_hash);
    expect(desk.run("record", id, "--state", "submitted").status).toBe(0);
    await afterSeconds(400, () => expect(record(id).status).toBe(5));
  }
});

test("the operator's word that it was sent is kept when a node is asked too", async () => {
  const pay = client();
  expect((await failure(pay(report()))).code).toBe("pending");
  const id = lastId();
  desk.run("approve", id, "--by", "Finance");
  expect(record(id, "--state", "submitted", "--ref", "job-42").status).toBe(5);
  expect([(await failure(pay(report()))).code, signed]).toEqual(["denied", []]);
  await afterSeconds(90_000, () => expect(record(id).status).toBe(5));
});

test("a signature that is used after a payment by hand leaves a warning in the capsule", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  desk.run("record", id, "--state", "submitted");
  await submit(signed[0]);
  expect([record(id, "--confirmations", "50").status, record(id).status]).toEqual([5, 0]);
  expect(payment(id).execution.evidence).toContain("paid twice");
});

test("other terms are a new payment only once the first has failed, whatever the seller answered", async () => {
  let through = (request) => (isPaying(request) ? Response.json({}, { status: 402 }) : fetch(request));
  market.seller.units.report = "1000000";
  const pay = client({}, (request) => through(request));
  expect((await pay(report())).status).toBe(402);
  [through, market.seller.units.report] = [fetch, "2000000"];
  expect((await failure(pay(report()))).message).toContain("may have been paid already");
  await afterSeconds(400, () => expect(record(lastId()).status).toBe(4));
  expect([(await pay(report())).status, signed.length]).toEqual([200, 2]);
});

test("an approved request is not paid while the same purchase may be paid at another price", async () => {
  let through = fetch;
  const pay = client({}, (request) => through(request));
  const { id } = await failure(pay(report()));
  [through, market.seller.units.report] = [undelivered, "1000000"];
  await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance");
  [through, market.seller.units.report] = [fetch, "12500000"];
  expect([(await failure(pay(report()))).code, signed.length]).toEqual(["refused", 1]);
});

test("neither a takeover nor a wallet's bad signature lets a purchase be paid again", async () => {
  const pay = client();
  const { id } = await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance");
  desk.run("record", id, "--state", "not_submitted");
  market.seller.units.report = "1000000";
  expect([(await failure(pay(report()))).code, signed]).toEqual(["refused", []]);

  let calls = 0;
  const signTypedData = (data) =>
    market.wallet.signTypedData(++calls === 2 ? { ...data, message: { ...data.message, value: 1n } } : data);
  const flaky = client({ signer: { address: market.wallet.address, signTypedData } }, undelivered);
  const errors = [await failure(flaky(prices())), await failure(flaky(prices()))];
  await failure(flaky(`${prices()}#again`));
  expect([errors[1].code, errors[1].id, calls]).toEqual(["refused", lastId(), 3]);
});

test("a call that differs only in what may be a credential is neither paid beside the first nor taken for it", async () => {
  let through = undelivered;
  const pay = client({}, (request) => through(request));
  const price = (query) => pay(`${prices()}?${query}`);
  await failure(price("token=ETH"));
  const id = lastId();
  through = fetch;
  for (const query of ["token=BTC", "", "api_key=", "access_token=x"])
    expect(await failure(price(query))).toMatchObject({ code: "refused", canRetry: true, id });
  expect((await price("metal=tin")).status).toBe(200);
  await submit(signed[0]);
  expect(record(id).status).toBe(0);
  for (const query of ["token=BTC", "token=SOL", "token=ETH"])
    expect(await failure(price(query))).toMatchObject({ code: "ended", id });
  expect([(await price("token=BTC")).status, signed.length]).toEqual([200, 3]);

  const approved = await failure(pay(`${report()}?token=ETH`));
  desk.run("approve", approved.id, "--by", "Finance");
  expect((await failure(pay(`${report()}?token=BTC`))).code).toBe("pending");
});

test("nor is one whose credential is inside another member of the query", async () => {
  const pay = client({}, undelivered);
  await failure(pay(`${prices()}?src=https://b.example/f`));
  for (const query of ["src=https://b.example/f?token=y", "token=y;src=https://b.example/f"])
    expect([await failure(pay(`${prices()}?${query}`)), signed.length]).toMatchObject([{ code: "refused" }, 1]);
  await failure(pay(`${prices()}?session=abc;exp=100`));
  expect(await failure(pay(`${prices()}?session=xyz;exp=200`))).toMatchObject({ code: "refused" });
});

test("a retry through a new wrapper is the same payment", async () => {
  await failure(client({ task: "order-17" }, undelivered)(prices()));
  const id = lastId();
  const signer = { address: market.wallet.address.toLowerCase(), signTypedData: market.wallet.signTypedData };
  expect([(await client({ task: "order-17", signer })(prices())).status, lastId()]).toEqual([200, id]);
});

test("a key that is given only for the retry does not pay again", async () => {
  const keys = [undefined, "order-17"];
  const pay = client({ idempotencyKey: () => keys.shift() }, undelivered);
  await failure(pay(prices()));
  expect([await failure(pay(prices())), signed.length]).toMatchObject([{ code: "refused", id: lastId() }, 1]);
});

test("a call that is aborted while the wallet signs is retried at once as the same payment", async () => {
  const [controller, signing, resumed] = [new AbortController(), Promise.withResolvers(), Promise.withResolvers()];
  const signTypedData = async (data) => {
    if (signed.push(data.message) === 2) {
      signing.resolve();
      await resumed.promise;
    }
    return market.wallet.signTypedData(data);
  };
  const signer = { address: market.wallet.address, signTypedData };
  const pay = client({ signer }, (request) => (signed.length === 1 ? undelivered : fetch)(request));
  await failure(pay(prices()));
  const aborted = failure(pay(prices(), { signal: controller.signal }));
  await signing.promise;
  controller.abort();
  expect((await pay(prices())).status).toBe(200);
  resumed.resolve();
  await aborted;
  expect([signed.length, new Set(signed.map(({ nonce }) => nonce)).size]).toEqual([3, 1]);
  expect((await pay(prices())).status).toBe(200);
});

test("a call that is aborted before it could hand over the seller's answer is not paid again", async () => {
  const controller = new AbortController();
  const pay = client({ onPayment: () => controller.abort() });
  await pay(prices(), { signal: controller.signal });
  expect([await failure(pay(prices())), signed.length]).toMatchObject([{ code: "denied", id: lastId() }, 1]);
});

/** A proxy before the gate. `meddle` gets each request and a function that passes it on, and gives the answer. */
async function gateBehind(meddle) {
  const proxy = createServer(async (request, response) => {
    const { authorization, "idempotency-key": key = "" } = request.headers;
    const body = request.method === "POST" ? await text(request) : undefined;
    const init = { method: request.method, headers: { authorization, "idempotency-key": key }, body };
    const answer = await meddle(request, () => fetch(gate.url + request.url, init));
    response.writeHead(answer.status).end(await answer.text());
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${proxy.address().port}`;
}

test("an earlier try that cannot be read back is not taken for unpaid", async () => {
  const url = await gateBehind(({ method }, pass) => (method === "POST" ? pass() : Response.json({}, { status: 403 })));
  const pay = client({ gate: url }, undelivered);
  await failure(pay(`${prices()}?api_key=1`));
  expect([await failure(pay(`${prices()}?api_key=2`)), signed.length]).toMatchObject([{ code: "refused" }, 1]);
});

test("a try whose go-ahead was lost, and that the operator has paid, is not paid again", async () => {
  let isLosing = true;
  const lost = Response.json({}, { status: 502 });
  const url = await gateBehind((_, pass) => pass().then((answer) => (isLosing ? lost.clone() : answer)));
  for (const [task, units, retried] of [
    ["price", "2000000", "1"],
    ["credential", "1000000", "2"],
  ]) {
    [isLosing, market.seller.units.report] = [true, "1000000"];
    const pay = client({ gate: url, task });
    expect((await failure(pay(`${report()}?api_key=1`))).code).toBe("unreachable");
    desk.run("record", lastId(), "--state", "submitted");
    [isLosing, market.seller.units.report] = [false, units];
    expect([await failure(pay(`${report()}?api_key=${retried}`)), signed]).toMatchObject([{ id: lastId() }, []]);
  }
});

test("of two tries that may both be paid, neither goes on unless they have the same URL and terms", async () => {
  for (const [other, signatures] of [
    ["api_key=2", 2],
    ["api_key=1", 3],
  ]) {
    signed = [];
    // Neither fails before the other has been signed.
    const bothSigned = () => expect.poll(() => signed.length).toBeGreaterThan(1);
    const through = (request) => (isPaying(request) ? bothSigned().then(() => undelivered(request)) : fetch(request));
    const pay = client({ task: `task-${signatures}` }, through);
    await Promise.all(["api_key=1", other].map((query) => failure(pay(`${prices()}?${query}`))));
    await failure(pay(`${prices()}?api_key=1`));
    expect(signed.length).toBe(signatures);
  }
});

test("retries at the same time are all refused once the price has changed", async () => {
  market.seller.units.report = "1000000";
  const pay = client({}, undelivered);
  await failure(pay(report()));
  market.seller.units.report = "2000000";
  const errors = await Promise.all([0, 1, 2].map(() => failure(pay(report()))));
  expect([errors.map(({ code }) => code), signed.length]).toEqual([Array(3).fill("refused"), 1]);
});

test("an approved request is not paid while the operator has the same purchase at another price", async () => {
  const pay = client();
  const first = await failure(pay(report()));
  market.seller.units.report = "13000000";
  const second = await failure(pay(report()));
  for (const { id } of [first, second]) desk.run("approve", id, "--by", "Finance");
  for (const state of ["not_submitted", "simulated"]) desk.run("record", second.id, "--state", state);
  market.seller.units.report = "12500000";
  expect([await failure(pay(report())), signed]).toMatchObject([{ code: "refused", id: second.id }, []]);
});

test("a token that logs the transfer before the authorisation confirms a payment too", async () => {
  await market.token.call("logTransferFirst", true);
  await client()(prices());
  await market.token.call("logTransferFirst", false);
  expect(record(lastId()).status).toBe(0);
});

test("a payment by hand that misses a term goes on record, and holds the agent back", async () => {
  const policy = desk.read("home/policy.json");
  policy.payers.push({ ...policy.payers[0], address: market.chain.account });
  desk.write("home/policy.json", policy);
  const fromOtherWallet = () => market.token.call("transfer", market.seller.address, 250_000n);
  for (const transfer of [fromOtherWallet, () => payByHand(260_000n)]) {
    const pay = client({}, undelivered);
    await failure(pay(prices()));
    const id = lastId();
    const recorded = record(id, "--tx", await transfer(), "--from", market.chain.account);
    expect([recorded.status, (await failure(pay(prices()))).code]).toEqual([5, "denied"]);
    await afterSeconds(400, () => expect(record(id).status).toBe(1));
    expect(payment(id).execution.state).toBe("submitted");
  }
});

test("one that is named after the payment has failed is refused with the reason", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  await afterSeconds(400, () => expect(record(id).status).toBe(4));
  const refusal = { status: 1, stderr: expect.stringContaining("outside its terms") };
  expect(record(id, "--tx", await payByHand(260_000n))).toMatchObject(refusal);
});

test("one transfer by hand for two payments confirms the first, and keeps the second from failing", async () => {
  const ids = [(await emitForPrices()).id, (await emitForPrices()).id];
  const hash = await payByHand(500_000n);
  expect(ids.map((id) => record(id, "--tx", hash, "--state", "confirmed").status)).toEqual([0, 5]);
  await afterSeconds(90_000, () => {
    expect([record(ids[1]).status, record(ids[1], "--state", "failed").status]).toEqual([1, 4]);
  });
});

test("a transfer by hand that follows a reverted one keeps the payment open, and confirms only on request", async () => {
  const { id } = await emitForPrices();
  desk.run("record", id, "--tx", await payByHand(10n ** 30n));
  const hash = await payByHand(250_000n);
  expect(record(id, "--tx", hash).status).toBe(5);
  await afterSeconds(90_000, () => expect(record(id).status).toBe(5));
  expect(record(id, "--tx", hash, "--state", "confirmed").status).toBe(0);
});

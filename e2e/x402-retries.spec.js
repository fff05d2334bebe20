// An agent that tries a purchase again never pays for it twice.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "@playwright/test";
import {
  afterSeconds,
  balance,
  client,
  desk,
  failure,
  gate,
  isPaying,
  lastId,
  market,
  payByHand,
  payment,
  prices,
  record,
  report,
  signed,
  submit,
  undelivered,
  useMarket,
} from "./support/market.js";

useMarket();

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

test("an approved payment that ends before its go-ahead does not block the purchase", async () => {
  const pay = client();
  const { id } = await failure(pay(report()));
  desk.run("approve", id, "--by", "Finance");
  expect(record(id, "--tx", await payByHand(12_500_000n)).status).toBe(0);
  expect(await failure(pay(report()))).toMatchObject({ code: "ended", canRetry: false });
  expect((await failure(pay(report()))).code).toBe("pending");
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
    signed.length = 0;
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

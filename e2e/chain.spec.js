// `capsule record --rpc`, against a real local node.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "@playwright/test";
import { usdc as circle } from "viem/tokens";
import { binary, Desk, fixture, usd } from "./support/capsule.js";
import { startChain } from "./support/chain.js";

const PAYEE = `0x${"5a1e".repeat(10)}`;
const STRANGER = `0x${"77".repeat(20)}`;
const UNKNOWN_HASH = `0x${"12".repeat(32)}`;
/** anvil's finalized block lies this far behind its latest. */
const FINALITY = 64;
let chain, usdc, desk;

const changePolicy = (changes) => desk.write("home/policy.json", { ...desk.read("home/policy.json"), ...changes });

test.describe.configure({ mode: "default" });
test.beforeAll(async () => {
  chain = await startChain(8453);
  usdc = await chain.placeToken(circle.addresses[8453].toLowerCase());
});
test.afterAll(() => chain.stop());
test.beforeEach(() => {
  desk = Desk.initialised();
  const ether = { chain: "base", symbol: "ETH", contract: "native", decimals: 18, usd: "2500" };
  changePolicy({ payers: [{ chain: "base", address: chain.account }], assets: [ether] });
});

const inCoin = { token: "ETH", destination: { type: "eoa", address: PAYEE } };
const record = (id, hash, ...flags) => desk.run("record", id, "--tx", hash, "--rpc", chain.url, ...flags);
const report = (id) => desk.json("verify", `${id}.json`);
const execution = (id) => report(id).summary.payment.execution;
const requirePaid = (id) => desk.run("verify", `${id}.json`, "--require-paid").status;
const final = async (sent) => {
  const hash = await chain.mined(await sent);
  await chain.client.mine({ blocks: FINALITY, interval: 0 });
  return hash;
};
const pay = (units) => final(usdc.call("transfer", PAYEE, units));

function expectRefusal(id, ran, words) {
  expect([ran.status, ran.stderr]).toEqual([1, expect.stringContaining(words)]);
  expect(execution(id)).toBeNull();
}

/** Of a transfer that does reach the recipient. */
function expectNoted(id, hash, flags, words) {
  expect(record(id, hash, ...flags)).toMatchObject({ status: 1, stderr: expect.stringContaining(words) });
  expect(execution(id)).toMatchObject({ state: "submitted", tx_hash: null, other_tx_hash: hash });
}

test("the built-in USDC contracts are those of viem's token list", () => {
  changePolicy({ rules: [{ id: "any", effect: "allow", when: "true" }] });
  const agreeing = Object.entries(circle.addresses).filter(([id, address]) => {
    desk.write("next.json", { ...desk.read("request.json"), chain: `eip155:${id}` });
    const { stdout } = desk.run("emit", "next.json", "--dry-run", "--json");
    if (stdout) expect([id, JSON.parse(stdout).terms.asset]).toEqual([id, address.toLowerCase()]);
    return stdout;
  });
  expect(agreeing.length).toBeGreaterThanOrEqual(12);
});

test("a payment is confirmed once its block is finalized, and then counts as paid", async () => {
  const { id } = desk.emit();
  const hash = await usdc.call("transfer", PAYEE, 250_000n);
  await chain.client.mine({ blocks: 20, interval: 0 });
  const early = record(id, hash, "--executor", "keeperhub");
  expect([early.status, early.stderr]).toEqual([5, expect.stringContaining("not finalized")]);
  expect([execution(id).state, requirePaid(id)]).toEqual(["submitted", 4]);
  await final(hash);
  expect([desk.run("record", id, "--rpc", chain.url).status, requirePaid(id)]).toEqual([0, 0]);
  const transfer = { units_paid: "250000", token_contract: usdc.address, paid_from: chain.account, paid_to: PAYEE };
  expect(execution(id)).toMatchObject({ state: "confirmed", executor: "keeperhub", transfer });
  expect(report(id).summary.payment.steps.at(-1).link).toBe(`https://basescan.org/tx/${hash}`);

  const confirmed = desk.text(`${id}.json`);
  expect([record(id, hash).status, desk.text(`${id}.json`)]).toEqual([0, confirmed]);
  const audit = desk.json("audit", `${id}.json`, desk.emit().capsule);
  expect(audit).toMatchObject({ allowed_usd: "0.50", confirmed_usd: "0.25", findings: [] });
  expect(desk.run("log", "verify").status).toBe(0);
});

test("a payment in the chain's coin waits for a block, and is totalled apart", async () => {
  const { id } = desk.emit(inCoin);
  await chain.client.setAutomine(false);
  const hash = await chain.send(PAYEE, 10n ** 14n);
  const pending = record(id, hash, "--state", "confirmed");
  expect([pending.status, pending.stderr]).toEqual([5, expect.stringContaining("in no block")]);
  await chain.client.setAutomine(true);
  await chain.client.mine({ blocks: 1 });
  expect(["9", "1"].map((depth) => record(id, hash, "--confirmations", depth).status)).toEqual([5, 0]);
  expect(desk.json("audit", `${id}.json`)).toMatchObject({ confirmed_usd: "0", confirmed_priced_usd: "0.25" });
  expect(requirePaid(id)).toBe(4);
});

test("a revert fails only the payment that has it on record, and money that moved still confirms it", async () => {
  const { id } = desk.emit();
  const reverted = await final(usdc.as(chain.secondAccount).call("transfer", PAYEE, 10n ** 30n));
  expectRefusal(id, record(id, reverted), "not on record");
  desk.run("record", id, "--tx", reverted);
  expect([record(id, reverted).status, record(id, reverted).status, execution(id).state]).toEqual([4, 4, "failed"]);
  const resent = await usdc.call("transfer", PAYEE, 250_000n);
  expect(record(id, resent)).toMatchObject({ status: 5, stderr: expect.stringContaining(`--tx ${resent} again`) });
  expect([record(id, await final(resent)).status, execution(id).state]).toEqual([0, "confirmed"]);
  expect([report(id).verdict, desk.run("log", "verify").status]).toEqual(["verified", 0]);
});

test("a refused transfer keeps a payment whose transaction reverted from failing", async () => {
  const [{ id }, reverted] = [desk.emit(), await pay(10n ** 30n)];
  desk.run("record", id, "--tx", reverted);
  const hash = await pay(260_000n);
  expect([record(id, hash).status, execution(id).tx_hash]).toEqual([1, reverted]);
  expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject({
    status: 5,
    stderr: expect.stringContaining(hash),
  });
  expect(record(id, hash, "--state", "confirmed").status).toBe(0);
});

test("an earlier revert does not fail a payment that was sent again", async () => {
  const { id } = desk.emit();
  const reverted = await final(usdc.as(chain.secondAccount).call("transfer", PAYEE, 10n ** 30n));
  desk.run("record", id, "--tx", reverted);
  desk.run("record", id, "--state", "submitted", "--ref", "job-43");
  expect([desk.run("record", id, "--rpc", chain.url).status, record(id, reverted).status]).toEqual([5, 4]);
});

test("the wrong payee, token, wallet or amount confirms nothing", async () => {
  const [{ id }, lookAlike] = [desk.emit(), await chain.deploy("Token", "USDC")];
  const confirmed = ["--state", "confirmed"];
  for (const [to, units] of [
    [STRANGER, 250_000n],
    [PAYEE, 0n],
  ]) {
    const hash = await final(usdc.call("transfer", to, units));
    expectRefusal(id, record(id, hash, ...confirmed), "pays nothing to the authorised recipient");
  }
  expectRefusal(id, record(id, UNKNOWN_HASH), "does not know the transaction");
  for (const [send, words] of [
    [() => lookAlike.call("transfer", PAYEE, 250_000n), `pays in the token ${lookAlike.address}`],
    [() => chain.send(PAYEE, 250_000n), "pays in the chain's own coin"],
    [() => usdc.as(chain.secondAccount).call("transfer", PAYEE, 250_000n), "not your wallet"],
  ]) {
    expectNoted(id, await final(send()), confirmed, words);
  }
  for (const units of [1n, 250_001n]) expectNoted(id, await pay(units), [], "add --state confirmed");
  const reverted = await pay(10n ** 30n);
  desk.run("record", id, "--tx", reverted);
  expect(record(id, reverted).status).toBe(5);
});

test("with no payer in the policy, --from names the wallet", async () => {
  changePolicy({ payers: [] });
  const [{ id }, hash] = [desk.emit(), await pay(250_000n)];
  expectNoted(id, hash, [], "--from");
  expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject({
    status: 5,
    stderr: expect.stringContaining(hash),
  });
  expectNoted(id, hash, ["--from", chain.secondAccount], "not your wallet");
  expect(record(id, hash, "--from", chain.account).status).toBe(0);
});

test("another amount is recorded on request: a part shows, and an excess counts against the budgets", async () => {
  const [short, over] = [desk.emit(usd("5.00")).id, desk.emit(usd("1")).id];
  record(short, await pay(10_000n), "--state", "confirmed");
  expect([desk.run("verify", `${short}.json`).stdout, requirePaid(short)]).toEqual([
    expect.stringContaining("paid 0.01 of 5.00 USD"),
    4,
  ]);
  record(over, await pay(41_000_000n), "--state", "confirmed");
  const audit = desk.json("audit", `${short}.json`, `${over}.json`);
  expect([audit.confirmed_usd, audit.findings.map(({ code }) => code)]).toEqual(["41.01", ["set.overpaid"]]);
  expect([desk.emit(usd("4.01")).outcome, desk.run("log", "verify").status]).toEqual(["deny", 0]);
});

test("another hash than the one on record confirms only when that is asked for", async () => {
  const { id } = desk.emit();
  desk.run("record", id, "--tx", UNKNOWN_HASH);
  const replacement = await usdc.call("transfer", PAYEE, 250_000n);
  expect([record(id, replacement).status, execution(id).tx_hash]).toEqual([1, UNKNOWN_HASH]);
  await final(replacement);
  expect([record(id, replacement).stderr, execution(id).state]).toEqual([
    expect.stringContaining("on record"),
    "submitted",
  ]);
  expect(record(id, replacement, "--state", "confirmed").status).toBe(0);
});

test("--submitted goes through all that wait", async () => {
  const ids = [desk.emit().id, desk.emit().id];
  const sweep = () => desk.run("record", "--submitted", "--rpc", chain.url).status;
  desk.run("record", ids[0], "--tx", await pay(250_000n));
  const late = await usdc.call("transfer", PAYEE, 250_000n);
  desk.run("record", ids[1], "--tx", late);
  expect([sweep(), ...ids.map((id) => execution(id).state)]).toEqual([5, "confirmed", "submitted"]);
  await final(late);
  expect([sweep(), execution(ids[1]).state, sweep()]).toEqual([0, "confirmed", 0]);
});

test("the node's chain must be the request's", async () => {
  changePolicy({ recipients: [{ address: PAYEE, chain: "polygon", status: "allowed" }] });
  const [{ id }, hash] = [desk.emit({ chain: "eip155:137" }), await pay(250_000n)];
  expectRefusal(id, record(id, hash), "the node is on chain 8453");
  expectRefusal(id, record(id, hash, "--chain-id", "8453"), "has the id 137");
});

test("one transfer confirms one payment, also in a batch", async () => {
  const [small, large, third] = ["1", "2", "2"].map((amount) => desk.emit(usd(amount)).id);
  const hash = await final(usdc.call("transferEach", PAYEE, [1_000_000n, 2_000_000n]));
  for (const id of [small, large]) record(id, hash);
  expect([small, large].map((id) => execution(id).transfer.units_paid)).toEqual(["1000000", "2000000"]);
  expectRefusal(third, record(third, hash), "belongs to");
});

test("a payment of another amount leaves the transfer that pays its neighbour exactly", async () => {
  const [exact, short] = ["0.50", "0.25"].map((amount) => desk.emit(usd(amount)).id);
  const hash = await final(usdc.call("transferEach", PAYEE, [500_000n, 240_000n]));
  desk.run("record", exact, "--tx", hash);
  expect([record(short, hash, "--state", "confirmed").status, record(exact, hash).status]).toEqual([0, 0]);
  expect([exact, short].map((id) => execution(id).transfer.units_paid)).toEqual(["500000", "240000"]);
});

test("an overpaid payment gets the transfer that is left over, and a batch that adds up leaves no remark", async () => {
  const ids = ["0.25", "2.50", "2.50", "0.10"].map((amount) => desk.emit(usd(amount)).id);
  const hash = await final(usdc.call("transferEach", PAYEE, [2_500_000n, 2_500_000n, 2_500_000n, 100_000n]));
  for (const id of ids) desk.run("record", id, "--tx", hash);
  record(ids[0], hash, "--state", "confirmed");
  expect(desk.run("record", "--submitted", "--rpc", chain.url)).toMatchObject({ status: 0, stderr: "" });
  expect(ids.map((id) => execution(id).transfer.units_paid)).toEqual(["2500000", "2500000", "2500000", "100000"]);
});

test("a payment that a batch left out does not take its neighbour's transfer", async () => {
  const [leftOut, paid] = ["0.25", "0.50"].map((amount) => desk.emit(usd(amount)).id);
  const hash = await pay(500_000n);
  desk.run("record", paid, "--tx", hash);
  expect(record(leftOut, hash, "--state", "confirmed")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(paid),
  });
  expect(record(paid, hash).status).toBe(0);
});

test("among several other amounts, the operator chooses", async () => {
  const [{ id }, hash] = [desk.emit(), await final(usdc.call("transferEach", PAYEE, [2_500_000n, 240_000n]))];
  const confirm = (...flags) => record(id, hash, "--state", "confirmed", ...flags);
  expect(confirm()).toMatchObject({ status: 1, stderr: expect.stringContaining("240000, 2500000") });
  expect([confirm("--units", "7").status, confirm("--units", "240000").status]).toEqual([1, 0]);
  expect(execution(id)).toMatchObject({
    transfer: { units_paid: "240000" },
    evidence: expect.stringContaining("1 more"),
  });
});

test("--from does not hide a second transfer from another of your wallets", async () => {
  const wallets = [chain.account, chain.secondAccount];
  changePolicy({ payers: wallets.map((address) => ({ chain: "base", address })) });
  const { id } = desk.emit();
  await usdc.call("transfer", chain.secondAccount, 250_000n);
  record(id, await final(usdc.call("transferFromEach", wallets, PAYEE, 250_000n)), "--from", chain.account);
  expect(execution(id).evidence).toContain("1 more transfer");
});

test("money that reached the recipient beside the payment is signed into the capsule", async () => {
  const [batched, replaced, plain] = [desk.emit().id, desk.emit().id, desk.emit().id];
  record(batched, await final(usdc.call("transferEach", PAYEE, [250_000n, 90_000_000n])));
  expect(desk.run("verify", `${batched}.json`).stdout).toMatch(/1\s+more\s+transfer/);
  const first = await pay(250_000n);
  desk.run("record", replaced, "--tx", first);
  desk.run("record", replaced, "--tx", await pay(250_000n));
  desk.run("record", replaced, "--rpc", chain.url);
  expect(execution(replaced).evidence).toBe(`The transaction ${first} may have paid this too.`);
  record(plain, await pay(250_000n));
  expect(execution(plain)).toMatchObject({ state: "confirmed", evidence: null });
});

test("a resend that reverts does not fail a payment that the first transaction paid", async () => {
  changePolicy({ payers: [] });
  const [{ id }, paid] = [desk.emit(), await pay(250_000n)];
  for (const hash of [paid, await pay(10n ** 30n)]) desk.run("record", id, "--tx", hash);
  expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject({
    status: 5,
    stderr: expect.stringContaining(paid),
  });
  expect(record(id, paid, "--state", "confirmed", "--from", chain.account).status).toBe(0);
});

test("a replacement that the node does not know points to the original that paid", async () => {
  const [{ id }, paid] = [desk.emit(), await pay(250_000n)];
  for (const hash of [paid, UNKNOWN_HASH]) desk.run("record", id, "--tx", hash);
  const ask = (...flags) => desk.run("record", id, "--rpc", chain.url, ...flags);
  const stderr = expect.stringContaining(`--tx ${paid} --state confirmed`);
  expect([ask(), ask("--state", "failed")]).toMatchObject([
    { status: 5, stderr },
    { status: 1, stderr },
  ]);
});

async function startGate() {
  const gate = await desk.serve("--rate", "10000");
  const headers = { authorization: `Bearer ${desk.run("token", "add", "research-agent").stdout.trim()}` };
  const post = async (path, body, key = "a") => {
    const request = { method: "POST", headers: { ...headers, "idempotency-key": key }, body: JSON.stringify(body) };
    return (await fetch(`${gate.url}/v1/payments${path}`, request)).json();
  };
  return { gate, post };
}

async function expectTransferKept(isFromGate, ownReport) {
  const hash = await pay(250_000n);
  const { gate, post } = await startGate();
  const own = isFromGate ? (await post("", desk.read("request.json"), "b")).id : desk.emit().id;
  const { id } = await post("", desk.read("request.json"));
  await post(`/${id}/report`, { tx_hash: hash });
  if (ownReport) await post(`/${own}/report`, ownReport);
  gate.stop();
  const waits = { status: 5, stderr: expect.stringContaining(own) };
  const sent = [
    ["--state", "submitted"],
    ["--state", "submitted", "--ref", "job-42"],
    ["--tx", UNKNOWN_HASH],
    ["--tx", hash],
  ];
  for (const flags of [...(ownReport ? [] : sent), ["--state", "failed"]]) {
    expect(desk.run("record", own, ...flags).status).toBe(0);
    expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject(waits);
  }
  expect(record(own, hash, "--state", "confirmed").status).toBe(0);
}

test("an agent's report does not take the transfer of the operator's own payment", () => expectTransferKept(false));
test("nor that of a payment which the operator took over from the gate", () => expectTransferKept(true));
test("nor that of an agent's payment which has failed", () => expectTransferKept(true, { tx_hash: UNKNOWN_HASH }));

test("nor after a thousand denials, nor as a transfer of another amount", async () => {
  const own = desk.emit().id;
  const hash = await pay(250_000n);
  const { gate, post } = await startGate();
  const request = desk.read("request.json");
  const denied = { ...request, ...usd("9999") };
  for (let count = 0; count <= 1000; count++) await post("", denied, `denied-${count}`);
  const [same, other] = [await post("", request), await post("", { ...request, ...usd("0.01") }, "b")];
  const ask = async ({ id }) => {
    await post(`/${id}/report`, { tx_hash: hash });
    return desk.run("record", id, "--rpc", chain.url, "--state", "confirmed");
  };
  expect(await ask(same)).toMatchObject({ status: 5, stderr: expect.stringContaining(own) });
  expect(await ask(other)).toMatchObject({ status: 1, stderr: expect.stringContaining("only the agent named") });
  gate.stop();
});

test("a slip that was only noted does not lend the agent's report the operator's word", async () => {
  const [own, hash] = [desk.emit().id, await pay(250_000n)];
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  expect(desk.run("record", id, "--tx", hash, "--rpc", `${gate.url}/no-node`).status).toBe(1);
  await post(`/${id}/report`, { tx_hash: hash });
  gate.stop();
  expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject({ status: 5, stderr: expect.stringContaining(own) });
  expect(record(own, hash).status).toBe(0);
});

test("an agent's resend is kept, and confirms its payment", async () => {
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  await post(`/${id}/report`, { tx_hash: await usdc.call("transfer", PAYEE, 10n ** 30n) });
  await post(`/${id}/report`, { tx_hash: await pay(250_000n) });
  gate.stop();
  expect([desk.run("record", id, "--rpc", chain.url).status, requirePaid(id)]).toEqual([0, 0]);
});

test("an agent's resend keeps a payment from failing after the operator named the revert", async () => {
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  const reverted = await final(usdc.as(chain.secondAccount).call("transfer", PAYEE, 10n ** 30n));
  desk.run("record", id, "--tx", reverted);
  desk.run("record", id, "--tx", reverted, "--ref", "job-42");
  const tx_hash = await pay(250_000n);
  expect((await post(`/${id}/report`, { tx_hash })).error).toContain("another transaction");
  gate.stop();
  expect(record(id, reverted)).toMatchObject({ status: 5, stderr: expect.stringContaining(tx_hash) });
});

test("a made-up hash that the agent reports does not keep the operator's revert waiting", async () => {
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  const reverted = await final(usdc.as(chain.secondAccount).call("transfer", PAYEE, 10n ** 30n));
  desk.run("record", id, "--tx", reverted);
  await post(`/${id}/report`, { tx_hash: `0x${"ab".repeat(32)}` });
  gate.stop();
  expect(desk.run("record", id, "--rpc", chain.url).status).toBe(4);
});

test("an agent's transfer for a payment that the operator sent too leaves a warning", async () => {
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  desk.run("record", id, "--state", "submitted");
  await post(`/${id}/report`, { tx_hash: await pay(250_000n) });
  gate.stop();
  expect(desk.run("record", id, "--rpc", chain.url).status).toBe(0);
  expect(execution(id).evidence).toContain("paid twice");
});

test("an agent cannot claim the spare transfer of a payment that was sent twice", async () => {
  const own = desk.emit().id;
  const [spare, counted] = [await pay(250_000n), await pay(250_000n)];
  for (const hash of [spare, counted]) desk.run("record", own, "--tx", hash);
  expect(record(own, counted).status).toBe(0);
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  await post(`/${id}/report`, { tx_hash: spare });
  gate.stop();
  expect(desk.run("record", id, "--rpc", chain.url)).toMatchObject({ status: 5, stderr: expect.stringContaining(own) });
});

test("--from does not hide what another listed wallet paid", async () => {
  changePolicy({ payers: [chain.account, chain.secondAccount].map((address) => ({ chain: "base", address })) });
  const { gate, post } = await startGate();
  const { id } = await post("", desk.read("request.json"));
  const paid = await pay(250_000n);
  const reverted = await final(usdc.as(chain.secondAccount).call("transfer", PAYEE, 10n ** 30n));
  for (const tx_hash of [paid, reverted]) await post(`/${id}/report`, { tx_hash });
  gate.stop();
  const waits = { status: 5, stderr: expect.stringContaining(paid) };
  expect(record(id, reverted, "--from", chain.secondAccount)).toMatchObject(waits);
});

test("coin that reverted paid nothing, and an inner call may have paid", async () => {
  const [reverts, stops] = ["0x5f5ffd", "0x00"];
  await chain.client.setCode({ address: STRANGER, bytecode: stops });
  await chain.client.setCode({ address: PAYEE, bytecode: reverts });
  const [unseen, reverted] = [await final(chain.send(STRANGER, 1n)), await final(chain.send(PAYEE, 10n ** 14n))];
  await chain.client.setCode({ address: PAYEE, bytecode: "0x" });
  const [doubtful, resent] = [desk.emit(inCoin).id, desk.emit(inCoin).id];
  for (const hash of [unseen, reverted]) desk.run("record", doubtful, "--tx", hash);
  expect(record(doubtful, reverted)).toMatchObject({ status: 5, stderr: expect.stringContaining(unseen) });
  const { gate, post } = await startGate();
  const { id } = await post("", { ...desk.read("request.json"), ...inCoin });
  for (const tx_hash of [unseen, reverted]) await post(`/${id}/report`, { tx_hash });
  gate.stop();
  expect(record(id, reverted)).toMatchObject({ status: 5, stderr: expect.stringContaining(unseen) });
  desk.run("record", resent, "--tx", reverted);
  expect(record(resent, reverted).status).toBe(4);
  expect(record(resent, await final(chain.send(PAYEE, 10n ** 14n))).status).toBe(0);
  expect(execution(resent).evidence).toBeNull();
});

test("an allow from before terms were signed is confirmed by the same rules", async () => {
  desk = new Desk();
  cpSync(fixture("home-v1"), desk.path("home"), { recursive: true });
  const [{ id }] = desk.json("log", "list").payments;
  desk.run("export", id);
  const lookAlike = await chain.deploy("Token", "USDC");
  const flags = ["--from", chain.account, "--state", "confirmed"];
  expect(record(id, await final(lookAlike.call("transfer", PAYEE, 250_000n)), ...flags).status).toBe(1);
  expect([record(id, await pay(250_000n), ...flags).status, requirePaid(id)]).toEqual([0, 0]);
});

test("a node that errs, hangs or is dead changes nothing, and its URL stays secret", async () => {
  const [{ id }, hash] = [desk.emit(), await pay(250_000n)];
  let throttled = 0;
  const server = createServer(async (request, response) => {
    const [, habit] = request.url.split("/");
    const body = Buffer.concat(await request.toArray());
    const reply = await (
      await fetch(chain.url, { method: "POST", body, headers: { "content-type": "application/json" } })
    ).json();
    const isReceipt = JSON.parse(body).method === "eth_getTransactionReceipt";
    if (habit === "refuses") reply.error = { code: -32000, message: request.url };
    if (habit === "omits" && isReceipt) delete reply.result;
    if (habit === "early" && isReceipt) reply.result.blockNumber = null;
    if (habit === "forbids") response.writeHead(401).end(request.url);
    else if (habit === "moves") response.writeHead(307, { location: "/s3cret" }).end();
    else if (habit === "throttles" && throttled++ < 2) response.writeHead(429).end();
    else if (habit !== "hangs") response.end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  const ask = async (habit) => {
    const args = ["record", id, "--tx", hash, "--rpc", `http://me:s3cret@127.0.0.1:${port}/${habit}/s3cret`];
    const ran = await new Promise((resolve) =>
      execFile(binary, args, { cwd: desk.folder, env: desk.env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stderr: stdout + stderr }),
      ),
    );
    expect(ran.stderr).not.toMatch(/s3cret|127\.0/);
    return ran;
  };
  const refusals = {
    refuses: "-32000",
    forbids: "401",
    hangs: "did not answer",
    omits: "has no result",
    moves: "redirect",
  };
  await Promise.all(Object.entries(refusals).map(async ([habit, words]) => expectRefusal(id, await ask(habit), words)));
  expect([(await ask("early")).status, (await ask("throttles")).status]).toEqual([5, 0]);
  server.close().closeAllConnections();

  const other = desk.emit().id;
  expectRefusal(
    other,
    desk.run("record", other, "--tx", hash, "--rpc", `http://127.0.0.1:${port}`),
    "cannot be reached",
  );
  for (const name of [`${id}.json`, ...readdirSync(desk.path("home")).map((file) => `home/${file}`)]) {
    expect(desk.text(name)).not.toMatch(/s3cret|127\.0/);
  }
});

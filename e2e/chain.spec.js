// `capsule record --rpc` and `capsule trust ens`, against a real local node.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "@playwright/test";
import { namehash } from "viem";
import { binary, Desk, fixture, usd } from "./support/capsule.js";
import { startChain } from "./support/chain.js";

const PAYEE = `0x${"5a1e".repeat(10)}`;
const STRANGER = `0x${"77".repeat(20)}`;
let chain, usdc, desk;

test.describe.configure({ mode: "default" });
test.beforeAll(async () => {
  chain = await startChain(8453);
  usdc = await chain.deploy("Token", "USDC");
});
test.afterAll(() => chain.stop());
test.beforeEach(() => void (desk = Desk.initialised()));

const inUsdc = (amount) => ({
  ...usd(amount),
  destination: { type: "erc20_transfer", token_address: usdc.address, recipient: PAYEE },
});
const inCoin = { token: "ETH", destination: { type: "eoa", address: PAYEE } };
const record = (id, hash, ...flags) => desk.run("record", id, "--tx", hash, "--rpc", chain.url, ...flags);
const report = (id) => desk.json("verify", `${id}.json`);
const execution = (id) => report(id).summary.payment.execution;
const deep = async (sent) => {
  const hash = await chain.mined(await sent);
  await chain.client.mine({ blocks: 11 });
  return hash;
};

function expectRefusal(id, ran, words) {
  expect([ran.status, ran.stderr]).toEqual([1, expect.stringContaining(words)]);
  expect(execution(id)).toBeNull();
}

test("an ERC-20 payment goes from pending to confirmed once it is deep enough", async () => {
  const { id } = desk.emit(inUsdc("0.25"));
  const hash = await usdc.call("transfer", PAYEE, 250_000n);
  expect(record(id, hash, "--executor", "keeperhub").stderr).toContain("1 of 12 confirmations");
  expect(execution(id).state).toBe("submitted");
  await deep(hash);
  expect(record(id, hash).status).toBe(0);
  const transfer = { units_paid: "250000", token_contract: usdc.address, token_symbol: "USDC", paid_to: PAYEE };
  expect(execution(id)).toMatchObject({ state: "confirmed", executor: "keeperhub", transfer });
  expect(report(id).summary.payment.steps.at(-1).link).toBe(`https://basescan.org/tx/${hash}`);

  const confirmed = desk.text(`${id}.json`);
  await chain.client.mine({ blocks: 1 });
  expect([record(id, hash).status, desk.text(`${id}.json`)]).toEqual([0, confirmed]);
  const other = desk.emit().capsule;
  expect(desk.json("audit", `${id}.json`, other)).toMatchObject({
    allowed_usd: "0.50",
    confirmed_usd: "0.25",
    findings: [],
  });
  expect(desk.run("log", "verify").status).toBe(0);
});

test("a native payment stays submitted while it is in no block", async () => {
  const { id } = desk.emit(inCoin);
  await chain.client.setAutomine(false);
  const hash = await chain.send(PAYEE, 10n ** 14n);
  expect(record(id, hash, "--state", "confirmed").stderr).toContain("in no block");
  expect(execution(id).state).toBe("submitted");
  await chain.client.setAutomine(true);
  await chain.client.mine({ blocks: 1 });
  record(id, hash, "--confirmations", "1");
  expect(desk.run("verify", `${id}.json`).stdout).toContain("paid 0.0001 of the chain's own coin");
});

test("a reverted transaction is failed", async () => {
  const { id } = desk.emit(inUsdc("1"));
  const reverted = await deep(usdc.call("transfer", PAYEE, 10n ** 30n));
  const other = desk.emit(inUsdc("1")).id;
  desk.run("record", other, "--tx", `0x${"12".repeat(32)}`);
  expect([record(other, reverted).status, execution(other).state]).toEqual([1, "submitted"]);
  record(id, reverted);
  expect([report(id).verdict, execution(id).state]).toEqual(["verified", "failed"]);
});

test("the wrong payee, token or amount confirms nothing", async () => {
  const [{ id }, impostor] = [desk.emit(inUsdc("1")), await chain.deploy("Token", "USDC")];
  for (const [send, words] of [
    [() => usdc.call("transfer", STRANGER, 1_000_000n), "pays nothing to the authorised recipient"],
    [() => impostor.call("transfer", PAYEE, 1_000_000n), `found ${impostor.address}`],
    [() => chain.send(PAYEE, 1n), "found the chain's own coin"],
    [() => usdc.call("transfer", PAYEE, 1_000_001n), "at most the authorised 1 USDC"],
    [() => usdc.call("transferEach", PAYEE, [1n, 900_000_000n]), "at most the authorised 1 USDC"],
    [() => usdc.call("transfer", PAYEE, 0n), "more than nothing"],
  ]) {
    expectRefusal(id, record(id, await deep(send())), words);
  }
  expectRefusal(id, record(id, `0x${"12".repeat(32)}`), "does not know the transaction");
  const anyContract = desk.emit().id;
  expectRefusal(anyContract, record(anyContract, await deep(chain.send(PAYEE, 1n))), "expected a USDC transfer");
});

test("another token, or another hash than the one on record, confirms only when that is asked for", async () => {
  const [junk, { id }] = [await chain.deploy("Token", "JUNK"), desk.emit()];
  const inJunk = await deep(junk.call("transfer", PAYEE, 1n));
  expectRefusal(id, record(id, inJunk), "pays in JUNK");
  const inTether = desk.emit({ ...inCoin, token: "USDT" }).id;
  expectRefusal(inTether, record(inTether, await deep(chain.send(PAYEE, 1n))), "pays in the chain's own coin");

  desk.run("record", id, "--tx", `0x${"12".repeat(32)}`);
  const replacement = await deep(usdc.call("transfer", PAYEE, 250_000n));
  expect([record(id, replacement).stderr, execution(id).state]).toEqual([
    expect.stringContaining("on record"),
    "submitted",
  ]);
  record(id, replacement, "--state", "confirmed");
  expect(execution(id).state).toBe("confirmed");
});

test("the node's chain must be the request's", async () => {
  const policy = desk.read("home/policy.json");
  policy.recipients = ["polygon", "ours"].map((chain) => ({ address: PAYEE, chain, status: "allowed" }));
  desk.write("home/policy.json", policy);
  const [known, unknown] = ["polygon", "ours"].map((chain) => desk.emit({ ...inCoin, chain }).id);
  const hash = await deep(chain.send(PAYEE, 1n));
  expectRefusal(known, record(known, hash), "the node is on chain 8453");
  expectRefusal(known, record(known, hash, "--chain-id", "8453"), "has the id 137");
  expectRefusal(unknown, record(unknown, hash), "--chain-id");
  record(unknown, hash, "--chain-id", "8453");
  expect(execution(unknown).state).toBe("confirmed");
});

test("one transfer confirms one payment, also in a batch", async () => {
  const [small, large, third] = ["1", "2", "2"].map((amount) => desk.emit(inUsdc(amount)).id);
  const hash = await deep(usdc.call("transferEach", PAYEE, [1_000_000n, 2_000_000n]));
  for (const id of [small, large]) record(id, hash);
  expect([small, large].map((id) => execution(id).transfer.units_paid)).toEqual(["1000000", "2000000"]);
  expectRefusal(third, record(third, hash), "already confirms");
});

test("a node that errs, hangs or is dead changes nothing, and its URL stays secret", async () => {
  const { id } = desk.emit(inUsdc("1"));
  const server = createServer((request, response) => {
    if (request.url.includes("refuses"))
      response.end(JSON.stringify({ error: { code: -32000, message: request.url } }));
    if (request.url.includes("forbids")) response.writeHead(401).end(request.url);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  const expectFailure = async (path, words) => {
    const args = [
      "record",
      id,
      "--tx",
      `0x${"12".repeat(32)}`,
      "--rpc",
      `http://me:s3cret@127.0.0.1:${port}/${path}/s3cret`,
    ];
    const ran = await new Promise((resolve) =>
      execFile(binary, args, { cwd: desk.folder, env: desk.env }, (error, stdout, stderr) =>
        resolve({ status: error?.code, stderr: stdout + stderr }),
      ),
    );
    expectRefusal(id, ran, words);
    expect(ran.stderr).not.toMatch(/s3cret|127\.0/);
  };
  await Promise.all([
    expectFailure("refuses", "-32000"),
    expectFailure("forbids", "401"),
    expectFailure("hangs", "did not answer"),
  ]);
  server.close().closeAllConnections();
  await expectFailure("dead", "cannot be reached");

  const hash = await deep(usdc.call("transfer", PAYEE, 1n));
  expect(desk.run("record", id, "--tx", hash, "--rpc", `${chain.url}/?key=s3cret`).status).toBe(0);
  for (const name of [`${id}.json`, ...readdirSync(desk.path("home")).map((file) => `home/${file}`)]) {
    expect(desk.text(name)).not.toMatch(/s3cret|127\.0/);
  }
});

test("a signer's key comes from an ENS text record", async () => {
  const [registry, resolver, offchain] = [
    await chain.deploy("Registry"),
    await chain.deploy("Resolver"),
    await chain.deploy("OffchainResolver"),
  ];
  const key = readFileSync(fixture("samples/sample-key.txt"), "utf8").trim();
  for (const [name, at, ...record] of [
    ["agent.eth", resolver, "sbo3l:pubkey", `0x${key}`],
    ["older.eth", resolver, "sbo3l:pubkey_ed25519", "11".repeat(32)],
    ["junk.eth", resolver, "sbo3l:pubkey", "soon"],
    ["bare.eth", resolver],
    ["far.eth", offchain],
  ]) {
    await registry.call("setResolver", namehash(name), at.address);
    if (record.length > 0) await resolver.call("setText", namehash(name), ...record);
  }
  const trust = (name, address = registry.address) =>
    desk.run("trust", "ens", name, "--rpc", chain.url, "--registry", address);
  expect([trust("Agent.eth").status, trust("older.eth").status]).toEqual([0, 0]);
  expect(desk.run("verify", fixture("samples/allowed.json")).stdout).toContain("signed by agent.eth");
  for (const [ran, words] of [
    [trust("nobody.eth"), "has no resolver"],
    [trust("bare.eth"), "has no sbo3l:pubkey"],
    [trust("junk.eth"), "not an Ed25519 public key"],
    [trust("far.eth"), "off-chain"],
    [trust("sub.far.eth"), "off-chain"],
    [trust("аgent.eth"), "ASCII"],
    [trust("agent.eth", STRANGER), "no ENS registry"],
  ]) {
    expect([ran.status, ran.stderr]).toEqual([1, expect.stringContaining(words)]);
  }
  expect(desk.json("trust", "list").signers).toHaveLength(2);
});

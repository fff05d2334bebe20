// `capsule record --rpc` on payments by authorisation, and on those that the operator pays by hand.
import { readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { unzipSync } from "fflate";
import { parseSignature } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import {
  afterSeconds,
  client,
  desk,
  emitForPrices,
  failure,
  gate,
  lastId,
  market,
  payByHand,
  payment,
  prices,
  record,
  report,
  signed,
  submit,
  tellGate,
  undelivered,
  useMarket,
} from "./support/market.js";

useMarket();

async function authorizeByHand(wallet, { terms, receipt_hash }) {
  const { authorizationTypes: types } = await import("@x402/evm");
  const message = {
    from: wallet.address,
    to: terms.recipient,
    value: BigInt(terms.units),
    validAfter: 0n,
    validBefore: 2n ** 40n,
    nonce: `0x${receipt_hash}`,
  };
  const domain = { name: "USDC", version: "2", chainId: 31337, verifyingContract: terms.asset };
  const signature = await wallet.signTypedData({ domain, types, primaryType: "TransferWithAuthorization", message });
  return submit({ ...message, signature });
}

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
  const allowed = await emitForPrices();
  const { id } = allowed;
  expect(record(id).status).toBe(5);
  const hash = await authorizeByHand(market.wallet, allowed);
  await market.chain.client.mine({ blocks: 1200, interval: 0 });

  const twin = desk.emit({ ...JSON.parse(readFileSync(desk.path(`${id}.json`))).request.aprp, nonce: null });
  expect(record(twin.id, "--tx", hash).stderr).toContain(`belongs to ${id}`);
  expect(desk.run("record", "--submitted", "--rpc", market.chain.url).status).toBe(0);
  expect(payment(id).execution).toMatchObject({ state: "confirmed", tx_hash: hash });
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

test("a second payment that is named before the first is final is signed into the capsule", async () => {
  await client()(prices());
  const [id, byHand] = [lastId(), await payByHand(250_000n)];
  expect([record(id, "--tx", byHand, "--confirmations", "99").status, record(id).status]).toEqual([5, 0]);
  expect(payment(id).execution.evidence).toContain(byHand);
});

test("so is one that the node has not seen", async () => {
  await client()(prices());
  const [id, unknown] = [lastId(), `0x${"ab".repeat(32)}`];
  expect([record(id, "--tx", unknown).status, payment(id).execution.evidence]).toEqual([
    0,
    expect.stringContaining(unknown),
  ]);
});

test("a transfer from another wallet keeps the payment from failing until it is given up", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  const hash = await market.token.call("transfer", market.seller.address, 250_000n);
  desk.run("record", id, "--tx", hash);
  await afterSeconds(400, () => expect([record(id).status, record(id, "--state", "failed").status]).toEqual([5, 4]));
  expect(payment(id).execution.evidence).toContain(hash);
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

test("asking before the agent's transaction is final does not lose that warning", async () => {
  await client()(prices());
  const id = lastId();
  desk.run("record", id, "--state", "submitted");
  expect([record(id, "--confirmations", "50").status, record(id).status]).toEqual([5, 0]);
  expect(payment(id).execution.evidence).toContain("paid twice");
});

test("a use of the authorisation that the chain undoes leaves no trace", async () => {
  await failure(client({}, undelivered)(prices()));
  const [id, before] = [lastId(), await market.chain.client.snapshot()];
  await submit(signed[0]);
  expect(record(id, "--confirmations", "50").status).toBe(5);
  await market.chain.client.revert({ id: before });
  await afterSeconds(400, () => expect(record(id).status).toBe(4));
  expect(payment(id).execution.evidence).toBe("The authorisation expired unused.");
});

test("the payment's own nonce from another wallet is a payment by hand", async () => {
  const [allowed, wallet] = [await emitForPrices(), privateKeyToAccount(generatePrivateKey())];
  await market.token.call("transfer", wallet.address, 250_000n);
  const hash = await authorizeByHand(wallet, allowed);
  expect([record(allowed.id, "--tx", hash).status, payment(allowed.id).execution.other_tx_hash]).toEqual([1, hash]);
  await afterSeconds(90_000, () => expect(record(allowed.id).status).toBe(5));
});

test("a payment that any wallet can pay leaves a transfer to the one that needs its wallet", async () => {
  const { id } = await emitForPrices();
  const plain = desk.emit({ ...desk.read(`${id}.json`).request.aprp, nonce: null }).id;
  const hash = await payByHand(250_000n);
  desk.run("record", id, "--tx", hash);
  expect([record(plain, "--tx", hash).status, record(id).status]).toEqual([1, 0]);
});

test("so it does to one that has failed, whose transaction cannot be recorded first", async () => {
  const policy = desk.read("home/policy.json");
  const other = privateKeyToAccount(generatePrivateKey());
  desk.write("home/policy.json", {
    ...policy,
    payers: [...policy.payers, { ...policy.payers[0], address: other.address }],
  });
  await market.token.call("transfer", other.address, 250_000n);
  const { id } = await emitForPrices();
  const plain = desk.emit({ ...desk.read(`${id}.json`).request.aprp, nonce: null }).id;
  await afterSeconds(90_000, () => expect(record(id).status).toBe(4));
  const hash = await market.token.call(
    "transferFromEach",
    [market.wallet.address, other.address],
    market.seller.address,
    250_000n,
  );
  expect([plain, id].map((each) => record(each, "--tx", hash).status)).toEqual([0, 0]);
});

test("a token that logs the transfer before the authorisation confirms a payment too", async () => {
  await market.token.call("logTransferFirst", true);
  await client()(prices());
  await market.token.call("logTransferFirst", false);
  expect(record(lastId()).status).toBe(0);
});

test("a payment by hand that misses a term goes on record, and holds the agent back", async () => {
  const lookAlike = await market.chain.deploy("Token", "USDC");
  for (const transfer of [
    () => market.token.call("transfer", market.seller.address, 250_000n),
    () => payByHand(260_000n),
    () => lookAlike.call("transfer", market.seller.address, 250_000n),
    () => `0x${"ab".repeat(32)}`,
  ]) {
    const pay = client({}, undelivered);
    await failure(pay(prices()));
    const [id, hash] = [lastId(), await transfer()];
    expect([record(id, "--tx", hash).status, (await failure(pay(prices()))).code]).toEqual([1, "denied"]);
    await afterSeconds(400, () => {
      expect(record(id)).toMatchObject({ status: 5, stderr: expect.stringContaining(hash) });
      expect(record(id, "--state", "failed").status).toBe(4);
    });
  }
});

test("so does one that no node could be asked about, and a slip that paid nothing does not", async () => {
  const [{ id }, slipped] = [await emitForPrices(), (await emitForPrices()).id];
  const hash = await payByHand(250_000n);
  expect(desk.run("record", id, "--tx", hash, "--rpc", `${gate.url}/no-node`).status).toBe(1);
  expect(payment(id).execution).toMatchObject({ state: "submitted", tx_hash: null, other_tx_hash: hash });
  expect(record(id, "--tx", hash).status).toBe(0);
  for (const slip of [hash, await payByHand(10n ** 30n)]) expect(record(slipped, "--tx", slip).status).toBe(1);
  expect(desk.json("log", "list").payments.at(-1).execution).toBeNull();
});

test("a transfer on record that can never confirm can be given up", async () => {
  const { id } = await emitForPrices();
  await payByHand(0n);
  const lookAlike = await market.chain.deploy("Token", "USDC");
  await lookAlike.call("transfer", market.wallet.address, 250_000n);
  const hash = await lookAlike.as(market.wallet.address).call("transfer", market.seller.address, 250_000n);
  desk.run("record", id, "--tx", hash);
  await afterSeconds(90_000, () => {
    expect(record(id)).toMatchObject({ status: 5, stderr: expect.stringContaining("cannot confirm") });
    expect(record(id, "--state", "failed").status).toBe(4);
  });
  expect(payment(id).execution.evidence).toContain(hash);
});

test("one that is named after the payment has failed is refused with the reason", async () => {
  await failure(client({}, undelivered)(prices()));
  const id = lastId();
  await afterSeconds(400, () => expect(record(id).status).toBe(4));
  const refusal = { status: 1, stderr: expect.stringContaining("stop the agent") };
  expect(record(id, "--tx", await payByHand(260_000n))).toMatchObject(refusal);
});

test("one transfer by hand for two payments confirms the first, and keeps the second from failing", async () => {
  const ids = [(await emitForPrices()).id, (await emitForPrices()).id];
  const hash = await payByHand(500_000n);
  expect(ids.map((id) => record(id, "--tx", hash, "--state", "confirmed").status)).toEqual([0, 1]);
  await afterSeconds(90_000, () => {
    expect([record(ids[1]).status, record(ids[1], "--state", "failed").status]).toEqual([5, 4]);
  });
  expect(payment(ids[1]).execution.evidence).toContain(hash);
});

test("a transfer by hand that follows a reverted one keeps the payment open, and confirms only on request", async () => {
  const { id } = await emitForPrices();
  desk.run("record", id, "--tx", await payByHand(10n ** 30n));
  const hash = await payByHand(250_000n);
  expect(record(id, "--tx", hash).status).toBe(1);
  await afterSeconds(90_000, () => expect(record(id).status).toBe(5));
  expect(record(id, "--tx", hash, "--state", "confirmed").status).toBe(0);
});

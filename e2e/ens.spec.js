// `capsule trust ens`, against a real local node and a gateway.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "@playwright/test";
import { decodeFunctionData, encodeAbiParameters, keccak256, namehash, parseAbi, toHex } from "viem";
import { packetToBytes } from "viem/ens";
import { binary, Desk, fixture } from "./support/capsule.js";
import { startChain } from "./support/chain.js";

const key = readFileSync(fixture("samples/sample-key.txt"), "utf8").trim();
const encode = (types, ...values) =>
  encodeAbiParameters(
    types.map((type) => ({ type })),
    values,
  );

async function gateway(request, response) {
  const [, habit, , inPath] = request.url.split("/");
  if (habit === "down") return response.writeHead(503).end();
  const asked = inPath ?? (await json(request)).data;
  const [, record] = decodeFunctionData({ abi: parseAbi(["function text(bytes32, string)"]), data: asked }).args;
  const result = encode(["string"], record === "sbo3l:pubkey_ed25519" ? key : "");
  response.end(
    JSON.stringify({ data: encode(["bytes", "bytes32"], result, keccak256(habit === "lies" ? "0x" : asked)) }),
  );
}

test("a signer's key comes from an ENS text record, on the chain or behind a gateway", async () => {
  const chain = await startChain(1);
  const server = createServer(gateway).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  const at = (path) => `http://127.0.0.1:${port}/${path}`;
  const resolver = await chain.deploy("UniversalResolver");
  for (const [name, urls, records = {}] of [
    ["agent.eth", [], { "sbo3l:pubkey": `0x${"11".repeat(32)}` }],
    ["junk.eth", [], { "sbo3l:pubkey": "soon" }],
    ["bare.eth", []],
    ["live.eth", [], { "sbo3l:agent_id": "research-agent", url: "https://example.com" }],
    ["get.far.eth", [at("get/{sender}/{data}")]],
    ["post.far.eth", ["x-batch-gateway:true", at("down"), at("post")]],
    ["down.far.eth", [at("down")]],
    ["lies.far.eth", [at("lies")]],
    // The same server, by another name than the node's.
    ["plain.far.eth", [`http://localhost:${port}/post`]],
  ]) {
    await resolver.call("register", toHex(packetToBytes(name)), urls);
    for (const record of Object.entries(records)) await resolver.call("setText", namehash(name), ...record);
  }

  const desk = new Desk();
  const trust = (name, address = resolver.address) =>
    new Promise((resolve) => {
      const args = ["trust", "ens", name, "--rpc", chain.url, "--resolver", address];
      execFile(binary, args, { env: { CAPSULE_HOME: desk.path("home") } }, (error, _, stderr) =>
        resolve([error?.code ?? 0, stderr]),
      );
    });
  expect([await trust("Agent.eth"), await trust("get.far.eth")]).toEqual([
    [0, ""],
    [0, ""],
  ]);
  expect(desk.run("verify", fixture("samples/allowed.json")).stdout).toContain("signed by get.far.eth");
  desk.run("trust", "remove", "get.far.eth");
  expect(await trust("post.far.eth")).toEqual([0, ""]);
  for (const [ran, words] of [
    [trust("nobody.eth"), "has no resolver"],
    [trust("bare.eth"), "none of the other usual records"],
    [trust("live.eth"), "It does have sbo3l:agent_id, url."],
    [trust("junk.eth"), "not an Ed25519 public key"],
    [trust("down.far.eth"), "no https gateway"],
    [trust("plain.far.eth"), "no https gateway"],
    [trust("lies.far.eth"), "would not give"],
    [trust("\u0430gent.eth"), "ASCII"],
    [trust("agent.eth", `0x${"77".repeat(20)}`), "no Universal Resolver"],
  ]) {
    expect(await ran).toEqual([1, expect.stringContaining(words)]);
  }
  expect(desk.json("trust", "list").signers).toHaveLength(2);
  server.close().closeAllConnections();
  chain.stop();
});

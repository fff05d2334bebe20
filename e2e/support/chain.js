// A real Ethereum node on loopback, and the contracts to deploy on it.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import solc from "solc";
import { createTestClient, http, publicActions, walletActions } from "viem";
import { root } from "./capsule.js";

const input = {
  language: "Solidity",
  sources: { all: { content: readFileSync(new URL("contracts.sol", import.meta.url), "utf8") } },
  settings: {
    evmVersion: "cancun",
    viaIR: true,
    optimizer: { enabled: true },
    outputSelection: { "*": { "*": ["abi", "evm.bytecode.object"] } },
  },
};
const contracts = JSON.parse(solc.compile(JSON.stringify(input))).contracts.all;

/** @typedef {`0x${string}`} Hex */

/** @typedef {{ address: Hex, call(name: string, ...args: unknown[]): Promise<Hex>, read(name: string, ...args: unknown[]): Promise<unknown>, as(other: Hex): Contract }} Contract */

/** @param {number} chainId */
export async function startChain(chainId) {
  const args = ["--host", "127.0.0.1", "--port", "0", "--chain-id", String(chainId)];
  const node = spawn(`${root}node_modules/.bin/anvil`, args, { detached: true });
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    node.stdout.on("data", (text) => {
      const address = /Listening on (\S+)/.exec(text)?.[1];
      if (address) resolve(`http://${address}`);
    });
    node.on("exit", (code) => reject(new Error(`anvil exited with ${code}`)));
  });
  const client = createTestClient({ mode: "anvil", transport: http(url), pollingInterval: 20, cacheTime: 0 })
    .extend(publicActions)
    .extend(walletActions);
  const [account = "0x", secondAccount = "0x"] = await client.getAddresses();
  const lower = (/** @type {Hex} */ address) => /** @type {Hex} */ (address.toLowerCase());
  // A fixed gas limit lets a transaction that will revert be sent at all.
  const sender = { account, chain: null, gas: 2_000_000n };
  const mined = async (/** @type {Hex} */ hash) => (await client.waitForTransactionReceipt({ hash })).transactionHash;
  /** @type {(address: Hex, abi: import("viem").Abi, from?: Hex) => Contract} */
  const contract = (address, abi, from = account) => ({
    address,
    call: async (functionName, ...args) =>
      mined(await client.writeContract({ ...sender, account: from, address, abi, functionName, args })),
    read: (functionName, ...args) => client.readContract({ address, abi, functionName, args }),
    as: (other) => contract(address, abi, other),
  });
  return {
    account: lower(account),
    secondAccount: lower(secondAccount),
    url,
    client,
    stop: () => process.kill(-Number(node.pid)),
    send: (/** @type {Hex} */ to, /** @type {bigint} */ value) => client.sendTransaction({ ...sender, to, value }),
    mined,
    async deploy(/** @type {string} */ name, /** @type {unknown[]} */ ...args) {
      const { abi, evm } = contracts[name];
      const hash = await client.deployContract({ ...sender, abi, args, bytecode: `0x${evm.bytecode.object}` });
      const address = (await client.waitForTransactionReceipt({ hash })).contractAddress;
      return contract(address ?? "0x", abi);
    },
    /** A token at a fixed address, which both accounts hold. */
    async placeToken(/** @type {Hex} */ address) {
      const bytecode = await client.getCode(await this.deploy("Token", "USDC"));
      await client.setCode({ address, bytecode: bytecode ?? "0x" });
      const token = contract(address, contracts.Token.abi);
      for (const holder of [account, secondAccount]) await token.as(holder).call("mint");
      return token;
    },
  };
}

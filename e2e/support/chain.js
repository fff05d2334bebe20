// A real Ethereum node on loopback, and the contracts to deploy on it.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import solc from "solc";
import { createTestClient, http, publicActions, walletActions } from "viem";
import { root } from "./capsule.js";

const input = {
  language: "Solidity",
  sources: { all: { content: readFileSync(new URL("contracts.sol", import.meta.url), "utf8") } },
  settings: { evmVersion: "cancun", outputSelection: { "*": { "*": ["abi", "evm.bytecode.object"] } } },
};
const contracts = JSON.parse(solc.compile(JSON.stringify(input))).contracts.all;

export async function startChain(chainId) {
  const args = ["--host", "127.0.0.1", "--port", "0", "--chain-id", String(chainId)];
  const node = spawn(`${root}node_modules/.bin/anvil`, args, { detached: true });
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
  const [account, secondAccount] = await client.getAddresses();
  // A fixed gas limit lets a transaction that will revert be sent at all.
  const sender = { account, chain: null, gas: 2_000_000n };
  const mined = async (hash) => (await client.waitForTransactionReceipt({ hash })).transactionHash;
  const contract = (address, abi, from = account) => ({
    address,
    call: async (functionName, ...args) =>
      mined(await client.writeContract({ ...sender, account: from, address, abi, functionName, args })),
    as: (other) => contract(address, abi, other),
  });
  return {
    account: account.toLowerCase(),
    secondAccount: secondAccount.toLowerCase(),
    url,
    client,
    stop: () => process.kill(-node.pid),
    send: (to, value) => client.sendTransaction({ ...sender, to, value }),
    mined,
    async deploy(name, ...args) {
      const { abi, evm } = contracts[name];
      const hash = await client.deployContract({ ...sender, abi, args, bytecode: `0x${evm.bytecode.object}` });
      const address = (await client.waitForTransactionReceipt({ hash })).contractAddress;
      return contract(address, abi);
    },
    /** A token at a fixed address, which both accounts hold. */
    async placeToken(address) {
      const bytecode = await client.getCode(await this.deploy("Token", "USDC"));
      await client.setCode({ address, bytecode });
      const token = contract(address, contracts.Token.abi);
      for (const holder of [account, secondAccount]) await token.as(holder).call("mint");
      return token;
    },
  };
}

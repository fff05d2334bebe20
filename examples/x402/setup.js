// Everything that the agent meets: a local chain with a token, a seller, and an issuer's gate.
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { Desk } from "../../e2e/support/capsule.js";
import { startChain } from "../../e2e/support/chain.js";
import { startSeller } from "./seller.js";

export async function startMarket() {
  const chain = await startChain(31337);
  const token = await chain.deploy("Token", "USDC");
  const wallet = privateKeyToAccount(generatePrivateKey());
  await token.call("transfer", wallet.address, 1_000_000_000n);
  const seller = await startSeller(chain, token.address);
  return { chain, token, wallet, seller, stop: () => [seller, chain].forEach((it) => it.stop()) };
}

/**
 * The starter policy, pointed at this market: up to 5 USD is allowed, and a person decides the rest.
 * @param {Awaited<ReturnType<typeof startMarket>>} market
 */
export function issuerFor({ token, wallet, seller }, desk = Desk.initialised()) {
  desk.write("home/policy.json", {
    ...desk.read("home/policy.json"),
    providers: [{ id: "seller", url: seller.url, status: "trusted" }],
    recipients: [{ chain: "anvil", address: seller.address, status: "allowed" }],
    assets: [{ chain: "anvil", symbol: "USDC", contract: token.address, decimals: 6, usd: "1" }],
    payers: [{ chain: "anvil", address: wallet.address }],
  });
  return desk;
}

// A seller and its facilitator, both from the official x402 SDK, on loopback.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { x402Facilitator } from "@x402/core/facilitator";
import { HTTPFacilitatorClient, x402ResourceServer } from "@x402/core/server";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme as Settling } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme as Pricing } from "@x402/evm/exact/server";
import {
  createEIP712OfferReceiptIssuer,
  createOfferReceiptExtension,
  declareOfferReceiptExtension,
} from "@x402/extensions/offer-receipt";
import { paymentMiddleware } from "@x402/hono";
import { Hono } from "hono";
import { createWalletClient, http, publicActions } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const NETWORK = /** @type {const} */ (`eip155:${foundry.id}`);

/** @param {Hono} app */
async function listen(app) {
  const server = /** @type {import("node:http").Server} */ (serve({ ...app, port: 0, hostname: "127.0.0.1" }));
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, stop: () => server.close().closeAllConnections() };
}

/** @param {{ url: string, secondAccount: `0x${string}` }} chain */
function startFacilitator({ url, secondAccount: address }) {
  const wallet = createWalletClient({ account: address, chain: foundry, transport: http(url), pollingInterval: 20 });
  const signer = /** @type {Parameters<typeof toFacilitatorEvmSigner>[0]} */ (
    /** @type {unknown} */ ({ ...wallet.extend(publicActions), address })
  );
  const facilitator = new x402Facilitator().register(NETWORK, new Settling(toFacilitatorEvmSigner(signer)));
  const app = new Hono().get("/supported", (context) => context.json(facilitator.getSupported()));
  for (const step of /** @type {const} */ (["verify", "settle"])) {
    app.post(`/${step}`, async (context) => {
      const { paymentPayload, paymentRequirements } = await context.req.json();
      return context.json(await facilitator[step](paymentPayload, paymentRequirements));
    });
  }
  return listen(app);
}

/**
 * It sells `/prices` and `/report`, signs its offers and receipts, and lets its caller change the prices.
 * @param {Parameters<typeof startFacilitator>[0]} chain
 * @param {string} asset The token's contract.
 * @param {{ statedUrl?: string }} options What its challenges give as their address.
 */
export async function startSeller(chain, asset, { statedUrl } = {}) {
  const facilitator = await startFacilitator(chain);
  const account = privateKeyToAccount(generatePrivateKey());
  const issuer = createEIP712OfferReceiptIssuer(`did:pkh:${NETWORK}:${account.address}`, account.signTypedData);
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitator.url }))
    .register(NETWORK, new Pricing())
    .registerExtension(createOfferReceiptExtension(issuer));
  const units = { prices: "250000", report: "12500000" };
  const route = (/** @type {keyof typeof units} */ name) => ({
    accepts: {
      scheme: "exact",
      network: NETWORK,
      payTo: account.address,
      price: () => ({ asset, amount: units[name], extra: { name: "USDC", version: "2" } }),
    },
    resource: statedUrl,
    extensions: declareOfferReceiptExtension(),
  });
  const app = new Hono()
    .use(paymentMiddleware({ "GET /prices": route("prices"), "GET /report": route("report") }, server))
    .get("/prices", (context) => context.json({ copper: 9120 }))
    .get("/report", (context) => context.json({ outlook: "steady" }));
  const shop = await listen(app);
  return { url: shop.url, address: account.address, units, stop: () => [shop, facilitator].forEach((it) => it.stop()) };
}

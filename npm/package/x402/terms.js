// From a capsule to the one authorisation that it allows.
import { authorizationTypes } from "@x402/evm";
import { plainUrl, verify } from "capsule-verifier";
import { GateError } from "./gate.js";

/**
 * @typedef {import("@x402/core/types").PaymentRequirements & { maxAmountRequired?: string }} Entry
 * @typedef {{ task_id: string, url: string, method: string, payer: string, x402: import("@x402/core/types").PaymentRequired }} Purchase
 * @typedef {{ terms: import("../index.js").Terms, entry: Entry, nonce: string, expiry: number }} Allowed
 */

/** @type {(a: unknown, b: unknown) => boolean} */
const isSameAddress = (a, b) => typeof a === "string" && typeof b === "string" && a.toLowerCase() === b.toLowerCase();

/** @type {(entry: Entry) => boolean} */
export const isEip3009 = (entry) =>
  entry?.scheme === "exact" && (entry.extra?.assetTransferMethod ?? "eip3009") === "eip3009";

/** @type {(entry: Entry) => number} */
const lifetimeOf = ({ maxTimeoutSeconds }) => (Number.isSafeInteger(maxTimeoutSeconds) ? maxTimeoutSeconds : 60);

/** @type {(entry: Entry) => boolean} */
export const isSignable = (entry) =>
  isEip3009(entry) &&
  typeof entry.extra?.name === "string" &&
  typeof entry.extra.version === "string" &&
  lifetimeOf(entry) > 0;

/** @type {(entry: Entry, version: number, terms: import("../index.js").Terms) => boolean} */
const hasTerms = (entry, version, terms) =>
  isSignable(entry) &&
  isSameAddress(entry.asset, terms.asset) &&
  isSameAddress(entry.payTo, terms.recipient) &&
  `${version === 1 ? entry.maxAmountRequired : entry.amount}`.replace(/^0+/, "") === terms.units;

/**
 * Verifies the capsule, and holds it to what was asked. Nothing else that the gate says is believed.
 * @param {import("./gate.js").Answer} answer
 * @param {Purchase} purchase
 * @param {import("./index.js").GateOptions["issuerKey"]} issuerKey
 * @returns {Allowed}
 */
export function allowedBy(answer, purchase, issuerKey) {
  const untrusted = (/** @type {string} */ why) => new GateError("untrusted", `The gate's capsule ${why}`, answer);
  const { verdict, reason, summary } = verify(answer.capsule ?? "", { keys: issuerKey });
  const payment = summary?.payment;
  if (verdict !== "verified" || !payment)
    throw untrusted(
      `does not verify under issuerKey, which must hold any key that the issuer has rotated to. ${reason}`,
    );
  const { decision, terms, task, method, url, expiry } = payment;
  if (decision !== "allow" || !terms || !url || !expiry) throw untrusted("allows no payment.");
  if (task !== purchase.task_id || method !== purchase.method || url !== plainUrl(purchase.url))
    throw untrusted("is for another task or address.");
  if (!isSameAddress(terms.payer, purchase.payer)) throw untrusted("is for another wallet.");
  const fitting = purchase.x402.accepts.filter((entry) => hasTerms(entry, purchase.x402.x402Version, terms));
  const names = [`eip155:${terms.chain_id}`, terms.chain];
  const onChain = fitting.find(({ network }) => names.includes(String(network).replace(/:0+/, ":")));
  // Version 1 has several names for some chains, and the capsule signs one. The signature is for the capsule's chain.
  const entry = onChain ?? fitting.find(({ network }) => !String(network).includes(":"));
  if (!entry) throw untrusted("has other terms than the seller asks for.");
  if (payment.execution?.state === "confirmed" || payment.execution?.state === "failed")
    throw new GateError("ended", `This payment is already ${payment.execution.state}.`, answer);
  const lastSecond = Math.floor(Date.parse(expiry) / 1000);
  if (lastSecond * 1000 <= Date.now()) {
    const doubt = payment.execution?.state === "submitted" ? " It was sent before, and may have been paid." : "";
    throw new GateError("ended", `The request for ${answer.id} has expired.${doubt}`, answer);
  }
  return { terms, entry, nonce: `0x${payment.receipt_hash}`, expiry: lastSecond };
}

/**
 * Of the seller's entry, only the token's name and version and the time limit are used.
 * @param {Allowed} allowed
 * @param {import("./index.js").GateOptions["signer"]} signer
 */
export async function authorize({ terms, entry, nonce, expiry }, signer) {
  const { name, version } = /** @type {{ name: string, version: string }} */ (entry.extra);
  const now = Math.floor(Date.now() / 1000);
  const validBefore = Math.min(now + lifetimeOf(entry), expiry);
  const message = {
    from: signer.address,
    to: terms.recipient,
    value: BigInt(terms.units),
    validAfter: 0n,
    validBefore: BigInt(validBefore),
    nonce,
  };
  const signature = await signer.signTypedData({
    domain: { name, version, chainId: terms.chain_id, verifyingContract: terms.asset },
    types: authorizationTypes,
    primaryType: "TransferWithAuthorization",
    message,
  });
  const authorization = Object.fromEntries(Object.entries(message).map(([member, value]) => [member, `${value}`]));
  return {
    forSeller: { authorization, signature },
    forGate: { signature, valid_after: 0, valid_before: validBefore, domain_name: name, domain_version: version },
  };
}

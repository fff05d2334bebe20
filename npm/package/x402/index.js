// Puts the gate between the official x402 client and its wallet. index.d.ts describes the interface.
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { Asking } from "./asking.js";
import { GateError, post } from "./gate.js";
import { redirected, requireRepeatable } from "./redirects.js";
import { offerFor, settlementOf } from "./seller.js";
import { allowedBy, authorize, isEip3009, isSignable } from "./terms.js";

export { GateError };

const REQUIRED = /** @type {const} */ (["gate", "token", "issuerKey", "signer", "task"]);

/**
 * @typedef {import("./index.js").GateOptions} Options
 * @typedef {import("./terms.js").Purchase} Purchase
 */

/** The client for one call of `fetch`. It makes at most one payment, and only of a capsule's terms. */
class GatedClient extends x402Client {
  /** The address that sent the challenge. */
  url = "";
  /** @type {{ id: string, capsule: string } | undefined} */
  sent;
  /** @type {Asking | undefined} */
  asking;
  /** @type {unknown} The official wrapper keeps only an error's message. */
  failure;

  /**
   * @param {Options} options
   * @param {Request} request
   */
  constructor(options, request) {
    super();
    this.options = options;
    this.request = request;
  }

  /** @type {x402Client["createPaymentPayload"]} */
  async createPaymentPayload(challenge) {
    try {
      return await this.pay(challenge);
    } catch (error) {
      throw (this.failure = error);
    }
  }

  /** @type {x402Client["createPaymentPayload"]} */
  async pay(challenge) {
    const { options, request } = this;
    requireRepeatable(request, this.url);
    requireSignable(challenge);
    // An allow counts against the budgets, so the gate is shown nothing that could not be signed.
    const x402 = { ...challenge, accepts: challenge.accepts.filter(isSignable) };
    const task = typeof options.task === "function" ? options.task(request) : options.task;
    const payer = options.signer.address;
    const purchase = { task_id: task, url: this.url, method: request.method, payer, x402 };
    this.asking = new Asking(options, request, purchase);
    const answer = await this.asking.goAhead();
    const allowed = allowedBy(answer, purchase, options.issuerKey);
    const { forSeller: payload, forGate: authorization } = await authorize(allowed, options.signer);
    const offer = offerFor(challenge, allowed.entry);
    request.signal.throwIfAborted();
    // The gate hears first, so that it never calls a payment failed while a signature that it does not know is live.
    const reported = await post(options, `/${answer.id}/report`, { authorization, offer });
    if (reported.status !== 200)
      throw new GateError("refused", `The gate did not take the signature: ${reported.error}`, {
        ...answer,
        held: reported.held,
      });
    this.sent = { id: reported.id ?? "", capsule: reported.capsule ?? "" };
    const { x402Version, resource, extensions } = challenge;
    const { entry } = allowed;
    const version1 = { scheme: entry.scheme, network: entry.network };
    const rest = x402Version === 1 ? version1 : { resource, extensions, accepted: entry };
    return /** @type {import("@x402/core/types").PaymentPayload} */ ({ x402Version, payload, ...rest });
  }

  /** @param {Response} response */
  async reportSettlement(response) {
    if (!this.sent) return;
    const { transaction, receipt } = settlementOf(response);
    /** @type {import("./index.js").SentPayment} */
    const payment = { ...this.sent, transaction };
    try {
      const report = { tx_hash: transaction, receipt };
      const answer = transaction || receipt ? await post(this.options, `/${payment.id}/report`, report) : undefined;
      if (answer && !answer.capsule) throw new Error(answer.error);
      payment.capsule = answer?.capsule ?? payment.capsule;
    } catch (error) {
      // The seller has been paid, so the caller must still get what it paid for.
      payment.unreported = /** @type {Error} */ (error);
    }
    try {
      await this.options.onPayment?.(payment);
    } catch (error) {
      console.error(`onPayment failed for ${payment.id}, which was sent to the seller.`, error);
    }
    if (transaction || response.ok) this.asking?.finish();
    this.asking?.release();
  }
}

/** @param {Purchase["x402"]} challenge */
function requireSignable({ accepts }) {
  if (accepts.some(isSignable)) return;
  if (accepts.some(isEip3009))
    throw new GateError("refused", "The seller gives no EIP-712 name and version for the token, or no time to pay.");
  const schemes = accepts.map(({ scheme, extra }) => [scheme, extra?.assetTransferMethod].filter(Boolean).join(" by "));
  const offered = [...new Set(schemes)].join(", ") || "nothing";
  throw new GateError("refused", `Only exact payments by EIP-3009 are signed, and the seller offers: ${offered}.`);
}

/** @type {typeof import("./index.js").wrapFetchWithGate} */
export function wrapFetchWithGate(fetch, options) {
  const missing = REQUIRED.find((name) => !options[name]);
  if (missing) throw new TypeError(`The option "${missing}" is missing.`);
  return async (input, init) => {
    const request = new Request(input, init);
    const client = new GatedClient(options, request);
    /** @type {typeof fetch} */
    const watched = async (...args) => {
      request.signal.throwIfAborted();
      // A signature goes only to the address that the policy judged, and follows no redirect from there.
      if (client.sent) return fetch(redirected(new Request(...args), client.url));
      const response = await fetch(...args);
      client.url = response.url || request.url;
      return response;
    };
    const response = await wrapFetchWithPayment(
      watched,
      client,
    )(request).catch((wrapped) => {
      const error = client.failure ?? wrapped;
      if (error instanceof GateError && error.code === "ended") client.asking?.finish();
      client.asking?.release();
      throw error;
    });
    await client.reportSettlement(response);
    return response;
  };
}

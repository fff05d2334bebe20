// Puts the gate between the official x402 client and its wallet. index.d.ts describes the interface.
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { GateError, pause, post } from "./gate.js";
import { redirected, requireRepeatable } from "./redirects.js";
import { offerFor, settlementOf } from "./seller.js";
import { allowedBy, authorize, isEip3009, isSignable } from "./terms.js";

export { GateError };

const REQUIRED = /** @type {const} */ (["gate", "token", "issuerKey", "signer", "task"]);
const POLL = 500;

/**
 * @typedef {import("./index.js").GateOptions} Options
 * @typedef {import("./terms.js").Purchase} Purchase
 */

/**
 * The idempotency keys of the payments that may still go on, by task and address, each with whether it was signed.
 * @typedef {Map<string, Map<string, boolean>>} Unfinished
 */

/** The client for one call of `fetch`. It makes at most one payment, and only of a capsule's terms. */
class GatedClient extends x402Client {
  /** The address that sent the challenge. */
  url = "";
  /** @type {{ id: string, capsule: string } | undefined} */
  sent;
  /** @type {{ name: string, key: string, isRetry: boolean, isGiven: boolean, isSigned: boolean } | undefined} */
  attempt;
  /** @type {unknown} The official wrapper keeps only an error's message. */
  failure;

  /**
   * @param {Options} options
   * @param {Request} request
   * @param {Unfinished} unfinished
   */
  constructor(options, request, unfinished) {
    super();
    this.options = options;
    this.request = request;
    this.unfinished = unfinished;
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
    const answer = await this.goAhead(purchase);
    const allowed = allowedBy(answer, purchase, options.issuerKey);
    const { forSeller: payload, forGate: authorization } = await authorize(allowed, options.signer);
    const offer = offerFor(challenge, allowed.entry);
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

  /** @param {Purchase} purchase */
  async goAhead(purchase) {
    const { options, request } = this;
    const deadline = Date.now() + (options.waitForApproval ?? 0);
    for (;;) {
      request.signal.throwIfAborted();
      const answer = await this.ask(purchase);
      const { status, id, execution, error } = answer;
      if (execution === "confirmed" || execution === "failed")
        throw new GateError("ended", `This payment is already ${execution}.`, answer);
      // After a lost answer it is safe to sign again: the token takes one payment for one nonce.
      if (status === 200 || (status === 409 && !answer.held)) return answer;
      if (status === 403 || status === 409)
        throw new GateError(
          "denied",
          `The payment ${id} is ${answer.held ? "held back" : "denied"}. ${error ?? ""}`.trim(),
          answer,
        );
      if (status !== 202) throw new GateError("refused", `The gate refused the payment: ${error}`, answer);
      if (Date.now() >= deadline) throw new GateError("pending", `The payment ${id} waits for a person.`, answer);
      await pause(POLL);
    }
  }

  /**
   * The gate alone knows which terms it takes, so it is offered the key of each unfinished payment for this address.
   * @param {Purchase} purchase
   */
  async ask(purchase) {
    const { options, request, unfinished } = this;
    const name = JSON.stringify([purchase.task_id, request.method, request.url.split("#")[0]]);
    const askAgain = () => post(options, "", purchase, { "idempotency-key": this.attempt?.key ?? "" });
    const askWith = (/** @type {string} */ key, { isRetry = false, isGiven = false, isSigned = false } = {}) => {
      this.attempt = { name, key, isRetry, isGiven, isSigned };
      return askAgain();
    };
    if (this.attempt) return askAgain();
    const given = options.idempotencyKey?.(request);
    if (given) return askWith(given, { isGiven: true });
    let maybePaid;
    const signedFirst = [...(unfinished.get(name) ?? [])].toSorted(([, one], [, other]) => Number(other) - Number(one));
    for (const [key, isSigned] of signedFirst) {
      if (maybePaid && !isSigned) break;
      // Another call may have taken it meanwhile.
      if (!unfinished.get(name)?.delete(key)) continue;
      if (unfinished.get(name)?.size === 0) unfinished.delete(name);
      const answer = await askWith(key, { isRetry: true, isSigned });
      if (!answer.isKeyTaken || answer.execution === "confirmed") return answer;
      if (answer.execution !== "failed") this.keepForRetry();
      // Even a seller that answered 402 may have sent the transfer, and so may an executor.
      if (answer.execution && answer.execution !== "failed") maybePaid = answer.id;
    }
    if (maybePaid) {
      const why = `The seller now asks for other terms, and may have been paid already by ${maybePaid}.`;
      const remedy = "Wait until that payment has ended, or use another task.";
      throw new GateError("refused", `${why} ${remedy}`, { id: maybePaid, held: true });
    }
    return askWith(crypto.randomUUID());
  }

  /**
   * The refusal of a new challenge does not end the earlier payment whose key was tried.
   * @param {unknown} error
   */
  isEndedBy(error) {
    if (!(error instanceof GateError) || error.canRetry) return false;
    if (this.attempt?.isSigned) return error.code === "ended";
    return !this.attempt?.isRetry || error.code === "ended" || (error.id !== undefined && error.code !== "untrusted");
  }

  /** Makes the next call for the same purchase a retry of this one. */
  keepForRetry() {
    if (!this.attempt || this.attempt.isGiven) return;
    const { name, key, isSigned } = this.attempt;
    this.unfinished.getOrInsert(name, new Map()).set(key, isSigned || this.sent !== undefined);
  }

  /** @param {Response} response */
  async reportSettlement(response) {
    if (!this.sent) return;
    const { transaction, receipt } = settlementOf(response);
    /** @type {import("./index.js").SentPayment} */
    const payment = { ...this.sent, transaction };
    if (!transaction && !response.ok) this.keepForRetry();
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
  /** @type {Unfinished} */
  const unfinished = new Map();
  return async (input, init) => {
    const request = new Request(input, init);
    const client = new GatedClient(options, request, unfinished);
    /** @type {typeof fetch} */
    const watched = async (...args) => {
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
      if (!client.isEndedBy(error)) client.keepForRetry();
      throw error;
    });
    await client.reportSettlement(response);
    return response;
  };
}

// The payments that may still go on, so that the next call for the same purchase is a retry and no second payment.
import { plainUrl } from "capsule-verifier";

/**
 * @typedef {object} Attempt
 * @property {string} key The idempotency key.
 * @property {string} url As it was called, with any credentials.
 * @property {string} [id] Of its payment, once the gate has named that.
 * @property {AbortSignal} [holder] The signal of the call that is busy with it.
 */

/**
 * What all tries of a purchase share.
 * @type {(options: import("./index.js").GateOptions, task: string, request: Request) => string}
 */
export function purchaseName({ gate, signer }, task, { method, url }) {
  const { origin, pathname } = new URL(plainUrl(url));
  return JSON.stringify([new URL(gate).origin, signer.address.toLowerCase(), task, method, origin, pathname]);
}

/**
 * A semicolon parts two members for some servers, and is part of a value for others.
 * @type {(...urls: [string, string]) => boolean}
 */
const mayBeOnePurchase = (...urls) =>
  differOnlyInCredentials(urls) || differOnlyInCredentials(urls.map((url) => url.replaceAll(";", "&")));

/**
 * Whether two queries are the same but for the members that hold a credential in either.
 * @param {string[]} urls
 */
function differOnlyInCredentials(urls) {
  const queries = urls.map((url) => [...new URL(plainUrl(url)).searchParams]);
  const secret = queries.flat().filter(([, value]) => value.includes("REDACTED"));
  const isPlain = (/** @type {string[]} */ [name, value]) => value !== "" && !secret.some(([other]) => other === name);
  const [one, other] = queries.map((query) => JSON.stringify(query.filter(isPlain).toSorted()));
  return one === other;
}

class Unfinished {
  /** @type {Map<string, Set<Attempt>>} */
  #byPurchase = new Map();

  /**
   * Those that a call to this URL may be a retry of: their own call has failed, or is aborted and yet to end.
   * @type {(purchase: string, url: string) => Attempt[]}
   */
  abandoned(purchase, url) {
    const attempts = [...(this.#byPurchase.get(purchase) ?? [])];
    return attempts.filter((it) => (!it.holder || it.holder.aborted) && mayBeOnePurchase(it.url, url));
  }

  /** @type {(purchase: string, attempt: Attempt) => void} */
  add(purchase, attempt) {
    this.#byPurchase.getOrInsert(purchase, new Set()).add(attempt);
  }

  /** @type {(purchase: string, attempt: Attempt) => void} */
  forget(purchase, attempt) {
    const attempts = this.#byPurchase.get(purchase);
    attempts?.delete(attempt);
    if (attempts?.size === 0) this.#byPurchase.delete(purchase);
  }
}

/** All wrappers share it, since a caller may make a new one for each try. */
export const unfinished = new Unfinished();

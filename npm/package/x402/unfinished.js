// The payments that may still go on, so that the next call for the same purchase is a retry and no second payment.
import { plainUrl } from "capsule-verifier";

/**
 * @typedef {object} Attempt
 * @property {string} key The idempotency key.
 * @property {string} url As it was called, with any credentials.
 * @property {string} [id] Of its payment, once the gate has named that.
 */

/** @type {(task: string, request: Request) => string} */
export const purchaseName = (task, { method, url }) => JSON.stringify([task, method, plainUrl(url)]);

export class Unfinished {
  /** @type {Map<string, Set<Attempt>>} */
  #byPurchase = new Map();

  /** @type {(purchase: string) => Attempt[]} */
  of(purchase) {
    return [...(this.#byPurchase.get(purchase) ?? [])];
  }

  /** @type {(purchase: string, attempt: Attempt) => void} */
  keep(purchase, attempt) {
    this.#byPurchase.getOrInsert(purchase, new Set()).add(attempt);
  }

  /** @type {(purchase: string, attempt: Attempt) => void} */
  forget(purchase, attempt) {
    const attempts = this.#byPurchase.get(purchase);
    attempts?.delete(attempt);
    if (attempts?.size === 0) this.#byPurchase.delete(purchase);
  }
}

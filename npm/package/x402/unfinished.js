// The payments that may still go on, so that the next call for the same purchase is a retry and no second payment.
import { plainUrl } from "capsule-verifier";

/** @typedef {{ key: string, id?: string }} Attempt An idempotency key, and its payment once the gate has named it. */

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

  /**
   * False if another call has taken it meanwhile.
   * @type {(purchase: string, attempt: Attempt) => boolean}
   */
  take(purchase, attempt) {
    const attempts = this.#byPurchase.get(purchase);
    const wasKept = attempts?.delete(attempt) ?? false;
    if (attempts?.size === 0) this.#byPurchase.delete(purchase);
    return wasKept;
  }
}

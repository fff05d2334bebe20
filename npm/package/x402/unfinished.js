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
 * What all tries of a purchase share, whichever credentials they carry.
 * @type {(task: string, request: Request) => string}
 */
export function purchaseName(task, { method, url }) {
  const { origin, pathname, searchParams } = new URL(plainUrl(url));
  const query = [...searchParams].filter(([, value]) => value !== "" && value !== "REDACTED");
  return JSON.stringify([task, method, origin, pathname, query.toSorted()]);
}

export class Unfinished {
  /** @type {Map<string, Set<Attempt>>} */
  #byPurchase = new Map();

  /**
   * Those whose call has failed or is aborted, even if it has not come to its end yet.
   * @type {(purchase: string) => Attempt[]}
   */
  abandoned(purchase) {
    return [...(this.#byPurchase.get(purchase) ?? [])].filter(({ holder }) => !holder || holder.aborted);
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

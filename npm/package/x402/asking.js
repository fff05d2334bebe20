// Gets the gate's go-ahead for one call, under the key of an earlier try where there was one.
import { GateError, pause, post, read } from "./gate.js";
import { purchaseName } from "./unfinished.js";

const POLL = 500;

/**
 * @typedef {import("./gate.js").Answer} Answer
 * @typedef {import("./unfinished.js").Attempt} Attempt
 */

/**
 * Even a seller that answered 402 may have sent the transfer, and so may an executor.
 * @type {(answer: Answer) => boolean}
 */
const mayBePaid = ({ execution = "" }) => ["not_submitted", "submitted", "confirmed"].includes(execution);

export class Asking {
  /** @type {Attempt | undefined} This call's, until its payment is over. */
  #attempt;
  #options;
  #request;
  #purchase;
  #unfinished;
  #name;
  #givenKey;

  /**
   * @param {import("./index.js").GateOptions} options
   * @param {Request} request
   * @param {import("./terms.js").Purchase} purchase
   * @param {import("./unfinished.js").Unfinished} unfinished
   */
  constructor(options, request, purchase, unfinished) {
    this.#options = options;
    this.#request = request;
    this.#purchase = purchase;
    this.#unfinished = unfinished;
    this.#name = purchaseName(purchase.task_id, request);
    this.#givenKey = options.idempotencyKey?.(request);
  }

  async goAhead() {
    const deadline = Date.now() + (this.#options.waitForApproval ?? 0);
    for (;;) {
      this.#request.signal.throwIfAborted();
      const answer = await (this.#attempt ? this.#ask(this.#attempt) : this.#askFirst());
      // After a lost answer it is safe to sign again: the token takes one payment for one nonce.
      if (answer.status === 200 || (answer.status === 409 && !answer.held)) return answer;
      if (answer.status !== 202) throw this.#refusal(answer);
      if (Date.now() >= deadline)
        throw new GateError("pending", `The payment ${answer.id} waits for a person.`, answer);
      await pause(POLL);
    }
  }

  /** Makes the next call for the same purchase a retry of this one. */
  keepForRetry() {
    if (this.#attempt && !this.#givenKey) this.#unfinished.keep(this.#name, this.#attempt);
    this.#attempt = undefined;
  }

  /** @param {Attempt} attempt */
  async #ask(attempt) {
    this.#attempt = attempt;
    const answer = await post(this.#options, "", this.#purchase, { "idempotency-key": attempt.key });
    attempt.id ??= answer.id;
    return answer;
  }

  /** The gate alone knows which terms it takes, so it is offered the key of each unfinished payment. */
  async #askFirst() {
    if (this.#givenKey) return this.#ask({ key: this.#givenKey });
    for (const attempts of await this.#earlierAttempts()) {
      let rival;
      for (const attempt of attempts) {
        if (!this.#unfinished.take(this.#name, attempt)) continue;
        const answer = await this.#ask(attempt);
        if (!answer.isKeyTaken || answer.execution === "confirmed") return answer;
        if (mayBePaid(answer)) rival = answer.id;
        if (answer.execution === "failed" || answer.outcome === "deny") this.#attempt = undefined;
        this.keepForRetry();
      }
      if (rival) throw otherTerms(rival);
    }
    return this.#ask({ key: crypto.randomUUID() });
  }

  /** Those that may be paid already, and then the rest, which must not go on beside them. */
  async #earlierAttempts() {
    /** @type {[Attempt[], Attempt[]]} */
    const [underWay, rest] = [[], []];
    for (const attempt of this.#unfinished.of(this.#name)) {
      const isUnderWay = attempt.id !== undefined && mayBePaid(await read(this.#options, attempt.id));
      (isUnderWay ? underWay : rest).push(attempt);
    }
    return [underWay, rest];
  }

  /** @param {Answer} answer */
  #refusal(answer) {
    const { status, id, execution, held, error } = answer;
    const hasEnded = execution === "confirmed" || execution === "failed";
    // An answer with no id is about the challenge, and ends no earlier payment.
    if (hasEnded || (id !== undefined && !held && !mayBePaid(answer))) this.#attempt = undefined;
    if (hasEnded) return new GateError("ended", `This payment is already ${execution}.`, answer);
    if (status !== 403 && status !== 409)
      return new GateError("refused", `The gate refused the payment: ${error}`, answer);
    return new GateError(
      "denied",
      `The payment ${id} is ${held ? "held back" : "denied"}. ${error ?? ""}`.trim(),
      answer,
    );
  }
}

/** @param {string} id */
function otherTerms(id) {
  const why = `The seller now asks for other terms, and may have been paid already by ${id}.`;
  const remedy = "Wait until that payment has ended, or use another task.";
  return new GateError("refused", `${why} ${remedy}`, { id, held: true });
}

// Gets the gate's go-ahead for one call, under the key of an earlier try where there was one.
import { GateError, pause, post, read } from "./gate.js";
import { purchaseName, unfinished } from "./unfinished.js";

const POLL = 500;

/**
 * @typedef {import("./gate.js").Answer} Answer
 * @typedef {import("./unfinished.js").Attempt} Attempt
 */

/**
 * Even a seller that answered 402 may have sent the transfer, and so may an executor that has simulated it.
 * @type {(answer: Answer) => boolean}
 */
const mayBePaid = ({ execution }) => Boolean(execution) && execution !== "failed";

export class Asking {
  /** @type {Attempt | undefined} */
  #attempt;
  #options;
  #signal;
  #url;
  #purchase;
  #name;
  #givenKey;

  /**
   * @param {import("./index.js").GateOptions} options
   * @param {Request} request
   * @param {import("./terms.js").Purchase} purchase
   */
  constructor(options, request, purchase) {
    this.#options = options;
    this.#signal = request.signal;
    this.#url = request.url.replace(/#.*/, "");
    this.#purchase = purchase;
    this.#name = purchaseName(options, purchase.task_id, request);
    this.#givenKey = options.idempotencyKey?.(request);
  }

  async goAhead() {
    const deadline = Date.now() + (this.#options.waitForApproval ?? 0);
    for (;;) {
      this.#signal.throwIfAborted();
      const answer = await this.#nextAnswer();
      // After a lost answer it is safe to sign again: the token takes one payment for one nonce.
      if (answer.status === 200 || (answer.status === 409 && !answer.held)) return answer;
      if (answer.status !== 202) throw this.#refusal(answer);
      if (Date.now() >= deadline)
        throw new GateError("pending", `The payment ${answer.id} waits for a person.`, answer);
      await pause(POLL);
    }
  }

  /** Makes the next call for the same purchase a retry of this one, unless this one is finished. */
  release() {
    if (this.#attempt?.holder === this.#signal) this.#attempt.holder = undefined;
  }

  /** Makes the next call a new payment. An aborted call's outcome reaches nobody, so its retry must learn of that. */
  finish() {
    if (this.#attempt && !this.#signal.aborted) unfinished.forget(this.#name, this.#attempt);
  }

  async #nextAnswer() {
    if (this.#attempt) return this.#ask(this.#attempt);
    const resumed = await navigator.locks.request(this.#name, () => this.#resume());
    if (resumed) return resumed;
    this.#signal.throwIfAborted();
    this.#attempt = { key: this.#givenKey || crypto.randomUUID(), url: this.#url, holder: this.#signal };
    if (!this.#givenKey) unfinished.add(this.#name, this.#attempt);
    return this.#ask(this.#attempt);
  }

  /** @param {Attempt} attempt */
  async #ask(attempt) {
    const answer = await post(this.#options, "", this.#purchase, { "idempotency-key": attempt.key });
    attempt.id ??= answer.id;
    return answer;
  }

  /** The gate alone knows which terms it takes, so it is offered the key of each earlier attempt that may go on. */
  async #resume() {
    const rivals = await this.#underWay();
    /** @type {[Attempt, Answer] | undefined} */
    let fitting;
    for (const attempt of this.#candidates(rivals)) {
      const answer = await this.#ask(attempt);
      if (answer.execution === "confirmed") return this.#take(attempt, answer);
      if (!answer.isKeyTaken) {
        // Of two calls that ran at the same time on the same terms, each has a payment of its own.
        fitting = [attempt, answer];
        rivals.delete(attempt);
        if (rivals.size === 0) break;
      } else if (mayBePaid(answer)) {
        rivals.set(attempt, answer);
      } else if (answer.execution === "failed" || answer.outcome === "deny") {
        unfinished.forget(this.#name, attempt);
      }
    }
    const [rival] = rivals;
    if (rival) throw this.#secondPayment(...rival);
    return fitting && this.#take(...fitting);
  }

  /**
   * While one may be paid already, no other goes on beside it. One whose answer was lost may be, so it goes first.
   * @param {Map<Attempt, Answer>} underWay
   */
  #candidates(underWay) {
    const attempts = underWay.size > 0 ? [...underWay.keys()] : unfinished.abandoned(this.#name, this.#url);
    const repeatable = attempts.filter((attempt) => this.#mayRepeat(attempt));
    return [...repeatable.filter(({ id }) => !id), ...repeatable.filter(({ id }) => id)];
  }

  /**
   * @param {Attempt} attempt
   * @param {Answer} answer
   */
  #take(attempt, answer) {
    this.#attempt = Object.assign(attempt, { url: this.#url, holder: this.#signal });
    return answer;
  }

  /** The earlier attempts that may be paid already, each with what the gate says of it. */
  async #underWay() {
    /** @type {Map<Attempt, Answer>} */
    const underWay = new Map();
    for (const attempt of unfinished.abandoned(this.#name, this.#url)) {
      if (!attempt.id) continue;
      const state = await read(this.#options, attempt.id);
      if (state.id !== attempt.id) {
        const why = `The gate does not say whether ${attempt.id} is paid: ${state.error ?? state.status}`;
        throw new GateError("refused", why, { id: attempt.id, held: true });
      }
      if (mayBePaid(state)) underWay.set(attempt, state);
      else if (state.execution === "failed" && !this.#mayRepeat(attempt)) unfinished.forget(this.#name, attempt);
    }
    return underWay;
  }

  /**
   * What is taken for a credential, such as `token=ETH`, may also say what is bought. So the URL must be the same,
   * unless the gate has never answered, and nothing was signed.
   * @param {Attempt} attempt
   */
  #mayRepeat(attempt) {
    return (attempt.url === this.#url || !attempt.id) && !this.#givenKey;
  }

  /**
   * @param {Attempt} rival
   * @param {Answer} state
   */
  #secondPayment(rival, { id, execution }) {
    const otherCall = "An earlier call that got no answer, and may be for the same purchase,";
    if (execution === "confirmed")
      return new GateError("ended", `${otherCall} was paid by ${id}. For another purchase, use another task.`, { id });
    const who = this.#mayRepeat(rival) ? "The seller now asks for other terms, and" : otherCall;
    const remedy = "Wait until that payment has ended, or use another task.";
    return new GateError("refused", `${who} may have been paid already by ${id}. ${remedy}`, { id, held: true });
  }

  /** @param {Answer} answer */
  #refusal(answer) {
    const { status, id, execution, held, error } = answer;
    const hasEnded = execution === "confirmed" || execution === "failed";
    // An answer with no id is about the challenge, and ends no earlier payment.
    if (hasEnded || (id !== undefined && !held && !mayBePaid(answer))) this.finish();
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

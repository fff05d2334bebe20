// Talks to `capsule serve`.

const TIMEOUT = 15_000;
const PAUSES = [200, 1000];

/** @typedef {{ status: number, id?: string, outcome?: string, execution?: string, error?: string, held?: boolean, isKeyTaken?: boolean, capsule?: string }} Answer */

export class GateError extends Error {
  name = "GateError";

  /**
   * @param {import("./index.js").GateErrorCode} code
   * @param {string} message
   * @param {{ id?: string, capsule?: string, held?: boolean, cause?: unknown }} about
   */
  constructor(code, message, { id, capsule, held = false, cause } = {}) {
    super(message, { cause });
    this.code = code;
    this.id = id;
    this.capsule = capsule;
    this.canRetry = (held && code !== "ended") || code === "pending" || code === "unreachable";
  }
}

/** @type {(milliseconds: number) => Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @typedef {import("./index.js").GateOptions} Options */

/** @type {(options: Options, path: string, body: object, headers?: Record<string, string>) => Promise<Answer>} */
export const post = (options, path, body, headers = {}) =>
  send(options, path, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(body),
  });

/** @type {(options: Options, id: string) => Promise<Answer>} */
export const read = (options, id) => send(options, `/${id}`, {});

/**
 * Every request to the gate can be repeated safely, so one that gets no proper answer is tried again.
 * @param {Options} options
 * @param {string} path
 * @param {RequestInit} init
 * @returns {Promise<Answer>}
 */
async function send(options, path, init) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await sendOnce(options, path, init);
    } catch (cause) {
      const wait = PAUSES[attempt];
      if (wait === undefined) throw new GateError("unreachable", `The gate did not answer: ${cause}`, { cause });
      await pause(wait);
    }
  }
}

/** @type {typeof send} */
async function sendOnce({ gate, token }, path, init) {
  const response = await fetch(`${gate.replace(/\/$/, "")}/v1/payments${path}`, {
    ...init,
    headers: { ...init.headers, authorization: `Bearer ${token.trim()}` },
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT),
  });
  const { id, outcome, execution, error, held, capsule, key_is_taken: isKeyTaken } = await response.json();
  if (response.status === 429 || response.status >= 500) throw new Error(error);
  const text = capsule ? `${JSON.stringify(capsule, null, 2)}\n` : undefined;
  return {
    status: response.status,
    id: id ?? undefined,
    outcome,
    execution,
    error,
    held: held || response.status === 401,
    isKeyTaken,
    capsule: text,
  };
}

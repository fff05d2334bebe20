// Talks to `capsule serve`.

const TIMEOUT = 15_000;
const PAUSES = [200, 1000];

/** @typedef {{ status: number, id?: string, execution?: string, error?: string, held?: boolean, isKeyTaken?: boolean, capsule?: string }} Answer */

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

/**
 * Every request to the gate can be repeated safely, so one that gets no proper answer is tried again.
 * @param {import("./index.js").GateOptions} options
 * @param {string} path
 * @param {object} body
 * @param {Record<string, string>} headers
 * @returns {Promise<Answer>}
 */
export async function post(options, path, body, headers = {}) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await postOnce(options, path, body, headers);
    } catch (cause) {
      const wait = PAUSES[attempt];
      if (wait === undefined) throw new GateError("unreachable", `The gate did not answer: ${cause}`, { cause });
      await pause(wait);
    }
  }
}

/** @type {(...args: Required<Parameters<typeof post>>) => Promise<Answer>} */
async function postOnce({ gate, token }, path, body, headers) {
  const response = await fetch(`${gate.replace(/\/$/, "")}/v1/payments${path}`, {
    method: "POST",
    headers: { ...headers, authorization: `Bearer ${token.trim()}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT),
  });
  const { id, execution, error, held, capsule, key_is_taken: isKeyTaken } = await response.json();
  if (response.status === 429 || response.status >= 500) throw new Error(error);
  const text = capsule ? `${JSON.stringify(capsule, null, 2)}\n` : undefined;
  return {
    status: response.status,
    id: id ?? undefined,
    execution,
    error,
    held: held || response.status === 401,
    isKeyTaken,
    capsule: text,
  };
}

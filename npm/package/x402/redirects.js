// A challenge may come from another address than the one that was asked for.
import { GateError } from "./gate.js";

const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];

/** @type {(request: Request, url: string) => boolean} */
const hasMoved = (request, url) => request.url.split("#")[0] !== url.split("#")[0];

/**
 * A redirect may turn any other method into GET, and a response does not say whether it did.
 * @param {Request} request
 * @param {string} url That sent the challenge.
 */
export function requireRepeatable(request, url) {
  if (hasMoved(request, url) && !["GET", "HEAD"].includes(request.method))
    throw new GateError("refused", `The ${request.method} was redirected. Send it to the final address yourself.`);
}

/**
 * The request as it reached the address that sent the challenge.
 * @param {Request} request
 * @param {string} url
 * @returns {Request}
 */
export function redirected(request, url) {
  if (!hasMoved(request, url)) return new Request(request, { redirect: "manual" });
  const headers = new Headers(request.headers);
  if (new URL(url).origin !== new URL(request.url).origin) CREDENTIALS.forEach((name) => headers.delete(name));
  return new Request(url, { method: request.method, signal: request.signal, redirect: "manual", headers });
}

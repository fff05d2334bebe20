// The documented interface, which index.d.ts describes.
import { Setup } from "./wasm/capsule_wasm.js";

export { plain_url as plainUrl } from "./wasm/capsule_wasm.js";

const OPTIONS = ["name", "keys", "knownSigners", "root", "with", "expect", "head"];
const encoder = new TextEncoder();

/** @param {import("./index.js").Content} content */
function bytes(content) {
  if (typeof content === "string") return encoder.encode(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  // Parsing would have hidden repeated members and rounded huge integers.
  throw new TypeError("Give the file's text or bytes, not a parsed object.");
}

/**
 * @template T
 * @param {import("./index.js").Options} options
 * @param {(session: import("./wasm/capsule_wasm.js").Session) => T} use
 * @returns {T}
 */
function inSession(options, use) {
  // A misspelt `keys` must not quietly check less.
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new TypeError(`There is no option "${unknown}". The options are ${OPTIONS.join(", ")}.`);
  const setup = new Setup();
  for (const key of [options.keys ?? []].flat()) setup.expect_keys(bytes(key));
  for (const file of [options.with ?? []].flat()) setup.supply(bytes(file));
  if (options.knownSigners !== undefined) setup.know_signers(bytes(options.knownSigners));
  for (const root of [options.root ?? []].flat()) setup.expect_root(root);
  for (const [name, value] of Object.entries(options.expect ?? {})) {
    // A value that is missing by mistake must not quietly check less.
    if (typeof value !== "string") throw new TypeError(`The expected ${name} must be a string.`);
    setup.expect_payment(`${name}=${value}`);
  }
  if (options.head !== undefined) setup.expect_head(options.head);
  const session = setup.start();
  try {
    return use(session);
  } finally {
    session.free();
  }
}

/** @type {typeof import("./index.js").verify} */
export const verify = (proof, options = {}) =>
  inSession(options, (session) => JSON.parse(session.verify(options.name ?? "proof", bytes(proof))));

/** @type {typeof import("./index.js").verifyAll} */
export const verifyAll = (files, options = {}) =>
  inSession(options, (session) => {
    for (const { name, content } of files) session.add(name, bytes(content), files.length > 1, false);
    return session.finish_reports().map((json) => JSON.parse(json));
  });

/** @type {typeof import("./index.js").audit} */
export const audit = (files, options = {}) =>
  inSession(options, (session) => {
    for (const { name, content } of files) session.add(name, bytes(content), files.length > 1, true);
    return JSON.parse(session.finish_audit());
  });

// Capsules as the reference writes them: each holds the issuer's whole log so far.
import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";

const template = readFileSync(new URL("../fixtures/capsules/emitted/allow.json", import.meta.url), "utf8");

/** @type {(value: unknown) => string} JCS, for values whose member names are not numbers. */
const canonical = (value) =>
  JSON.stringify(value, (_, it) =>
    it?.constructor === Object ? Object.fromEntries(Object.entries(it).sort(([a], [b]) => (a < b ? -1 : 1))) : it,
  );
const sha256 = (/** @type {string | Buffer} */ content) => createHash("sha256").update(content).digest("hex");

/** @param {number} seed */
function signer(seed) {
  const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.alloc(32, seed)]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return {
    hex: createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32).toString("hex"),
    sign: (/** @type {unknown} */ value) => sign(null, Buffer.from(canonical(value)), key).toString("hex"),
  };
}

/**
 * A log of so many allowed payments, under two keys.
 * @param {number} length
 */
export function referenceLog(length) {
  const [receipts, audit, base] = [signer(21), signer(22), JSON.parse(template)];
  const { event, signature } = base.audit.audit_segment.audit_event;
  const ulid = (/** @type {number} */ seq) => `01${sha256(String(seq)).slice(0, 24).toUpperCase()}`;
  const request = (/** @type {number} */ seq) => ({
    ...base.request.aprp,
    nonce: ulid(seq),
    amount: { currency: "USD", value: "0.0001" },
  });
  let previous = "0".repeat(64);
  const chain = Array.from({ length }, (_, index) => {
    const seq = index + 1;
    const next = {
      ...event,
      seq,
      id: `evt-${ulid(-seq)}`,
      payload_hash: sha256(canonical(request(seq))),
      prev_event_hash: previous,
    };
    previous = sha256(canonical(next));
    return { event: next, event_hash: previous, signature: { ...signature, signature_hex: audit.sign(next) } };
  });

  /** @param {number} seq */
  function capsule(seq) {
    const [made, segment] = [JSON.parse(template), chain.slice(0, seq)];
    const [decided, bundle] = [segment.at(-1), made.audit.audit_segment];
    const [{ id, payload_hash: request_hash, prev_event_hash }, hash] = [decided?.event, decided?.event_hash];
    const { signature: receiptSignature, ...unsigned } = { ...made.decision.receipt, request_hash, audit_event_id: id };
    const receipt = { ...unsigned, signature: { ...receiptSignature, signature_hex: receipts.sign(unsigned) } };
    const chain_digest = sha256(Buffer.from(segment.map((signed) => signed.event_hash).join(""), "hex"));
    Object.assign(made.request, { aprp: request(seq), request_hash, nonce: ulid(seq) });
    Object.assign(made.decision, { receipt, receipt_signature: receipt.signature.signature_hex });
    Object.assign(made.audit, { audit_event_id: id, event_hash: hash, prev_event_hash });
    Object.assign(made.audit.checkpoint, { sequence: seq, latest_event_id: id, latest_event_hash: hash, chain_digest });
    Object.assign(bundle, { receipt, audit_event: decided, audit_chain_segment: segment });
    Object.assign(bundle.summary, {
      request_hash,
      audit_event_id: id,
      audit_event_hash: hash,
      audit_chain_root: segment[0]?.event_hash,
      audit_chain_latest: hash,
    });
    bundle.verification_keys = { audit_signer_pubkey_hex: audit.hex, receipt_signer_pubkey_hex: receipts.hex };
    return made;
  }
  return { capsule, keys: [receipts.hex, audit.hex] };
}

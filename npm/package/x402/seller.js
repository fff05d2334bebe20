// What a seller says of a payment. It is passed on to the gate, and the verifier judges it.
import { decodePaymentResponseHeader } from "@x402/fetch";

const HASH = /^0x[0-9a-f]{64}$/i;
/** A larger item would push the report past the gate's limit on a body. */
const LONGEST_ITEM = 8192;

/** @type {(message: { extensions?: any }) => { offers?: unknown, receipt?: unknown }} */
const signedIn = (message) => message.extensions?.["offer-receipt"]?.info ?? {};
/** @type {(item: unknown) => unknown} */
const ifModest = (item) => (JSON.stringify(item ?? null).length <= LONGEST_ITEM ? (item ?? undefined) : undefined);

/** @param {any} offer */
function payloadOf(offer) {
  try {
    if (offer.payload) return offer.payload;
    const bytes = Uint8Array.fromBase64(offer.signature.split(".")[1], { alphabet: "base64url" });
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return {};
  }
}

/**
 * The signed offer with this entry's price. One with another price is kept if there is no other, as that is evidence too.
 * @param {import("@x402/core/types").PaymentRequired} challenge
 * @param {import("./terms.js").Entry} entry
 */
export function offerFor(challenge, entry) {
  const { offers } = signedIn(challenge);
  if (!Array.isArray(offers)) return undefined;
  /** @type {(it: Partial<typeof entry>) => string} */
  const price = (it) => [it?.scheme, it?.asset, it?.payTo, it?.amount ?? it?.maxAmountRequired].join().toLowerCase();
  return ifModest(offers.find((offer) => price(payloadOf(offer)) === price(entry)) ?? offers[0]);
}

/** @type {(response: Response) => { transaction?: string, receipt?: unknown }} */
export function settlementOf({ headers }) {
  try {
    const header = headers.get("payment-response") ?? headers.get("x-payment-response");
    const settlement = decodePaymentResponseHeader(header ?? "");
    const isPaid = settlement.success && HASH.test(settlement.transaction);
    return {
      transaction: isPaid ? settlement.transaction : undefined,
      receipt: ifModest(signedIn(settlement).receipt),
    };
  } catch {
    return {};
  }
}

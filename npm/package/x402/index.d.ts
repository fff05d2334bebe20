import type { ClientEvmSigner } from "@x402/evm";
import type { Content } from "../index.js";

export interface GateOptions {
  /** The address that `capsule serve` prints. */
  gate: string;
  /** From `capsule token add`. */
  token: string;
  /** What `capsule key` prints, or after a rotation `capsule key --signers`. Nothing is signed but the terms of a capsule under this key. */
  issuerKey: Content | Content[];
  /** The paying wallet, such as a viem account. A contract wallet will not do. */
  signer: Pick<ClientEvmSigner, "address" | "signTypedData">;
  /** What the agent is doing: 1 to 64 of A-Z, a-z, 0-9, `.`, `_`, `:` and `-`. */
  task: string | ((request: Request) => string);
  /** How many milliseconds to wait for a person's answer. The default is not to wait. */
  waitForApproval?: number;
  /** Your own name for a payment, so that a retry is the same payment even in another thread or after a restart. */
  idempotencyKey?: (request: Request) => string;
  /** Hears of each payment that was sent to a seller, with its latest capsule. If it throws, that is logged and the caller still gets its response. */
  onPayment?: (payment: SentPayment) => unknown;
}

export interface SentPayment {
  id: string;
  /** The capsule's text. */
  capsule: string;
  /** The transaction's hash, as the seller states it. */
  transaction?: string;
  /** Why the gate was not told of the settlement. `capsule record` finds the transfer all the same. */
  unreported?: Error;
}

export type GateErrorCode = "denied" | "pending" | "refused" | "ended" | "unreachable" | "untrusted";

/** No signature has left this process. */
export class GateError extends Error {
  constructor(
    code: GateErrorCode,
    message: string,
    about?: { id?: string; capsule?: string; held?: boolean; cause?: unknown },
  );
  code: GateErrorCode;
  /** Whether the same payment may still go on, as after a freeze. The next call for this purchase is then a retry. */
  canRetry: boolean;
  /** The payment's id, once it has one. */
  id?: string;
  /** The capsule's text, once there is one. */
  capsule?: string;
}

/** A `fetch` that pays x402 challenges, each only after the gate has allowed it. */
export function wrapFetchWithGate(fetch: typeof globalThis.fetch, options: GateOptions): typeof globalThis.fetch;

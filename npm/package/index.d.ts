/** A file's text or bytes. Bytes may be UTF-8, or UTF-16 with a byte-order mark. */
export type Content = string | ArrayBuffer | ArrayBufferView;

export interface NamedFile {
  name: string;
  content: Content;
}

export interface Options {
  /** Expected keys, in any form that `capsule verify --key` takes. A proof that another key signed fails. */
  keys?: Content | Content[];
  /** A `signers.json`. A proof that none of them signed stays `intact`. */
  knownSigners?: Content;
  /** An ACL bundle's root, as read from the chain. */
  root?: string;
  /** Files that a proof refers to: a policy in JSON, an audit bundle, or the documents of an ACL job. */
  with?: Content[];
}

/** Only `verified` confirms who signed. A genuine refusal is `verified` too, so look at the decision as well. */
export type Verdict = "verified" | "intact" | "incomplete" | "failed" | "unreadable";
export type Decision = "allow" | "deny" | "requires_human";
export type ExecutionState = "not_submitted" | "simulated" | "submitted" | "confirmed" | "failed";

export interface Fact {
  label: string;
  value: string;
}

export interface Check {
  id: string;
  title: string;
  status: "passed" | "failed" | "skipped";
  detail: string;
  compared: Fact[];
  /** This and the next three are there when the check failed. */
  code?: string;
  path?: string;
  expected?: string;
  found?: string;
}

export interface Execution {
  state: ExecutionState;
  executor: string;
  reference: string | null;
  evidence: string | null;
  tx_hash: string | null;
  chain_id: number | null;
  block_number: number | null;
  transfer: {
    paid_to: string;
    units_paid: string;
    token_contract: string | null;
    token_symbol: string | null;
    token_decimals: number | null;
    transfer_log: number | null;
  } | null;
}

export interface Payment {
  decision: Decision;
  agent: string;
  time: string;
  amount_usd: string | null;
  token: string | null;
  chain: string | null;
  payee: string | null;
  policy_id: string | null;
  rule: string | null;
  deny_code: string | null;
  request_hash: string;
  policy_hash: string;
  sealed: boolean;
  execution: Execution | null;
  steps: { title: string; time: string | null; detail: string; signed: boolean; link: string | null }[];
}

/** What `capsule verify --json` prints. Its strings quote the file, so escape them before you show them. */
export interface Report {
  file: string;
  format: string | null;
  verdict: Verdict;
  reason: string;
  code?: string;
  /** A mere claim unless the verdict is `verified` or `intact`. */
  summary: { sentence: string; facts: Fact[]; payment?: Payment } | null;
  checks: Check[];
  signers: { role: string; key: string; confirmed_as: string | null }[];
  unsigned: string[];
  notes: string[];
  sha256: string | null;
  verifier: string;
}

export interface Total {
  allows: number;
  denials: number;
  allowed_usd: string;
  confirmed_usd: string;
  intact_usd: string;
}

/** What `capsule audit --json` prints. */
export interface AuditReport extends Total {
  verdict: Verdict;
  reason: string;
  counts: Record<Verdict, number>;
  findings: { code: string; weight: "error" | "note"; detail: string; files: string[] }[];
  by_signer: Record<string, Total>;
  by_agent: Record<string, Total>;
  by_day: Record<string, Total>;
  by_payee: Record<string, Total>;
  proofs: {
    file: string;
    verdict: Verdict;
    format: string | null;
    decision: Decision | null;
    time: string | null;
    agent: string | null;
    payee: string | null;
    amount_usd: string | null;
    execution: ExecutionState | null;
    transfer: string | null;
    signer_key: string | null;
    signer_name: string | null;
    counted: boolean;
    findings: string[];
    problem: string | null;
    sha256: string | null;
  }[];
  verifier: string;
}

/** Verifies one proof. It throws for a bad option, and never for a bad proof. */
export function verify(proof: Content, options?: Options & { name?: string }): Report;

/** Verifies each proof in these files, which may be ZIPs, JSON arrays or JSON Lines. */
export function verifyAll(files: NamedFile[], options?: Options): Report[];

/** Also checks the capsules against each other, and adds them up. */
export function audit(files: NamedFile[], options?: Options): AuditReport;

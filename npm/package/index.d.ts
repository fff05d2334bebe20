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
  /** The roots of ACL bundles, as read from the chain. */
  root?: string | string[];
  /** Files that a proof refers to: a policy, an audit bundle, a statement, or the documents of an ACL job. */
  with?: Content[];
  /** What a payment should be, compared by meaning. The answer is the report's `as_expected`. */
  expect?: { payee?: string; amount?: string; task?: string; agent?: string; chain?: string; asset?: string };
  /** For an audit: a ledger's head that the issuer published elsewhere. */
  head?: string;
}

/** Verifies one proof. It throws for a bad option, and never for a bad proof. */
export function verify(proof: Content, options?: Options & { name?: string }): Report;

/** Verifies each proof in these files, which may be ZIPs, JSON arrays or JSON Lines. It throws if none is a proof. */
export function verifyAll(files: NamedFile[], options?: Options): Report[];

/** Also checks the capsules against each other, and adds them up. */
export function audit(files: NamedFile[], options?: Options): AuditReport;

/** A URL as `capsule` signs it: in one spelling, and without its credentials. It throws if the text is no URL. */
export function plainUrl(url: string): string;

// The rest is made from the Rust types, by `make types`.

/**
 * What `capsule audit --json` prints.
 */
export type AuditReport = {
/**
 * The most urgent verdict of any proof; `failed` too when a finding is an error.
 */
verdict: Verdict,
/**
 * The words to lead with: the verdict, and whether the set is complete or has gaps.
 */
headline: string,
/**
 * Why, in a sentence or two.
 */
reason: string,
/**
 * Whether statements show that nothing of their periods is left out, and every proof here is sound and in one.
 */
complete: boolean,
/**
 * Each statement and payee list.
 */
statements: Array<StatementResult>,
/**
 * The place of the head that the set was checked against, if the set holds it.
 */
head_place: number | null,
/**
 * How many proofs got each verdict.
 */
counts: Counts,
/**
 * What was compared with what.
 */
comparison: Comparison,
/**
 * Errors first.
 */
findings: Array<Finding>,
/**
 * Totals by signing key.
 */
by_signer: { [key in string]: Total },
/**
 * Totals by agent.
 */
by_agent: { [key in string]: Total },
/**
 * Totals by UTC day.
 */
by_day: { [key in string]: Total },
/**
 * Totals by payee.
 */
by_payee: { [key in string]: Total },
/**
 * A row a proof, by name.
 */
proofs: Array<Row>,
/**
 * The files that are plainly no proofs.
 */
passed_over: Array<PassedOver>,
/**
 * The verifier's version.
 */
verifier: string,
/**
 * How many allow.
 */
allows: number,
/**
 * How many deny.
 */
denials: number,
/**
 * What verified capsules allow.
 */
allowed_usd: string,
/**
 * What verified capsules confirm as really paid, in USDC on a main network.
 */
confirmed_usd: string,
/**
 * What they confirm as paid on a test network, where money is worth nothing.
 */
confirmed_test_usd: string,
/**
 * What they confirm as paid in assets that only the issuer's policy prices.
 */
confirmed_priced_usd: string,
/**
 * What intact capsules allow. Nothing confirms who signed those.
 */
intact_usd: string, };

/**
 * An EIP-3009 authorisation, but for what the terms and the receipt say already.
 */
export type Authorization = {
/**
 * `0x` and 65 bytes of hex.
 */
signature: string,
/**
 * In seconds since 1970.
 */
valid_after: number,
/**
 * In seconds since 1970.
 */
valid_before: number,
/**
 * The name in the token's EIP-712 domain.
 */
domain_name: string,
/**
 * The version in that domain.
 */
domain_version: string, };

/**
 * The result of one check.
 */
export type Check = Partial<Fault> & {
/**
 * A stable name, such as `receipt_signature`.
 */
id: string,
/**
 * The name for people.
 */
title: string,
/**
 * How it ended.
 */
status: Status,
/**
 * What the result means, and what to do about it.
 */
detail: string,
/**
 * What was computed and compared.
 */
compared: Array<Fact>, };

/**
 * An expectation beside the proof's own value.
 */
export type Compared = {
/**
 * `payee`, `amount`, `task`, `agent`, `chain` or `asset`.
 */
name: string,
/**
 * As it was given.
 */
expected: string,
/**
 * What the proof signs, if anything.
 */
found: string | null,
/**
 * Whether the two mean the same.
 */
is_met: boolean, };

/**
 * How many proofs were compared with another, and why the rest were not.
 */
export type Comparison = {
/**
 * Those that were compared with the others of their issuer.
 */
compared: number,
/**
 * How many issuers there are. No two issuers' proofs are compared.
 */
issuers: number,
/**
 * Those that are their issuer's only one.
 */
alone: number,
/**
 * Those of formats that have no log to compare.
 */
other_formats: number,
/**
 * Those that are unreadable, incomplete, or fail more than replay.
 */
unchecked: number, };

/**
 * How many proofs got each verdict.
 */
export type Counts = { verified: number, intact: number, incomplete: number, failed: number, unreadable: number, };

/**
 * What a policy says about a request.
 */
export type Decision = "allow" | "deny" | "requires_human";

/**
 * One execution event's content.
 */
export type Execution = {
/**
 * How far the payment has come.
 */
state: ExecutionState,
/**
 * `keeperhub`, `uniswap`, another name, or `none`.
 */
executor: string,
/**
 * The executor's own id for the job.
 */
reference: string | null,
/**
 * What the executor answered, as text.
 */
evidence: string | null,
/**
 * `0x` and 64 lower-case hex digits.
 */
tx_hash: string | null,
/**
 * Whether only the agent has named that transaction, which could then be anyone's.
 */
tx_hash_from_agent: boolean,
/**
 * A transaction that was named beside that one. It may have paid too, and confirms nothing by itself.
 */
other_tx_hash: string | null,
/**
 * Whether it was the agent that named this other transaction.
 */
other_tx_hash_from_agent: boolean,
/**
 * Whether all of this is the agent's report, and the operator has taken no part in paying it.
 */
agents_word_only: boolean,
/**
 * The EIP-155 id of the transaction's chain.
 */
chain_id: number | null,
/**
 * The block that holds the transaction.
 */
block_number: number | null,
/**
 * The seller's signed x402 offer as JSON, or only its hash.
 */
seller_offer: string | null,
/**
 * The same of the seller's receipt.
 */
seller_receipt: string | null,
/**
 * Of a confirmed payment: what was paid.
 */
transfer: Transfer | null,
/**
 * What the payer signed. Anyone could submit a live one, so only a payment that has ended may show it.
 */
authorization: Authorization | null, };

/**
 * How far a payment has come. The order is that of progress.
 */
export type ExecutionState = "not_submitted" | "simulated" | "submitted" | "failed" | "confirmed";

/**
 * A labelled value.
 */
export type Fact = {
/**
 * What the value is.
 */
label: string,
/**
 * The value.
 */
value: string, };

/**
 * What a failed check says of its fault.
 */
export type Fault = {
/**
 * A stable name.
 */
code: string,
/**
 * The JSON pointer of the value at fault.
 */
path: string,
/**
 * What belongs there.
 */
expected: string,
/**
 * What is there.
 */
found: string, };

/**
 * Something that only several capsules together show.
 */
export type Finding = {
/**
 * A stable name, such as `set.fork`.
 */
code: string,
/**
 * How much it matters.
 */
weight: Weight,
/**
 * What it means.
 */
detail: string,
/**
 * The files involved.
 */
files: Array<string>, };

/**
 * How far a dollar figure can be relied on.
 */
export type MoneyKind = "real" | "test_network" | "policy_priced";

/**
 * What a confirmed transfer is worth, beside what was authorised.
 */
export type Paid = {
/**
 * The value that really moved, in US dollars.
 */
usd: string,
/**
 * How far that figure can be relied on.
 */
money: MoneyKind,
/**
 * How it compares with what was authorised.
 */
share: Share, };

/**
 * A file among the proofs that is plainly none.
 */
export type PassedOver = {
/**
 * Its name.
 */
file: string,
/**
 * What it is.
 */
what: string, };

/**
 * The payment that a proof is about. An audit bundle on its own lacks what only the request says.
 */
export type Payment = {
/**
 * The issuer's id for the payment, where its decision event gives one.
 */
id: string | null,
/**
 * What was decided.
 */
decision: Decision,
/**
 * Who asked.
 */
agent: string,
/**
 * When it was decided.
 */
time: string,
/**
 * The amount that the policy judged, in US dollars, as a decimal.
 */
amount_usd: string | null,
/**
 * The token to pay in.
 */
token: string | null,
/**
 * The chain to pay on.
 */
chain: string | null,
/**
 * That chain's EIP-155 id.
 */
chain_id: number | null,
/**
 * The token's contract in lower case, or `native`, where the decision or the request names it.
 */
asset: string | null,
/**
 * The recipient's address in lower case, or else the endpoint's host.
 */
payee: string | null,
/**
 * The agent's own name for what it was doing.
 */
task: string | null,
/**
 * The endpoint, or for a plain transfer the provider's address.
 */
url: string | null,
/**
 * The endpoint's HTTP method.
 */
method: string | null,
/**
 * When the request runs out.
 */
expiry: string | null,
/**
 * The policy's own name.
 */
policy_id: string | null,
/**
 * The rule that decided.
 */
rule: string | null,
/**
 * Why it was denied.
 */
deny_code: string | null,
/**
 * The person who approved it, as the issuer states.
 */
approver: string | null,
/**
 * The soft caps that it exceeds, in the issuer's words.
 */
soft_caps_exceeded: string | null,
/**
 * The request's hash.
 */
request_hash: string,
/**
 * The policy's hash.
 */
policy_hash: string,
/**
 * The SHA-256 of the canonical signed receipt. It is the nonce of the payment's EIP-3009 authorisation.
 */
receipt_hash: string,
/**
 * Whether a seal covers the whole file.
 */
sealed: boolean,
/**
 * Exactly what may be paid, if the decision signs that.
 */
terms: Terms | null,
/**
 * The latest execution event of a sealed capsule.
 */
execution: Execution | null,
/**
 * What a confirmed transfer is worth, if its asset has a price.
 */
paid: Paid | null,
/**
 * The seller's own signed offer and receipt, where the capsule keeps them.
 */
seller: Array<SellerEvidence>,
/**
 * From request to settlement.
 */
steps: Array<Step>, };

/**
 * A stretch of time. Its start belongs to it, and its end does not.
 */
export type Period = {
/**
 * Its start.
 */
from: string,
/**
 * Its end.
 */
to: string, };

/**
 * What `capsule verify --json` prints. Its strings quote the file, so escape them before you show them.
 */
export type Report = {
/**
 * The name that the proof was given under.
 */
file: string,
/**
 * The proof's format, if it has one.
 */
format: string | null,
/**
 * The verdict.
 */
verdict: Verdict,
/**
 * Why, and what to do next.
 */
reason: string,
/**
 * Of a failed or unreadable file: a stable code for the reason.
 */
code?: string,
/**
 * What the proof says. It is a mere claim unless the verdict is `verified` or `intact`.
 */
summary: Summary | null,
/**
 * Each check's result.
 */
checks: Array<Check>,
/**
 * The keys that the proof names.
 */
signers: Array<Signer>,
/**
 * JSON pointers. Every value that could be edited without changing the verdict is at or under one.
 */
unsigned: Array<string>,
/**
 * What the proof does not show.
 */
notes: Array<string>,
/**
 * Each thing that the user expects of the payment, beside what is signed.
 */
expected?: Array<Compared>,
/**
 * Whether all of those are met. The verdict does not depend on it.
 */
as_expected?: boolean,
/**
 * The SHA-256 of the file's bytes, unless it could not be read whole.
 */
sha256: string | null,
/**
 * The verifier's version.
 */
verifier: string, };

/**
 * One proof of the set. The payment's values are mere claims unless the verdict is `verified` or `intact`.
 */
export type Row = {
/**
 * Its name, numbered where several files share one.
 */
file: string, verdict: Verdict, format: string | null,
/**
 * What a proof of another format says.
 */
claim: string | null, decision: Decision | null, time: string | null, agent: string | null, payee: string | null,
/**
 * That of the endpoint, or of the provider.
 */
host: string | null, amount_usd: string | null, execution: ExecutionState | null, transfer: string | null, paid: Paid | null, signer_key: string | null, signer_name: string | null, payment_id: string | null, task: string | null, chain: string | null, asset: string | null, units_authorised: string | null, units_paid: string | null, payer: string | null, transaction: string | null, approver: string | null,
/**
 * When the payment was recorded as confirmed.
 */
paid_time: string | null,
/**
 * Whether its decision is in the totals: a sound capsule, no duplicate, and in the period of any statement.
 */
counted: boolean,
/**
 * The same for what was paid, which may fall in another period.
 */
paid_counted: boolean,
/**
 * The codes of the findings that involve it.
 */
findings: Array<string>,
/**
 * Why it is not sound.
 */
problem: string | null, sha256: string | null,
/**
 * Whether a root from a chain, and no key, is what confirms it.
 */
rests_on_root: boolean, };

/**
 * What the seller signed, beside the capsule's own terms.
 */
export type SellerEvidence = {
/**
 * `offer` or `receipt`.
 */
kind: string,
/**
 * Whether it says what the capsule says. Null where it cannot be compared.
 */
matches: boolean | null,
/**
 * The key that signed it, if that can be told.
 */
signer: string | null,
/**
 * Whether that key is the payee's own address, or one that the user trusts.
 */
is_confirmed: boolean,
/**
 * All that in a sentence.
 */
detail: string, };

/**
 * How much of the authorised amount was paid.
 */
export type Share = "part" | "full" | "excess";

/**
 * A key that a proof names.
 */
export type Signer = {
/**
 * What it signs.
 */
role: string,
/**
 * The key.
 */
key: string,
/**
 * Whose it is, if the user's trust says so.
 */
confirmed_as: string | null, };

/**
 * One statement or payee list of a set, and what the audit makes of it.
 */
export type StatementResult = {
/**
 * Its file.
 */
file: string,
/**
 * Whether a signer that you trust made it.
 */
verified: boolean,
/**
 * The ledger's name.
 */
ledger: string,
/**
 * The time that it covers.
 */
period: Period,
/**
 * The same, for people.
 */
period_name: string,
/**
 * Of a list for one counterparty: who that is.
 */
payee: string | null,
/**
 * How many capsules it lists.
 */
capsules: number,
/**
 * How many requests waited for a person.
 */
pending: number,
/**
 * What it says the period comes to.
 */
totals: Sums,
/**
 * The hash of the event that closes it.
 */
head: string | null,
/**
 * Whether its events show that nothing of the period is left out. A payee list never does.
 */
complete: boolean,
/**
 * All that in a sentence.
 */
sentence: string, };

/**
 * How a check ended.
 */
export type Status = "passed" | "failed" | "skipped";

/**
 * One thing that happened to a payment.
 */
export type Step = {
/**
 * A word or two.
 */
title: string,
/**
 * When, if that is recorded.
 */
time: string | null,
/**
 * What happened.
 */
detail: string,
/**
 * `false` for a claim that anyone could have written.
 */
signed: boolean,
/**
 * The transaction at a known chain's block explorer. It is built from checked parts, never copied.
 */
link: string | null, };

/**
 * What a proof says.
 */
export type Summary = {
/**
 * Who did what and when, and who signed.
 */
sentence: string,
/**
 * The same and more, to show as a table.
 */
facts: Array<Fact>,
/**
 * Of a capsule or audit bundle: the same for programs.
 */
payment?: Payment,
/**
 * Of a chain of mandates: who allowed whom to do what.
 */
steps?: Array<Fact>,
/**
 * And each limit, with the values that met or broke it.
 */
constraints?: Array<Check>, };

/**
 * What was decided in a period, and what was confirmed as paid in it.
 */
export type Sums = { allows: number, denials: number, allowed_usd: string, confirmed_usd: string, confirmed_test_usd: string, confirmed_priced_usd: string, };

/**
 * Exactly what may be paid.
 */
export type Terms = {
/**
 * The chain's name.
 */
chain: string,
/**
 * Its EIP-155 id, unless it is a chain of another kind.
 */
chain_id: number | null,
/**
 * The token's contract in lower case, or `native` for the chain's own coin.
 */
asset: string,
/**
 * The asset's name.
 */
symbol: string,
/**
 * How many of the units' digits are decimals.
 */
decimals: number,
/**
 * How much, in the asset's smallest unit.
 */
units: string,
/**
 * Who is paid.
 */
recipient: string | null,
/**
 * Which wallet pays, where the decision names one.
 */
payer: string | null,
/**
 * What that is in US dollars.
 */
amount_usd: string,
/**
 * How far that figure can be relied on.
 */
money: MoneyKind, };

/**
 * Sums over distinct, sound capsules.
 */
export type Total = {
/**
 * How many allow.
 */
allows: number,
/**
 * How many deny.
 */
denials: number,
/**
 * What verified capsules allow.
 */
allowed_usd: string,
/**
 * What verified capsules confirm as really paid, in USDC on a main network.
 */
confirmed_usd: string,
/**
 * What they confirm as paid on a test network, where money is worth nothing.
 */
confirmed_test_usd: string,
/**
 * What they confirm as paid in assets that only the issuer's policy prices.
 */
confirmed_priced_usd: string,
/**
 * What intact capsules allow. Nothing confirms who signed those.
 */
intact_usd: string, };

/**
 * Money that moved in a transaction.
 */
export type Transfer = {
/**
 * The wallet that paid. Capsules from before `rules: 2` do not say.
 */
paid_from: string | null,
/**
 * The recipient.
 */
paid_to: string,
/**
 * The amount in the token's smallest unit.
 */
units_paid: string,
/**
 * The ERC-20 contract; `None` for the chain's own coin.
 */
token_contract: string | null,
/**
 * The token's name.
 */
token_symbol: string | null,
/**
 * How many of the units' digits are decimals.
 */
token_decimals: number | null,
/**
 * The `Transfer` event's place among the transaction's own logs, from 0.
 */
transfer_log: number | null, };

/**
 * What the checks say about a proof. A genuine refusal is `Verified` too.
 *
 * The order is that of urgency: with several proofs, the least verdict decides the exit code.
 */
export type Verdict = "failed" | "unreadable" | "incomplete" | "intact" | "verified";

/**
 * How much a finding matters.
 */
export type Weight = "error" | "note";

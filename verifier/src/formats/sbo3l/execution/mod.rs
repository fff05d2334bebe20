//! What became of an allowed payment, and the rules that a sealed capsule's account of it must keep.

pub(crate) mod authorization;
pub(crate) mod seller;
mod transfer;

pub use authorization::Authorization;
use serde::{Deserialize, Serialize};
pub use transfer::{Paid, Share, Transfer};

use super::{
    bundle::{Bundle, CHAIN},
    structure::Capsule,
};
use crate::{
    Decision, Time,
    check::{Fault, Requirement},
    crypto::{Sha256, is_lower_hex},
    json::{Json, object},
    policy::{chain::Chain, request::PaymentRequest, terms::Terms},
};

const NOT_ALLOWED: Requirement =
    Requirement("execution.not_allowed", "Only a payment that has been allowed can be executed.");
const MOVES_BACK: Requirement = Requirement(
    "execution.moves_back",
    "A payment's state cannot move back. Nothing can follow confirmed, and only confirmed can follow failed.",
);
const WRONG_EVIDENCE: Requirement =
    Requirement("execution.wrong_evidence", "The evidence does not fit the execution's state.");
const OTHER_PAYMENT: Requirement =
    Requirement("execution.other_payment", "The transfer is not the payment that was authorised.");
const OTHER_OUTCOME: Requirement = Requirement(
    "execution.block_mismatch",
    "The capsule's execution block contradicts its last signed execution event.",
);

/// How far a payment has come. The order is that of progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ExecutionState {
    /// An executor has it, and has sent nothing.
    #[default]
    NotSubmitted,
    /// It was tried out, and no money moved.
    Simulated,
    /// It was sent, and its outcome is not known.
    Submitted,
    /// It ended without paying. Proof that the money moved after all can still follow.
    Failed,
    /// A node showed the issuer a successful transfer.
    Confirmed,
}

impl ExecutionState {
    /// Every state.
    pub const ALL: [Self; 5] =
        [Self::NotSubmitted, Self::Simulated, Self::Submitted, Self::Failed, Self::Confirmed];

    /// The name in capsules and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotSubmitted => "not_submitted",
            Self::Simulated => "simulated",
            Self::Submitted => "submitted",
            Self::Confirmed => "confirmed",
            Self::Failed => "failed",
        }
    }

    /// Whether it says how the payment ended.
    pub fn is_ending(self) -> bool {
        self >= Self::Failed
    }
}

/// One execution event's content.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Execution {
    /// How far the payment has come.
    #[serde(rename(deserialize = "execution_state"))]
    pub state: ExecutionState,
    /// `keeperhub`, `uniswap`, another name, or `none`.
    pub executor: String,
    /// The executor's own id for the job.
    #[serde(rename(deserialize = "execution_ref"))]
    pub reference: Option<String>,
    /// What the executor answered, as text.
    pub evidence: Option<String>,
    /// `0x` and 64 lower-case hex digits.
    pub tx_hash: Option<String>,
    /// Whether only the agent has named that transaction, which could then be anyone's.
    #[serde(default)]
    pub tx_hash_from_agent: bool,
    /// A transaction that was named beside that one. It may have paid too, and confirms nothing by itself.
    pub other_tx_hash: Option<String>,
    /// Whether it was the agent that named this other transaction.
    #[serde(default)]
    pub other_tx_hash_from_agent: bool,
    /// Whether all of this is the agent's report, and the operator has taken no part in paying it.
    #[serde(default)]
    pub agents_word_only: bool,
    /// The EIP-155 id of the transaction's chain.
    pub chain_id: Option<u64>,
    /// The block that holds the transaction.
    pub block_number: Option<u64>,
    /// The seller's signed x402 offer as JSON, or only its hash.
    pub seller_offer: Option<String>,
    /// The same of the seller's receipt.
    pub seller_receipt: Option<String>,
    /// Of a confirmed payment: what was paid.
    #[serde(skip_deserializing)]
    pub transfer: Option<Transfer>,
    /// What the payer signed. Anyone could submit a live one, so only a payment that has ended may show it.
    #[serde(skip_deserializing)]
    pub authorization: Option<Authorization>,
}

impl Execution {
    /// The `executor` of a payment that went through none.
    pub const NO_EXECUTOR: &str = "none";

    /// What the set audit and the ledger know a confirmed transfer by.
    pub fn transfer_id(&self) -> Option<String> {
        let place =
            self.transfer.as_ref()?.transfer_log.map_or_else(|| "value".into(), |log| format!("log {log}"));
        Some(format!("{} {place} on chain {}", self.tx_hash.as_ref()?, self.chain_id?))
    }

    /// Flat, because the event schema takes only scalars in `metadata`.
    pub(crate) fn to_metadata(&self) -> Json<'static> {
        let transfer = self.transfer.as_ref();
        let mut metadata = object! {
            "execution_state": self.state.name(),
            "executor": self.executor.clone(),
            "execution_ref": self.reference.clone(),
            "evidence": self.evidence.clone(),
            "tx_hash": self.tx_hash.clone(),
            "tx_hash_from_agent": self.tx_hash_from_agent.then_some(true),
            "other_tx_hash": self.other_tx_hash.clone(),
            "other_tx_hash_from_agent": self.other_tx_hash_from_agent.then_some(true),
            "agents_word_only": self.agents_word_only.then_some(true),
            "chain_id": self.chain_id,
            "block_number": self.block_number,
            "paid_from": transfer.and_then(|it| it.paid_from).map(|address| address.to_string()),
            "paid_to": transfer.map(|it| it.paid_to.to_string()),
            "units_paid": transfer.map(|it| it.units_paid.to_string()),
            "token_contract": transfer.and_then(|it| it.token_contract).map(|address| address.to_string()),
            "token_symbol": transfer.and_then(|it| it.token_symbol.clone()),
            "token_decimals": transfer.and_then(|it| it.token_decimals.map(u64::from)),
            "transfer_log": transfer.and_then(|it| it.transfer_log),
        };
        metadata.set(seller::OFFER, self.seller_offer.clone());
        metadata.set(seller::RECEIPT, self.seller_receipt.clone());
        if let Some(authorization) = &self.authorization {
            metadata.extend(authorization.to_metadata().members().to_vec());
        }
        metadata.without_nulls()
    }

    pub(super) fn from_metadata(metadata: &Json<'_>) -> Result<Self, Fault> {
        let malformed = |error| Fault::malformed(WRONG_EVIDENCE.0, error);
        let transfer =
            metadata.get("units_paid").map(|_| metadata.typed("")).transpose().map_err(malformed)?;
        let authorization = metadata
            .get(authorization::SIGNATURE)
            .map(|_| metadata.typed(""))
            .transpose()
            .map_err(malformed)?;
        Ok(Self { transfer, authorization, ..metadata.typed("").map_err(malformed)? })
    }

    /// The capsule schema's `mode` and `status`. It has no word for a failure.
    pub(crate) fn mode_and_status(&self) -> (&'static str, &'static str) {
        match self.state {
            ExecutionState::NotSubmitted => ("mock", "not_called"),
            ExecutionState::Simulated => ("mock", "submitted"),
            ExecutionState::Failed if self.tx_hash.is_none() => ("live", "denied"),
            ExecutionState::Submitted | ExecutionState::Failed => ("live", "submitted"),
            ExecutionState::Confirmed => ("live", "succeeded"),
        }
    }

    pub(crate) fn require_possible(
        &self,
        previous: Option<&Self>,
        request: &PaymentRequest,
        terms: Option<&Terms>,
        receipt_hash: impl FnOnce() -> Sha256,
    ) -> Result<(), Fault> {
        let state = self.state.name();
        if let Some(authorization) = &self.authorization {
            let path = "/authorization_signature";
            let expected = format!("none while {state}");
            WRONG_EVIDENCE.require(self.state.is_ending(), path, &expected, "a signature")?;
            authorization.require_by_payer(terms, receipt_hash())?;
        }
        if let Some(previous) = previous.filter(|previous| {
            previous.state > self.state || (previous.state == self.state && self.state.is_ending())
        }) {
            return Err(MOVES_BACK.broken(
                "/execution_state",
                &format!("a state after {}", previous.state.name()),
                state,
            ));
        }
        if let Some(hash) = &self.tx_hash {
            let expected = format!("no transaction while {state}");
            WRONG_EVIDENCE.require(self.state >= ExecutionState::Submitted, "/tx_hash", &expected, hash)?;
            let is_hash = hash.strip_prefix("0x").is_some_and(|digits| is_lower_hex(digits, 64));
            WRONG_EVIDENCE.require(is_hash, "/tx_hash", "0x and 64 lower-case hex digits", hash)?;
        }
        let chain = terms
            .map(|terms| Chain::of(&terms.chain))
            .or_else(|| Chain::named(&request.chain.replace('_', "-")));
        if let (Some(chain), Some(id)) = (chain, self.chain_id) {
            let expected = chain.id().map_or("none, on a chain of this kind".into(), |id| id.to_string());
            OTHER_PAYMENT.same("/chain_id", &expected, &id.to_string())?;
        }
        match (self.state, &self.transfer) {
            (ExecutionState::Confirmed, Some(transfer))
                if self.transfer_id().is_some() && self.block_number.is_some() =>
            {
                transfer.require_authorised(request, terms)
            }
            (ExecutionState::Confirmed, _) => Err(WRONG_EVIDENCE.broken(
                "/execution_state",
                "a transaction, chain, block and transfer",
                "less",
            )),
            (_, Some(transfer)) => Err(WRONG_EVIDENCE.broken(
                "/units_paid",
                "none until confirmed",
                &transfer.units_paid.to_string(),
            )),
            (_, None) => Ok(()),
        }
    }
}

/// The execution events of a sealed capsule, oldest first, if they keep the rules.
pub(crate) fn history(capsule: &Capsule<'_>, bundle: &Bundle<'_>) -> Result<Vec<(Time, Execution)>, Fault> {
    let mut history: Vec<(Time, Execution)> = Vec::new();
    let terms = capsule.terms();
    let decision = bundle.decision_index().filter(|_| bundle.receipt.decision == Decision::Allow);
    for (index, event) in bundle.chain.iter().map(|signed| &signed.event).enumerate() {
        if !bundle.is_execution(event) {
            continue;
        }
        let read = || {
            let execution = Execution::from_metadata(event.metadata)?;
            let is_allowed = decision.is_some_and(|decision| decision < index);
            NOT_ALLOWED.require(is_allowed, "/execution_state", "no execution", execution.state.name())?;
            execution.require_possible(
                history.last().map(|(_, previous)| previous),
                &capsule.request,
                terms.as_ref(),
                || bundle.receipt.hash(),
            )?;
            Ok(execution)
        };
        let located = |fault: Fault| fault.under(&format!("{}{CHAIN}/{index}/event/metadata", bundle.path));
        history.push((event.ts, read().map_err(located)?));
    }
    if let Some((mode, status)) = history.last().map(|(_, last)| last.mode_and_status()) {
        OTHER_OUTCOME.same("/execution/status", status, &capsule.outer.execution.status)?;
        OTHER_OUTCOME.same("/execution/mode", mode, &capsule.outer.execution.mode)?;
    }
    Ok(history)
}

/// The capsule's `execution` member. The schema knows few executors and outcomes, so the whole account goes in `executor_evidence`.
pub(crate) fn block(execution: Option<&Execution>) -> Json<'static> {
    let Some(execution) = execution else {
        return object! { "executor": Execution::NO_EXECUTOR, "mode": "mock", "status": "not_called" };
    };
    let (mode, status) = execution.mode_and_status();
    let executor = ["keeperhub", "uniswap"].into_iter().find(|known| *known == execution.executor);
    let live_evidence = object! {
        "transport": execution.executor.clone(),
        "response_ref": execution.tx_hash.clone(),
        "block_ref": execution.chain_id.zip(execution.block_number).map(|(chain, block)| format!("eip155:{chain}:{block}")),
    };
    let block = object! {
        "executor": executor.unwrap_or(Execution::NO_EXECUTOR),
        "mode": mode,
        "status": status,
        "execution_ref": execution.reference.clone().or_else(|| execution.tx_hash.clone()),
        "live_evidence": (mode == "live").then(|| live_evidence.without_nulls()),
        "executor_evidence": execution.to_metadata(),
    };
    block.without_nulls()
}

//! Who has done what about paying a payment, as its execution events tell it.

use std::collections::BTreeMap;

use crate::{Execution, ExecutionState, Time};

/// How far the operator has taken a payment into their own hands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperatorsPart {
    /// Nothing is on record but simulations, the agent's reports and an ending.
    None,
    /// An executor has it.
    HandedOn,
    /// It was sent in a transaction that the operator named.
    SentWithHash,
    /// It was sent, or sent again, and no transaction was named for that.
    SentWithoutHash,
}

/// Whose word it is that a transaction belongs to a payment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedBy {
    /// The agent's alone. It could name anyone's.
    Agent,
    /// The operator's, and perhaps the agent's too.
    Operator,
}

impl OperatorsPart {
    /// Whether money may have moved in a transaction that is not on record.
    pub fn has_unnamed_transfer(self) -> bool {
        matches!(self, Self::HandedOn | Self::SentWithoutHash)
    }

    pub(super) fn of(history: &[(Time, Execution)]) -> Self {
        let mut part = Self::None;
        let mut earlier_hash = None;
        for (_, execution) in history {
            let own_hash = execution.tx_hash.as_ref().filter(|_| !execution.tx_hash_from_agent);
            let is_noted_beside = execution.other_tx_hash.is_some();
            part = match execution.state {
                _ if execution.agents_word_only || execution.other_tx_hash_from_agent => part,
                _ if is_noted_beside && part == Self::None => Self::SentWithHash,
                _ if is_noted_beside => part,
                ExecutionState::NotSubmitted => Self::HandedOn,
                ExecutionState::Submitted if own_hash.is_some() && own_hash != earlier_hash => {
                    Self::SentWithHash
                }
                ExecutionState::Submitted => Self::SentWithoutHash,
                ExecutionState::Simulated | ExecutionState::Failed | ExecutionState::Confirmed => part,
            };
            earlier_hash = own_hash.or(earlier_hash);
        }
        part
    }
}

pub(super) fn transactions_in(history: &[(Time, Execution)]) -> BTreeMap<String, NamedBy> {
    let mut transactions = BTreeMap::new();
    for (_, execution) in history {
        let named = [
            (&execution.tx_hash, execution.tx_hash_from_agent),
            (&execution.other_tx_hash, execution.other_tx_hash_from_agent),
        ];
        for (hash, is_from_agent) in named {
            let Some(hash) = hash else { continue };
            let named_by = transactions.entry(hash.clone()).or_insert(NamedBy::Agent);
            if !is_from_agent {
                *named_by = NamedBy::Operator;
            }
        }
    }
    transactions
}

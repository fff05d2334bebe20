//! Which payment a transfer belongs to. One transfer confirms one payment.

use alloy_primitives::B256;
use anyhow::{Result, bail, ensure};
use capsule_verifier::{Execution, text::count};

use crate::{
    ledger::{Books, Stored},
    node::transaction::Found,
};

/// Takes the first transfer that neither confirms another payment nor was authorised for one.
pub fn take_first(
    execution: &mut Execution,
    found: Vec<Found>,
    books: &Books<'_>,
    stored: &Stored,
) -> Result<()> {
    let mut claimant = String::new();
    for Found { transfer, nonce } in found {
        execution.transfer = Some(transfer);
        let id = execution.transfer_id();
        match books.payment_claiming(id.as_deref(), nonce)? {
            Some(other) if other.number != stored.number => claimant = other.id,
            _ if stored.transfer.is_none() || stored.transfer == id => return Ok(()),
            _ => {}
        }
    }
    ensure!(stored.transfer.is_none(), "{} is already confirmed by another transfer", stored.id);
    bail!("this transfer belongs to {claimant}, and one transfer confirms one payment")
}

/// Those of a transaction's transfers that belong to no payment.
pub fn unclaimed(moved: Vec<Found>, hash: B256, chain: u64, books: &Books<'_>) -> Result<Vec<Found>> {
    let mut unclaimed = vec![];
    for found in moved {
        let paid = Execution {
            tx_hash: Some(hash.to_string()),
            chain_id: Some(chain),
            transfer: Some(found.transfer.clone()),
            ..Execution::default()
        };
        if books.payment_claiming(paid.transfer_id().as_deref(), found.nonce)?.is_none() {
            unclaimed.push(found);
        }
    }
    Ok(unclaimed)
}

/// What a reader should know if the confirming transaction pays the recipient more than this payment's transfer.
pub fn remark_on_others(
    execution: &Execution,
    mut moved: Vec<Found>,
    books: &Books<'_>,
) -> Result<Option<String>> {
    let (Some(hash), Some(chain), Some(own)) = (&execution.tx_hash, execution.chain_id, &execution.transfer)
    else {
        return Ok(None);
    };
    moved.retain(|found| found.transfer.transfer_log != own.transfer_log);
    let others = unclaimed(moved, hash.parse()?, chain, books)?.len();
    Ok((others > 0).then(|| {
        format!(
            "This transaction holds {} from the same wallet to the same recipient, which no payment had claimed so far.",
            count(others, "more transfer")
        )
    }))
}

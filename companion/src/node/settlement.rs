//! What a node says of a payment's transaction.

use std::cmp::Reverse;

use alloy_primitives::B256;
use anyhow::{Context, Error, Result, bail, ensure};
use capsule_verifier::{Address, Terms, Time};

use super::{
    Node,
    blocks::last_settled_block,
    transaction::{Found, Mined, Seen, fetch},
};

/// A block may seem this many seconds older than the decision, for the clocks' sake.
pub(super) const CLOCK_SKEW: i32 = 15 * 60;
const NO_PAYER: &str = "nothing says which wallet is yours, so anyone's transfer could pass for this payment. List it \
                        under the policy's payers, or give --from ADDRESS";

/// The payment that a transaction should be.
pub struct Expected<'a> {
    pub hash: B256,
    pub chain: u64,
    pub terms: &'a Terms,
    pub payers: &'a [Address],
    /// Those, and the issuer's other wallets.
    pub all_wallets: &'a [Address],
    pub allowed_at: Time,
    /// Whether the issuer has recorded this transaction for this payment before.
    pub is_on_record: bool,
    pub takes_other_amount: bool,
    /// Only a transfer that was authorised with this nonce will do.
    pub nonce: Option<B256>,
    /// `None` waits for the node's finalized block.
    pub confirmations: Option<u64>,
}

pub enum Settlement {
    /// Why not yet.
    Unsettled(String),
    /// Why it does not settle this payment, however long one waits.
    Misfit(Error),
    Reverted {
        block: u64,
    },
    Paid {
        block: u64,
        /// The transfers that could be this payment, the likeliest first.
        fitting: Vec<Found>,
        /// All that the transaction moves from the issuer's wallets to the recipient.
        moved: Vec<Found>,
    },
    /// Its authorisation was cancelled in this block.
    Cancelled {
        block: u64,
    },
    /// Its authorisation was unused when this block, which is past its end, was final.
    Lapsed {
        block: u64,
    },
}

impl Settlement {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Reverted { .. } | Self::Cancelled { .. } | Self::Lapsed { .. })
    }
}

/// What a transaction moved to the recipient, from any wallet and in any asset.
pub struct Moved {
    pub to_recipient: Vec<Found>,
    pub is_after_decision: bool,
    /// Coin that an inner call sends leaves no log.
    pub may_have_paid_unseen: bool,
}

impl Expected<'_> {
    fn is_after_decision(&self, mined: &Mined) -> bool {
        mined.time >= self.allowed_at.plus_seconds(-CLOCK_SKEW)
    }

    fn is_to_recipient(&self, found: &Found) -> bool {
        Some(found.transfer.paid_to) == self.terms.recipient
    }
}

pub(super) fn require_chain(node: &Node, chain: u64, terms: &Terms) -> Result<()> {
    let actual = node.chain_id()?;
    let name = &terms.chain;
    ensure!(actual == chain, "the node is on chain {actual}, but the request is for {name} (chain {chain})");
    Ok(())
}

pub fn look_up(node: &Node, expected: &Expected<'_>) -> Result<Settlement> {
    let Expected { hash, chain, terms, .. } = *expected;
    require_chain(node, chain, terms)?;
    // Before the receipt, so that a reorganisation in between cannot make a lost block look settled.
    let settled = last_settled_block(node, expected.confirmations)?;
    let mined = match fetch(node, hash)? {
        Seen::Unknown => {
            ensure!(expected.is_on_record, "the node does not know the transaction {hash}");
            return Ok(Settlement::Unsettled("the node does not know the transaction".into()));
        }
        Seen::Waiting => {
            ensure!(!expected.payers.is_empty(), NO_PAYER);
            return Ok(Settlement::Unsettled("the transaction is in no block so far".into()));
        }
        Seen::Mined(mined) => mined,
    };
    let block = mined.block;
    ensure!(matches!(mined.status, Some(0 | 1)), "the node does not say whether the transaction succeeded");
    let settlement = match outcome(mined, expected) {
        Ok(settlement) => settlement,
        Err(why) => return Ok(Settlement::Misfit(why)),
    };
    // A revert can be reorganised away too.
    Ok(match expected.confirmations {
        _ if Some(block) <= settled => settlement,
        Some(depth) => Settlement::Unsettled(format!("the transaction has fewer than {depth} confirmations")),
        None => Settlement::Unsettled(format!("the transaction's block, {block}, is not finalized yet")),
    })
}

fn outcome(mined: Mined, expected: &Expected<'_>) -> Result<Settlement> {
    // A nonce that is the receipt's hash shows the order better than any clock.
    let is_later = expected.nonce.is_some() || expected.is_after_decision(&mined);
    ensure!(is_later, "the transaction is from {}, before this payment was allowed", mined.time.readable());
    let Mined { block, status, transfers: mut moved, .. } = mined;
    if status == Some(0) {
        ensure!(
            expected.is_on_record,
            "the transaction reverted, but it is not on record for this payment. If it is this payment's, record it \
             with --tx alone first"
        );
        return Ok(Settlement::Reverted { block });
    }
    let fitting = fitting(moved.clone(), expected)?;
    moved.retain(|found| expected.is_to_recipient(found) && found.may_be_from(expected.all_wallets));
    Ok(Settlement::Paid { block, fitting, moved })
}

pub fn moved_by(node: &Node, expected: &Expected<'_>) -> Result<Seen<Moved>> {
    require_chain(node, expected.chain, expected.terms)?;
    let mined = match fetch(node, expected.hash)? {
        Seen::Unknown => return Ok(Seen::Unknown),
        Seen::Waiting => return Ok(Seen::Waiting),
        Seen::Mined(mined) => mined,
    };
    let is_after_decision = expected.is_after_decision(&mined);
    let mut to_recipient = mined.transfers;
    to_recipient.retain(|found| expected.is_to_recipient(found));
    let is_in_coin = expected.terms.asset.parse::<Address>().is_err();
    let shows_coin = to_recipient.iter().any(|found| found.transfer.token_contract.is_none());
    let may_have_paid_unseen = is_in_coin && mined.status == Some(1) && !shows_coin;
    Ok(Seen::Mined(Moved { to_recipient, is_after_decision, may_have_paid_unseen }))
}

/// Narrows the transfers down by one term after another, and names the term that none keeps.
fn fitting(mut found: Vec<Found>, expected: &Expected<'_>) -> Result<Vec<Found>> {
    let Expected { terms, payers, .. } = expected;
    ensure!(!payers.is_empty(), NO_PAYER);
    let recipient =
        terms.recipient.context("the request names no recipient's address, so no transfer can confirm it")?;
    found.retain(|it| expected.nonce.is_none() || it.nonce == expected.nonce);
    ensure!(
        expected.nonce.is_none() || !found.is_empty(),
        "its authorisation was used in {}, but the token's logs do not show for which transfer. Do not pay again",
        expected.hash
    );
    found.retain(|it| it.transfer.paid_to == recipient);
    let Some(Found { transfer: first, .. }) = found.first() else {
        bail!("the transaction pays nothing to the authorised recipient {recipient}")
    };

    let other_asset = first
        .token_contract
        .map_or("the chain's own coin".into(), |contract| format!("the token {contract}"));
    found.retain(|it| it.is_in_asset_of(terms));
    let Some(Found { transfer: first, .. }) = found.first() else {
        bail!(
            "the transaction pays in {other_asset}, and the terms are for {} ({})",
            terms.symbol,
            terms.asset
        )
    };

    let other_wallet = first.paid_from.map_or_default(|wallet| wallet.to_string());
    found.retain(|it| it.may_be_from(payers));
    found.sort_by_key(|it| (it.transfer.units_paid != terms.units, Reverse(it.transfer.units_paid)));
    let Some(Found { transfer: first, .. }) = found.first() else {
        bail!("the transfer comes from {other_wallet}, which is not your wallet for this payment")
    };

    let other_amount = first.units_paid;
    found.retain(|it| it.transfer.units_paid == terms.units || expected.takes_other_amount);
    ensure!(
        !found.is_empty(),
        "the transfer is of {other_amount} units, and the terms are for {}. If it is this payment's, name it with --tx and add --state confirmed",
        terms.units
    );
    for Found { transfer, .. } in &mut found {
        transfer.token_symbol = Some(terms.symbol.clone());
        transfer.token_decimals = Some(terms.decimals);
    }
    Ok(found)
}

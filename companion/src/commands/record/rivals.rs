//! Whether another transaction that was named for a payment may have paid it.

use std::collections::BTreeSet;

use alloy_primitives::B256;
use anyhow::{Result, bail};

use super::{
    asking::{Answer, Deal, Question},
    claims::Claims,
};
use crate::{
    node::{
        settlement::{self, Settlement},
        transaction::{Found, Seen},
    },
    terminal,
};

/// What a transaction has to do with a payment, as far as the node shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bearing {
    /// It pays the recipient nothing, or only what belongs to other payments.
    PaysNothing,
    /// The node has not seen it.
    Unknown,
    /// It waits for a block, or pays the terms' asset from the payment's wallet.
    MayConfirm,
    /// It may have paid the recipient, in a way that confirms nothing.
    OutsideTerms,
}

struct Rival {
    hash: B256,
    bearing: Bearing,
}

impl Rival {
    fn doubt(&self) -> String {
        let hash = self.hash;
        match self.bearing {
            Bearing::OutsideTerms => format!(
                "may have been paid by {hash}, which cannot confirm it: that transfer is outside its terms, or \
                 confirms another payment"
            ),
            _ => format!("may have been paid by {hash}. If so, give --tx {hash} --state confirmed"),
        }
    }
}

impl Question<'_> {
    /// A payment does not fail while any transaction that was ever named for it may have paid.
    pub(super) fn reckon_with_rivals(&self, answer: Answer, deal: &Deal) -> Result<Option<Answer>> {
        let rivals = self.rivals_of(&answer, deal)?;
        Ok(match (&answer.settlement, rivals.first().map(Rival::doubt)) {
            (Settlement::Unsettled(_), doubt) if self.is_given_up() => {
                let remedy = doubt
                    .map_or("To record that on your own word, leave --rpc out".into(), |doubt| {
                        format!("It {doubt}")
                    });
                bail!("the node does not show that it failed. {remedy}")
            }
            (Settlement::Unsettled(_), Some(doubt)) => {
                terminal::complain("note", &format!("{} {doubt}", self.allowed.stored.id));
                Some(answer)
            }
            (settlement, Some(doubt)) if settlement.is_failure() && !self.is_given_up() => {
                self.still_waits(&format!("{doubt}. To close it as failed all the same, give --state failed"))
            }
            (Settlement::Reverted { .. }, _) if self.is_sent_without_hash() => self.still_waits(
                "has a transaction that reverted, and may have been sent again. Ask again with --tx HASH or --state failed",
            ),
            _ => Some(Answer { rivals: rivals.iter().map(|rival| rival.hash).collect(), ..answer }),
        })
    }

    fn rivals_of(&self, answer: &Answer, deal: &Deal) -> Result<Vec<Rival>> {
        let booked = &self.allowed.booked;
        // A transfer that confirms it has most likely replaced one that the node never saw.
        let minds_unknown =
            !booked.has_ended() && (answer.settlement.is_failure() || answer.is_of_authorization);
        let recorded = booked.transactions.keys().filter_map(|hash| hash.parse().ok());
        let named: BTreeSet<B256> = recorded.chain(self.args.tx).collect();
        let mut rivals = vec![];
        for hash in named.into_iter().filter(|hash| Some(*hash) != answer.transaction) {
            let bearing = self.bearing(hash, deal)?;
            let may_have_paid = match bearing {
                Bearing::PaysNothing => false,
                Bearing::Unknown => minds_unknown && self.is_awaited(hash),
                Bearing::MayConfirm | Bearing::OutsideTerms => true,
            };
            rivals.extend(may_have_paid.then_some(Rival { hash, bearing }));
        }
        Ok(rivals)
    }

    /// A private relay hides a transaction until it is mined, so only the operator can give its own up.
    pub(super) fn is_awaited(&self, unknown: B256) -> bool {
        self.is_operators(unknown) && !self.is_given_up()
    }

    fn is_operators(&self, hash: B256) -> bool {
        self.args.tx == Some(hash) || self.allowed.booked.has_operator_named(&hash.to_string())
    }

    pub(super) fn bearing(&self, hash: B256, deal: &Deal) -> Result<Bearing> {
        let expected = self.expected(hash, deal);
        let moved = match settlement::moved_by(self.node, &expected)? {
            Seen::Unknown => return Ok(Bearing::Unknown),
            Seen::Waiting => return Ok(Bearing::MayConfirm),
            Seen::Mined(moved) => moved,
        };
        // The operator may have paid from any wallet and at any time, while the agent could name anyone's transfer.
        let is_operators = self.is_operators(hash);
        if !is_operators && !moved.is_after_decision {
            return Ok(Bearing::PaysNothing);
        }
        let mut transfers = moved.to_recipient;
        transfers.retain(|found| is_operators || found.may_be_from(&deal.all_wallets));
        // The operator may have paid this and another payment with one transfer.
        let may_be_shared =
            is_operators && transfers.iter().any(|it| it.transfer.units_paid > deal.terms.units);
        let unclaimed = Claims::on(transfers, hash, deal.chain, self.books, &self.allowed.stored)?.free;
        let keeps_terms =
            |found: &Found| found.is_in_asset_of(&deal.terms) && found.may_be_from(&deal.payers);
        Ok(if moved.is_after_decision && unclaimed.iter().any(keeps_terms) {
            Bearing::MayConfirm
        } else if !unclaimed.is_empty() || may_be_shared || moved.may_have_paid_unseen {
            Bearing::OutsideTerms
        } else {
            Bearing::PaysNothing
        })
    }
}

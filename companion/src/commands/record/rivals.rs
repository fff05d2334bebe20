//! Whether another transaction that was named for a payment may have paid it.

use std::collections::BTreeSet;

use alloy_primitives::B256;
use anyhow::{Result, bail};
use capsule_verifier::ExecutionState;

use super::{
    asking::{Answer, Deal, Question},
    claims,
};
use crate::{
    node::settlement::{self, Expected, Seen, Settlement},
    terminal,
};

impl Question<'_> {
    /// A payment does not fail while any transaction that was ever named for it may have paid.
    pub(super) fn reckon_with_rivals(&self, answer: Answer, deal: &Deal) -> Result<Option<Answer>> {
        let rivals = self.rivals_of(&answer, deal)?;
        let doubt = rivals
            .first()
            .map(|hash| format!("may have been paid by {hash}. If so, give --tx {hash} --state confirmed"));
        Ok(match (&answer.settlement, doubt) {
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
                self.still_waits(&format!("{doubt}. If not, give --state failed"))
            }
            (Settlement::Reverted { .. }, _) if self.is_sent_without_hash() => self.still_waits(
                "has a transaction that reverted, and may have been sent again. Ask again with --tx HASH or --state failed",
            ),
            _ => Some(Answer { rivals, ..answer }),
        })
    }

    fn rivals_of(&self, answer: &Answer, deal: &Deal) -> Result<Vec<B256>> {
        let booked = &self.allowed.booked;
        let is_about_to_fail = answer.settlement.is_failure() && !booked.has_ended();
        let recorded = booked.transactions.keys().filter_map(|hash| hash.parse().ok());
        let named: BTreeSet<B256> = recorded.chain(self.args.tx).collect();
        let mut rivals = vec![];
        for hash in named.into_iter().filter(|hash| Some(*hash) != answer.transaction) {
            let expected = self.widened(self.expected(hash, deal), deal);
            if self.may_have_paid(&expected, is_about_to_fail)? {
                rivals.push(hash);
            }
        }
        Ok(rivals)
    }

    /// Whether the transaction is still to be mined, or pays the recipient by a transfer that is no other payment's.
    pub(super) fn may_have_paid(&self, expected: &Expected<'_>, is_about_to_fail: bool) -> Result<bool> {
        Ok(match settlement::moved_by(self.node, expected)? {
            // A private relay hides a transaction until it is mined, so only the operator can give its own up.
            Seen::Unknown => is_about_to_fail && !self.is_given_up() && !self.is_agents_word(expected.hash),
            Seen::Waiting => true,
            Seen::Mined(moved) => {
                // The operator may have paid this and another payment with one transfer.
                let is_operators = !self.is_agents_word(expected.hash) && !self.is_given_up();
                let is_larger = moved.seen.iter().any(|it| it.transfer.units_paid > expected.terms.units);
                moved.may_have_paid_unseen
                    || (is_operators && is_larger)
                    || !claims::unclaimed(moved.seen, expected.hash, expected.chain, self.books)?.is_empty()
            }
        })
    }

    /// The operator may have paid from any wallet, while the agent could name anyone's transfer.
    pub(super) fn widened<'t>(&self, expected: Expected<'t>, deal: &'t Deal) -> Expected<'t> {
        let payers = if self.is_agents_word(expected.hash) { &deal.all_wallets[..] } else { &[] };
        Expected { payers, ..expected }
    }

    pub(super) fn is_agents_word(&self, hash: B256) -> bool {
        self.args.tx != Some(hash) && self.allowed.booked.transactions.get(&hash.to_string()) != Some(&false)
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.args.state == Some(ExecutionState::Failed)
    }
}

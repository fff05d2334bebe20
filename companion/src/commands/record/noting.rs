//! A transaction that the operator names may have paid even if it confirms nothing, so it is not forgotten.

use alloy_primitives::B256;
use anyhow::Result;
use capsule_verifier::{ExecutionState, internals::NamedBy};

use super::{Recorder, asking::Question, rivals::Bearing, stated};
use crate::{ledger::Ledger, node::Node, terminal};

impl Recorder<'_> {
    /// Notes `hash` if the node's answer left it off the record, unless the node shows that it paid nothing.
    pub(super) fn keep_in_mind(&self, hash: B256, ledger: &mut Ledger, id: &str, node: &Node) -> Result<()> {
        let snapshot = ledger.read()?;
        let allowed = snapshot.allowed(id)?;
        let question =
            Question { args: self.args, home: self.home, node, books: &snapshot, allowed: &allowed };
        if !question.is_harmful_to_forget(hash)? || question.shows_nothing_paid_by(hash) {
            return Ok(());
        }
        drop(snapshot);

        let books = ledger.write()?;
        let now = books.allowed(id)?;
        if now.booked.has_ended() {
            let warning = format!(
                "{id} has ended, and {hash} may have paid it. Do not pay again, and stop the agent from doing so. \
                 Only a confirmation can follow a failure: if it is not final yet, give --tx {hash} again later"
            );
            terminal::complain("not recorded", &warning);
            return Ok(());
        }
        self.append(books, &now, &stated::execution_beside(self.args, &now.booked)?)?;
        terminal::complain(
            "note",
            &format!("{hash} may have paid {id}, so it is noted there. Do not pay again"),
        );
        Ok(())
    }
}

impl Question<'_> {
    /// Whether the payment could otherwise be paid again, or called failed, without another word from the operator.
    fn is_harmful_to_forget(&self, hash: B256) -> Result<bool> {
        let booked = &self.allowed.booked;
        Ok(match booked.execution.as_ref().map(|latest| latest.state) {
            Some(ExecutionState::Confirmed) => false,
            Some(ExecutionState::Failed) => !self.is_given_up(),
            _ if booked.transactions.get(&hash.to_string()) == Some(&NamedBy::Operator) => false,
            _ => {
                let can_lapse = booked.terms.as_ref().is_some_and(|terms| terms.payer.is_some());
                let can_revert = !booked.transactions.is_empty();
                can_lapse || can_revert || self.books.gated(&self.allowed.stored)?.is_some()
            }
        })
    }

    /// A node that cannot be asked shows nothing.
    fn shows_nothing_paid_by(&self, hash: B256) -> bool {
        let bearing = self.chain().and_then(|chain| self.bearing(hash, &self.deal(chain)?));
        matches!(bearing, Ok(Bearing::PaysNothing))
    }
}

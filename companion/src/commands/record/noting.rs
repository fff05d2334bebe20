//! A transaction that the operator names may have paid even if it confirms nothing, so it is not forgotten.

use alloy_primitives::B256;
use anyhow::Result;
use capsule_verifier::ExecutionState;

use super::{Recorder, asking::Question, rivals::Bearing, stated};
use crate::{ledger::Ledger, node::Node, terminal};

impl Recorder<'_> {
    /// Notes `hash` if the node's answer left it off the record, unless the node shows that it paid nothing.
    pub(super) fn keep_in_mind(&self, hash: B256, ledger: &mut Ledger, id: &str, node: &Node) -> Result<()> {
        let snapshot = ledger.read()?;
        let allowed = snapshot.allowed(id)?;
        let question =
            Question { args: self.args, home: self.home, node, books: &snapshot, allowed: &allowed };
        if !question.has_left_off(hash) {
            return Ok(());
        }
        match question.bearing_if_shown(hash) {
            Bearing::PaysNothing => return Ok(()),
            Bearing::Unknown if !question.can_move_on_alone()? => {
                let remedy = format!("{hash} is not on record. If you sent it, give it with --tx alone");
                terminal::complain("nothing has changed", &remedy);
                return Ok(());
            }
            _ => drop(snapshot),
        }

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
    fn has_left_off(&self, hash: B256) -> bool {
        let booked = &self.allowed.booked;
        match booked.execution.as_ref().map(|latest| latest.state) {
            Some(ExecutionState::Confirmed) => false,
            Some(ExecutionState::Failed) => !self.is_given_up(),
            _ => !booked.has_operator_named(&hash.to_string()),
        }
    }

    /// Whether the payment could be paid, or called failed, without another word from the operator.
    fn can_move_on_alone(&self) -> Result<bool> {
        let booked = &self.allowed.booked;
        let can_lapse = booked.terms.as_ref().is_some_and(|terms| terms.payer.is_some());
        let can_revert = !booked.transactions.is_empty();
        Ok(can_lapse || can_revert || self.books.gated(&self.allowed.stored)?.is_some())
    }

    /// A node that cannot be asked knows nothing of it.
    fn bearing_if_shown(&self, hash: B256) -> Bearing {
        self.chain().and_then(|chain| self.bearing(hash, &self.deal(chain)?)).unwrap_or(Bearing::Unknown)
    }
}

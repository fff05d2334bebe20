//! From a node's answer to the event that records it.

use anyhow::Result;
use capsule_verifier::{Execution, ExecutionState};

use super::{asking::Answer, claims, stated};
use crate::{
    args::Record,
    exit::Exit,
    ledger::{Allowed, Books},
    node::settlement::Settlement,
    terminal,
};

pub struct Settling<'a> {
    pub args: &'a Record,
    pub books: &'a Books<'a>,
    pub allowed: &'a Allowed,
}

impl Settling<'_> {
    pub fn settle(&self, answer: Answer) -> Result<(Execution, Exit)> {
        let mut execution = self.with_transaction(&answer)?;
        let is_by_agent = match answer.is_of_authorization {
            true => answer.authorization.is_some(),
            false => execution.tx_hash_from_agent,
        };
        let exit = self.take_outcome(&mut execution, answer.settlement)?;
        let operator_may_pay_too = stated::has_unnamed_transfer(self.args, &self.allowed.booked);
        if execution.state == ExecutionState::Confirmed && is_by_agent && operator_may_pay_too {
            self.remark(
                &mut execution,
                "The operator also recorded it as sent, so it may have been paid twice.",
            );
        }
        for hash in answer.rivals {
            self.remark(&mut execution, &format!("The transaction {hash} may have paid this too."));
        }
        let has_ended = execution.state.is_ending();
        execution.tx_hash_from_agent &= !has_ended;
        execution.agents_word_only &= !has_ended;
        execution.authorization = answer.authorization.filter(|_| has_ended);
        Ok((execution, exit))
    }

    /// What the flags say, with the transaction that goes on record.
    fn with_transaction(&self, answer: &Answer) -> Result<Execution> {
        let booked = &self.allowed.booked;
        let mut execution = stated::execution(self.args, booked)?;
        execution.tx_hash = answer.transaction.map(|hash| hash.to_string());
        execution.chain_id = stated::chain_id(self.args, booked)?;
        if !answer.is_of_authorization {
            stated::require_meant(self.args, &execution, booked.execution.as_ref())?;
        }
        Ok(execution)
    }

    fn take_outcome(&self, execution: &mut Execution, settlement: Settlement) -> Result<Exit> {
        let mut fail = |block, why: Option<&str>| {
            execution.state = ExecutionState::Failed;
            execution.block_number = Some(block);
            execution.evidence = execution.evidence.take().or(why.map(String::from));
            Ok(Exit::Denied)
        };
        match settlement {
            Settlement::Misfit(why) => Err(why),
            Settlement::Reverted { block } => fail(block, None),
            Settlement::Cancelled { block } => fail(block, Some("The payer cancelled the authorisation.")),
            Settlement::Lapsed { block } => fail(block, Some("The authorisation expired unused.")),
            Settlement::Unsettled(why) => {
                terminal::complain("not confirmed yet", &format!("{}: {why}", self.allowed.stored.id));
                execution.state = ExecutionState::Submitted;
                Ok(Exit::Pending)
            }
            Settlement::Paid { block, fitting, moved } => {
                execution.state = ExecutionState::Confirmed;
                execution.block_number = Some(block);
                claims::take_first(execution, fitting, self.books, self.allowed)?;
                if let Some(remark) =
                    claims::remark_on_others(execution, moved, self.books, &self.allowed.stored)?
                {
                    self.remark(execution, &remark);
                }
                Ok(Exit::Success)
            }
        }
    }

    /// Money that no total counts is signed into the capsule, so that its readers hear of it as well as the operator.
    fn remark(&self, execution: &mut Execution, remark: &str) {
        terminal::complain("warning", &format!("{}: {remark} No total counts that", self.allowed.stored.id));
        execution.evidence = Some(match &execution.evidence {
            Some(given) => format!("{remark} {given}"),
            None => remark.into(),
        });
    }
}

//! From a node's answer to the event that records it.

use anyhow::{Context, Result, ensure};
use capsule_verifier::{Execution, ExecutionState, text::count};

use super::{
    asking::Answer,
    batch::{Batch, Choice},
    claims::Claims,
    stated,
};
use crate::{
    args::Record,
    exit::Exit,
    ledger::{Allowed, Books},
    node::{settlement::Settlement, transaction::Found},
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
                self.take_transfer(execution, fitting, moved.len())?;
                self.remark_on_others(execution, moved)?;
                Ok(Exit::Success)
            }
        }
    }

    fn take_transfer(&self, execution: &mut Execution, fitting: Vec<Found>, transfers: usize) -> Result<()> {
        let Allowed { stored, booked, .. } = self.allowed;
        if stored.transfer.is_some() {
            let confirmed = booked.execution.clone().unwrap_or_default();
            ensure!(
                confirmed.tx_hash == execution.tx_hash,
                "{} is already confirmed by another transfer",
                stored.id
            );
            execution.transfer = confirmed.transfer;
            return Ok(());
        }
        let wallet = booked.terms.as_ref().and_then(|terms| terms.payer).or(self.args.from);
        let choice = Choice { units: self.args.units, is_wallet_plain: wallet.is_some() || transfers == 1 };
        execution.transfer = Some(self.batch(execution, fitting)?.share(&choice)?.transfer);
        Ok(())
    }

    /// A reader should know if the confirming transaction pays the recipient more than any payment accounts for.
    fn remark_on_others(&self, execution: &mut Execution, mut moved: Vec<Found>) -> Result<()> {
        let own_log = execution.transfer.as_ref().and_then(|own| own.transfer_log);
        moved.retain(|found| found.transfer.transfer_log != own_log);
        if let spare @ 1.. = self.batch(execution, moved)?.spare()? {
            let more = count(spare, "more transfer");
            let remark = format!(
                "This transaction holds {more} from the issuer's wallets to the same recipient, which no payment had claimed so far."
            );
            self.remark(execution, &remark);
        }
        Ok(())
    }

    fn batch(&self, execution: &Execution, transfers: Vec<Found>) -> Result<Batch<'_>> {
        let Self { books, allowed, .. } = *self;
        let (hash, chain) =
            execution.tx_hash.as_ref().zip(execution.chain_id).context("a transfer has no transaction")?;
        let hash = hash.parse()?;
        Ok(Batch {
            hash,
            claims: Claims::on(transfers, hash, chain, books, &allowed.stored)?,
            books,
            allowed,
        })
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

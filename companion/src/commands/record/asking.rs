//! Asks a node what became of an allowed payment.

use alloy_primitives::B256;
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Address, Authorization, Execution, ExecutionState, Terms, internals::Booked, issue::Policy,
};

use super::stated;
use crate::{
    args::Record,
    files,
    home::Home,
    ledger::{Allowed, Books},
    node::{
        Node,
        settlement::{self, Expected, Settlement},
        transaction::Found,
    },
    terminal,
};

pub struct Question<'a> {
    pub args: &'a Record,
    pub home: &'a Home,
    pub node: &'a Node,
    pub books: &'a Books<'a>,
    pub allowed: &'a Allowed,
}

pub struct Answer {
    pub settlement: Settlement,
    pub transaction: Option<B256>,
    /// Whether it is about the payment's own authorisation, which is then dead for good.
    pub is_of_authorization: bool,
    /// The reported signature that was reckoned with.
    pub authorization: Option<Authorization>,
    /// Of a payment that has ended: the other transactions that were named for it, and may have paid it.
    pub rivals: Vec<B256>,
}

impl Answer {
    fn about(transaction: Option<B256>, settlement: Settlement) -> Self {
        Self { settlement, transaction, is_of_authorization: false, authorization: None, rivals: vec![] }
    }
}

/// What must be paid, on which chain, and from which wallets.
pub(super) struct Deal {
    pub chain: u64,
    pub terms: Terms,
    pub payers: Vec<Address>,
    /// Those, and the listed ones that the terms or `--from` leave out.
    pub all_wallets: Vec<Address>,
}

impl Question<'_> {
    /// `None`, once it has said why, for a payment of which there is nothing to record yet.
    pub fn ask(&self) -> Result<Option<Answer>> {
        let args = self.args;
        let booked = &self.allowed.booked;
        let is_sent = args.state.is_none_or(|state| state >= ExecutionState::Submitted);
        ensure!(is_sent, "a payment that was not sent has no transaction");
        ensure!(
            args.units.is_none() || args.state == Some(ExecutionState::Confirmed),
            "--units needs --state confirmed"
        );
        if args.submitted && stated::chain_id(args, booked)? != Some(self.node.chain_id()?) {
            return Ok(self.still_waits("is on another chain than this node"));
        }
        let chain = self.chain()?;
        if let Some(answer) = self.answer_on_record()? {
            return Ok(Some(answer));
        }
        let deal = self.deal(chain)?;
        let answer = match deal.terms.payer {
            Some(payer) => self.ask_about_authorization(&deal, payer)?,
            None => self.ask_about_transaction(&deal)?,
        };
        answer.map_or(Ok(None), |answer| self.reckon_with_rivals(answer, &deal))
    }

    pub(super) fn chain(&self) -> Result<u64> {
        let booked = &self.allowed.booked;
        stated::chain_id(self.args, booked)?.with_context(|| {
            format!("no node can confirm a payment on {}, which has no chain id", booked.request.chain())
        })
    }

    pub(super) fn deal(&self, chain: u64) -> Result<Deal> {
        let Allowed { stored, booked, .. } = self.allowed;
        // The policy in force may name a wallet, or an asset, that the deciding one did not.
        let in_force = stored.policy_in_force(self.home).and_then(|path| files::read_policy(&path));
        let decided_by = self.books.policy(stored)?;
        let terms =
            booked.terms.clone().map_or_else(|| terms_of_older(booked, &decided_by, &in_force), Ok)?;
        let policies = [Some(&decided_by), in_force.as_ref().ok()].into_iter().flatten();
        let listed = policies.flat_map(|policy| policy.payers(&booked.request.chain()));
        let named = terms.payer.or(self.args.from);
        let all_wallets: Vec<Address> = listed.chain(terms.payer).chain(self.args.from).collect();
        // A named transaction from another wallet must still go on record.
        if let Some(payer) = terms.payer.filter(|_| self.args.tx.is_none()) {
            ensure!(
                self.args.from.is_none_or(|wallet| wallet == payer),
                "this payment's terms name the wallet {payer}, so no other can pay it. Leave --from out"
            );
        }
        let payers = named.map_or_else(|| all_wallets.clone(), |payer| vec![payer]);
        Ok(Deal { chain, terms, payers, all_wallets })
    }

    pub(super) fn still_waits(&self, why: &str) -> Option<Answer> {
        terminal::complain("still waiting", &format!("{} {why}", self.allowed.stored.id));
        None
    }

    pub(super) fn transaction(&self) -> Result<Option<B256>> {
        Ok(stated::transaction(self.args, &self.allowed.booked).map(|hash| hash.parse()).transpose()?)
    }

    /// A confirmed payment is not asked about again.
    fn answer_on_record(&self) -> Result<Option<Answer>> {
        let Allowed { stored, booked, .. } = self.allowed;
        let Some(Execution {
            block_number: Some(block),
            transfer: Some(transfer),
            tx_hash,
            authorization,
            ..
        }) = booked.execution.clone()
        else {
            return Ok(None);
        };
        let is_same = stated::transaction(self.args, booked) == tx_hash;
        let is_same = is_same && self.args.units.is_none_or(|units| units == transfer.units_paid.0);
        ensure!(is_same, "{} is already confirmed by another transfer", stored.id);
        let fitting = vec![Found { transfer, nonce: None }];
        let paid = Settlement::Paid { block, fitting, moved: vec![] };
        Ok(Some(Answer { authorization, ..Answer::about(self.transaction()?, paid) }))
    }

    pub(super) fn ask_about_transaction(&self, deal: &Deal) -> Result<Option<Answer>> {
        let stored = &self.allowed.stored;
        let Some(hash) = self.transaction()? else {
            if let Some(noted) = self.allowed.booked.transactions.keys().next() {
                let why =
                    format!("may have been paid by {noted}, which is only noted. If so, give it with --tx");
                return Ok(self.still_waits(&why));
            }
            ensure!(self.args.submitted, "{} has no transaction on record. Give --tx HASH", stored.id);
            return Ok(self.still_waits("has no transaction on record"));
        };
        let expected = self.expected(hash, deal);
        let settlement = match settlement::look_up(self.node, &expected)? {
            Settlement::Misfit(why) if self.is_agents_word() => {
                bail!("only the agent named its transaction, which could be another payment's: {why}")
            }
            Settlement::Misfit(why) if expected.is_on_record && deal.terms.payer.is_none() => {
                bail!("{why}. To give the payment up, give --state failed without --rpc")
            }
            Settlement::Misfit(why) => return Err(why),
            settlement => settlement,
        };
        let has_reverted = matches!(settlement, Settlement::Reverted { .. });
        if has_reverted && deal.terms.payer.is_some() {
            return Ok(
                self.still_waits("has a transaction that reverted, but its authorisation may still be used")
            );
        }
        if self.is_agents_word() {
            if has_reverted {
                let why = format!(
                    "has a reported transaction that reverted. If it is this payment's, give --tx {hash}"
                );
                return Ok(self.still_waits(&why));
            }
            let twin = self.books.open_twin(&deal.terms, stored)?;
            if let Some(other) = self.books.other_payment_naming(hash, stored)?.or(twin) {
                let why = format!(
                    "has a reported transaction that could also be that of {other}. If it is this payment's, give --tx {hash}"
                );
                return Ok(self.still_waits(&why));
            }
        }
        Ok(Some(Answer::about(Some(hash), settlement)))
    }

    /// Whether the operator has handed it on or said that it was sent, and has neither named a transaction nor given it up.
    pub(super) fn is_sent_without_hash(&self) -> bool {
        let booked = &self.allowed.booked;
        let is_open = !booked.has_ended() && !self.is_given_up();
        is_open && self.args.tx.is_none() && stated::has_unnamed_transfer(self.args, booked)
    }

    /// Of the transaction that is asked about. One that the operator's refused `--tx` left noted is still the agent's word.
    pub(super) fn is_agents_word(&self) -> bool {
        stated::is_agents_word(self.args, &self.allowed.booked)
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.args.state == Some(ExecutionState::Failed)
    }

    fn on_record(&self) -> Option<B256> {
        self.allowed.booked.execution.as_ref()?.tx_hash.as_ref()?.parse().ok()
    }

    pub(super) fn confirmations(&self) -> Option<u64> {
        self.args.confirmations.or(self.allowed.booked.request.chain().is_local().then_some(1))
    }

    pub(super) fn expected<'t>(&self, hash: B256, deal: &'t Deal) -> Expected<'t> {
        Expected {
            hash,
            chain: deal.chain,
            terms: &deal.terms,
            payers: &deal.payers,
            all_wallets: &deal.all_wallets,
            allowed_at: self.allowed.booked.time,
            is_on_record: self.on_record() == Some(hash),
            takes_other_amount: self.args.state == Some(ExecutionState::Confirmed) && !self.is_agents_word(),
            nonce: None,
            confirmations: self.confirmations(),
        }
    }
}

/// An allow from before `rules: 2` signs no terms, so they are worked out now.
fn terms_of_older(booked: &Booked, decided_by: &Policy, in_force: &Result<Policy>) -> Result<Terms> {
    let terms = decided_by
        .terms(&booked.request)
        .or_else(|unknown| in_force.as_ref().map_or(Err(unknown), |it| it.terms(&booked.request)));
    terms.context("this payment was allowed without terms, and the policy in force gives it none")
}

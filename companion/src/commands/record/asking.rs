//! Asks a node what became of an allowed payment.

use alloy_primitives::B256;
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Address, Authorization, Execution, ExecutionState, Terms, Time, internals::Booked, issue::Policy,
};

use super::stated;
use crate::{
    args::Record,
    files,
    home::Home,
    ledger::{Allowed, Books},
    node::{
        Node,
        authorization::{self, Awaited, Fate},
        settlement::{self, Expected, Found, Seen, Settlement},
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
    /// Whether it is about the payment's own authorisation, which is then dead if the payment has ended.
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
    chain: u64,
    terms: Terms,
    payers: Vec<Address>,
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
        let chain = stated::chain_id(args, booked)?;
        if args.submitted && chain != Some(self.node.chain_id()?) {
            return Ok(self.still_waits("is on another chain than this node"));
        }
        let chain = chain.with_context(|| {
            format!("no node can confirm a payment on {}, which has no chain id", booked.request.chain())
        })?;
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

    fn deal(&self, chain: u64) -> Result<Deal> {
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

    fn transaction(&self) -> Result<Option<B256>> {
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
        ensure!(is_same, "{} is already confirmed by another transfer", stored.id);
        let fitting = vec![Found { transfer, nonce: None }];
        let paid = Settlement::Paid { block, fitting, moved: vec![] };
        Ok(Some(Answer { authorization, ..Answer::about(self.transaction()?, paid) }))
    }

    /// A hash that the agent reported can neither confirm nor fail the payment.
    fn ask_about_authorization(&self, deal: &Deal, payer: Address) -> Result<Option<Answer>> {
        let Deal { chain, ref terms, .. } = *deal;
        let Allowed { stored, booked, .. } = self.allowed;
        let authorization = self.books.authorization(stored)?;
        let valid_before = authorization.as_ref().map_or(booked.request.expiry(), |reported| {
            Time::from_unix_seconds(reported.valid_before).unwrap_or(Time::LATEST)
        });
        let nonce = booked.receipt_hash.into();
        let confirmations = self.confirmations();
        let awaited =
            Awaited { chain, terms, payer, nonce, allowed_at: booked.time, valid_before, confirmations };
        let authorized = |hash| Expected { nonce: Some(nonce), ..self.expected(hash, deal) };
        let named = self.transaction()?.map(authorized);
        let fate = match (authorization::look_up(self.node, &awaited), &named) {
            // The search for the log starts from the issuer's clock, which may have been wrong.
            (Err(_), Some(named)) if self.has_used(named)? => Fate::UsedIn(named.hash),
            (fate, _) => fate?,
        };
        let named = named.filter(|_| !matches!(fate, Fate::UsedIn(_)));
        let other_way = match named.map(|it| if self.is_given_up() { it } else { self.widened(it, deal) }) {
            Some(named) if self.args.tx.is_some() && !self.is_given_up() => Some(named.hash),
            Some(named) if self.may_have_paid(&named, true)? => Some(named.hash),
            _ => None,
        };
        let (settlement, transaction) = match (fate, other_way) {
            (Fate::UsedIn(hash), _) => (settlement::look_up(self.node, &authorized(hash))?, Some(hash)),
            (Fate::Open, Some(_)) if authorization.is_some() => {
                return self.hold_until(valid_before, deal);
            }
            (_, Some(hash)) if self.is_agents_word(hash) => {
                let why =
                    format!("may have been paid by {hash}. If that is this payment's, give it with --tx");
                return Ok(self.still_waits(&why));
            }
            (_, Some(_)) => return self.ask_about_transaction(deal),
            (Fate::CancelledIn { .. } | Fate::Lapsed { .. }, None) if self.is_sent_without_hash() => {
                let why = "is on record as sent or handed on, and its authorisation ended unused. Ask again with --tx HASH or --state failed";
                return Ok(self.still_waits(why));
            }
            (Fate::CancelledIn { block }, None) => (Settlement::Cancelled { block }, None),
            (Fate::Lapsed { block }, None) => (Settlement::Lapsed { block }, None),
            (Fate::Open, None) => {
                let why = format!(
                    "is not paid so far. It fails at a final block after {}",
                    valid_before.readable()
                );
                return Ok(self.still_waits(&why));
            }
            (Fate::NoSuchToken, None) => {
                bail!("the contract {} is no EIP-3009 token. Give --tx HASH", terms.asset)
            }
        };
        Ok(Some(Answer { settlement, transaction, is_of_authorization: true, authorization, rivals: vec![] }))
    }

    /// Whether the operator has handed it on or said that it was sent, and has neither named a transaction nor given it up.
    pub(super) fn is_sent_without_hash(&self) -> bool {
        let booked = &self.allowed.booked;
        let is_sent = booked.operator.has_unnamed_transfer() || stated::says_sent(self.args);
        is_sent && !booked.has_ended() && self.args.tx.is_none() && !self.is_given_up()
    }

    fn has_used(&self, expected: &Expected<'_>) -> Result<bool> {
        let Seen::Mined(moved) = settlement::moved_by(self.node, expected)? else { return Ok(false) };
        Ok(moved.seen.iter().any(|found| found.nonce == expected.nonce))
    }

    /// Another transfer confirms nothing while the seller holds a signature that it can use.
    fn hold_until(&self, valid_before: Time, deal: &Deal) -> Result<Option<Answer>> {
        let why = format!(
            "the seller can still use its authorisation until {}, and would then be paid twice. Cancel that, or wait",
            valid_before.readable()
        );
        let answer = self.ask_about_transaction(deal)?;
        Ok(answer.map(|answer| Answer { settlement: Settlement::Unsettled(why), ..answer }))
    }

    fn ask_about_transaction(&self, deal: &Deal) -> Result<Option<Answer>> {
        let stored = &self.allowed.stored;
        let Some(hash) = self.transaction()? else {
            ensure!(self.args.submitted, "{} has no transaction on record. Give --tx HASH", stored.id);
            return Ok(self.still_waits("has no transaction on record"));
        };
        let settlement = match settlement::look_up(self.node, &self.expected(hash, deal)) {
            Err(error) if self.is_agents_word(hash) => {
                return Err(
                    error.context("only the agent named its transaction, which could be another payment's")
                );
            }
            other => other?,
        };
        let has_reverted = matches!(settlement, Settlement::Reverted { .. });
        if has_reverted && deal.terms.payer.is_some() {
            return Ok(
                self.still_waits("has a transaction that reverted, but its authorisation may still be used")
            );
        }
        if self.is_agents_word(hash) {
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

    /// Of a payment by authorisation: whether `--tx` is not on record, and pays the recipient from any listed wallet.
    pub fn names_payment_by_hand(&self) -> Result<bool> {
        let terms = self.allowed.booked.terms.as_ref().filter(|terms| terms.payer.is_some());
        let (Some(hash), Some(chain)) = (self.args.tx, terms.and_then(|terms| terms.chain_id)) else {
            return Ok(false);
        };
        let deal = self.deal(chain)?;
        let from_any_wallet = Expected { payers: &deal.all_wallets, ..self.expected(hash, &deal) };
        let is_on_record = from_any_wallet.is_on_record && self.allowed.booked.is_taken_over();
        Ok(!is_on_record && self.node.chain_id()? == chain && self.may_have_paid(&from_any_wallet, false)?)
    }

    fn on_record(&self) -> Option<B256> {
        self.allowed.booked.execution.as_ref()?.tx_hash.as_ref()?.parse().ok()
    }

    fn confirmations(&self) -> Option<u64> {
        self.args.confirmations.or(self.allowed.booked.request.chain().is_local().then_some(1))
    }

    pub(super) fn expected<'t>(&self, hash: B256, deal: &'t Deal) -> Expected<'t> {
        Expected {
            hash,
            chain: deal.chain,
            terms: &deal.terms,
            payers: &deal.payers,
            allowed_at: self.allowed.booked.time,
            is_on_record: self.on_record() == Some(hash),
            takes_other_amount: self.args.state == Some(ExecutionState::Confirmed)
                && !self.is_agents_word(hash),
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

//! Asks a node what became of an allowed payment.

use alloy_primitives::B256;
use anyhow::{Context, Result, ensure};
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
        settlement::{self, Expected, Found, Settlement},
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
        match booked.terms.as_ref().and_then(|terms| Some((terms, terms.payer?))) {
            Some((terms, payer)) => self.ask_about_authorization(chain, terms, payer),
            None => self.ask_about_transaction(chain),
        }
    }

    fn still_waits(&self, why: &str) -> Option<Answer> {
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
        Ok(Some(Answer {
            settlement: Settlement::Paid { block, transfers: vec![Found { transfer, nonce: None }] },
            transaction: self.transaction()?,
            is_of_authorization: false,
            authorization,
        }))
    }

    /// A hash that the agent reported can neither confirm nor fail the payment.
    fn ask_about_authorization(&self, chain: u64, terms: &Terms, payer: Address) -> Result<Option<Answer>> {
        let Allowed { stored, booked, .. } = self.allowed;
        let authorization = self.books.authorization(stored)?;
        let valid_before = authorization.as_ref().map_or(booked.request.expiry(), |reported| {
            Time::from_unix_seconds(reported.valid_before).unwrap_or(Time::LATEST)
        });
        let nonce = booked.receipt_hash.into();
        let confirmations = self.confirmations();
        let awaited =
            Awaited { chain, terms, payer, nonce, allowed_at: booked.time, valid_before, confirmations };
        let payers = [payer];
        let authorized = |hash| Expected { nonce: Some(nonce), ..self.expected(hash, chain, terms, &payers) };
        let named = self.transaction()?;
        // The search for the log starts from the issuer's clock, which may have been wrong.
        let fate = authorization::look_up(self.node, &awaited).or_else(|error| {
            named
                .filter(|hash| !self.mined_transfers(authorized(*hash)).is_empty())
                .map(Fate::UsedIn)
                .ok_or(error)
        });
        let by_hand = match named.filter(|hash| !matches!(&fate, Ok(Fate::UsedIn(used)) if used == hash)) {
            Some(hash) => self.is_paid_by_hand(self.expected(hash, chain, terms, &payers))?.then_some(hash),
            None => None,
        };
        let (settlement, transaction) = match (fate, by_hand) {
            (Ok(Fate::UsedIn(hash)), _) => {
                if let Some(other) = by_hand {
                    let id = &stored.id;
                    terminal::complain(
                        "warning",
                        &format!("{id} was paid twice: also by {other}, which no total counts"),
                    );
                }
                (settlement::look_up(self.node, &authorized(hash))?, Some(hash))
            }
            (Ok(Fate::Open), Some(hash)) if authorization.is_some() => {
                let why = format!(
                    "the seller can still use its authorisation until {}, and it would then be paid twice. Cancel that, or wait",
                    valid_before.readable()
                );
                (Settlement::Unsettled(why), Some(hash))
            }
            // The operator says that it was paid in another way.
            _ if self.args.tx.is_some() => return self.ask_about_transaction(chain),
            (_, Some(_)) if self.books.gated(stored)?.is_none() => return self.ask_about_transaction(chain),
            (_, Some(hash)) => {
                let why = format!(
                    "has a plain transfer on record that fits. If it is this payment's, give --tx {hash}"
                );
                return Ok(self.still_waits(&why));
            }
            (Ok(Fate::CancelledIn { block }), None) => (Settlement::Cancelled { block }, None),
            (Ok(Fate::Lapsed { block }), None) => (Settlement::Lapsed { block }, None),
            (Ok(Fate::Open), None) => {
                let why = format!(
                    "is not paid so far. It fails at a final block after {}",
                    valid_before.readable()
                );
                return Ok(self.still_waits(&why));
            }
            (Err(error), None) => return Err(error),
        };
        Ok(Some(Answer { settlement, transaction, is_of_authorization: true, authorization }))
    }

    /// Those that fit, final or not. A transaction that does not fit has none.
    fn mined_transfers(&self, expected: Expected<'_>) -> Vec<Found> {
        match settlement::look_up(self.node, &Expected { confirmations: Some(1), ..expected }) {
            Ok(Settlement::Paid { transfers, .. }) => transfers,
            _ => vec![],
        }
    }

    /// Whether the wallet paid these terms with no authorisation, by a transfer that confirms no other payment.
    fn is_paid_by_hand(&self, expected: Expected<'_>) -> Result<bool> {
        let tx_hash = Some(expected.hash.to_string());
        let chain_id = Some(expected.chain);
        for Found { transfer, nonce } in self.mined_transfers(expected) {
            let paid = Execution {
                tx_hash: tx_hash.clone(),
                chain_id,
                transfer: Some(transfer),
                ..Execution::default()
            };
            if nonce.is_none()
                && self.books.payment_with_transfer(&paid.transfer_id().unwrap_or_default())?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn ask_about_transaction(&self, chain: u64) -> Result<Option<Answer>> {
        let Allowed { stored, booked, .. } = self.allowed;
        let Some(hash) = self.transaction()? else {
            ensure!(self.args.submitted, "{} has no transaction on record. Give --tx HASH", stored.id);
            return Ok(self.still_waits("has no transaction on record"));
        };
        // The policy in force may name a wallet, or an asset, that the deciding one did not.
        let in_force = stored.policy_in_force(self.home).and_then(|path| files::read_policy(&path));
        let decided_by = self.books.policy(stored)?;
        let terms =
            booked.terms.clone().map_or_else(|| terms_of_older(booked, &decided_by, &in_force), Ok)?;
        let policies = [Some(&decided_by), in_force.as_ref().ok()].into_iter().flatten();
        let listed = policies.flat_map(|policy| policy.payers(&booked.request.chain()));
        let payers: Vec<Address> =
            terms.payer.or(self.args.from).map_or_else(|| listed.collect(), |payer| vec![payer]);
        let settlement = settlement::look_up(self.node, &self.expected(hash, chain, &terms, &payers))?;
        let has_reverted = matches!(settlement, Settlement::Reverted { .. });
        if has_reverted && terms.payer.is_some() {
            return Ok(
                self.still_waits("has a transaction that reverted, but its authorisation may still be used")
            );
        }
        // An agent could report anyone's transaction.
        if has_reverted && self.args.tx.is_none() && self.books.gated(stored)?.is_some() {
            let why = format!(
                "has a reported transaction that reverted. If it is this payment's, give --tx {hash}"
            );
            return Ok(self.still_waits(&why));
        }
        Ok(Some(Answer {
            settlement,
            transaction: Some(hash),
            is_of_authorization: false,
            authorization: None,
        }))
    }

    fn confirmations(&self) -> Option<u64> {
        self.args.confirmations.or(self.allowed.booked.request.chain().is_local().then_some(1))
    }

    fn expected<'t>(&self, hash: B256, chain: u64, terms: &'t Terms, payers: &'t [Address]) -> Expected<'t> {
        let booked = &self.allowed.booked;
        let on_record = booked.execution.as_ref().and_then(|latest| latest.tx_hash.clone());
        Expected {
            hash,
            chain,
            terms,
            payers,
            allowed_at: booked.time,
            is_on_record: on_record == Some(hash.to_string()),
            takes_other_amount: self.args.state == Some(ExecutionState::Confirmed),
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

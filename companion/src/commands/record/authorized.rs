//! Asks a node about a payment whose terms name a payer, so that an EIP-3009 authorisation should pay it.

use alloy_primitives::B256;
use anyhow::{Result, bail};
use capsule_verifier::{Address, Time};

use super::{
    asking::{Answer, Deal, Question},
    rivals::Bearing,
};
use crate::{
    ledger::Allowed,
    node::{
        authorization::{self, Awaited, Fate},
        settlement::{self, Expected, Settlement},
        transaction::Seen,
    },
};

impl Question<'_> {
    /// A hash that the agent reported can neither confirm nor fail the payment.
    pub(super) fn ask_about_authorization(&self, deal: &Deal, payer: Address) -> Result<Option<Answer>> {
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
        let fate = match (authorization::look_up(self.node, &awaited), self.transaction()?) {
            // The search for the log starts from the issuer's clock, which may have been wrong.
            (Err(_), Some(hash)) if self.has_used(&authorized(hash))? => Fate::UsedIn(hash),
            (fate, _) => fate?,
        };
        let other_way = match fate {
            Fate::UsedIn(_) => None,
            _ => self.other_way_to_confirm(deal)?,
        };
        let (settlement, transaction) = match (fate, other_way) {
            (Fate::UsedIn(hash), _) => match settlement::look_up(self.node, &authorized(hash))? {
                // On record, a transaction that may yet be undone would pass for one that the operator has named.
                Settlement::Unsettled(why) => {
                    return Ok(
                        self.still_waits(&format!("has had its authorisation used in {hash}, but {why}"))
                    );
                }
                settlement => (settlement, Some(hash)),
            },
            (Fate::Open, Some(_)) if authorization.is_some() => {
                return self.hold_until(valid_before, deal);
            }
            (_, Some(hash)) if self.is_agents_word() => {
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
                    "has an authorisation that is unused so far. It runs out at a final block after {}",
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

    /// The transaction that is named or on record, if it is worth asking about in place of the authorisation.
    fn other_way_to_confirm(&self, deal: &Deal) -> Result<Option<B256>> {
        let Some(hash) = self.transaction()? else { return Ok(None) };
        if self.args.tx.is_some() && !self.is_given_up() {
            return Ok(Some(hash));
        }
        Ok(match self.bearing(hash, deal)? {
            Bearing::MayConfirm => Some(hash),
            Bearing::Unknown if self.is_awaited(hash) => Some(hash),
            _ => None,
        })
    }

    fn has_used(&self, expected: &Expected<'_>) -> Result<bool> {
        let Seen::Mined(moved) = settlement::moved_by(self.node, expected)? else { return Ok(false) };
        Ok(moved.to_recipient.iter().any(|it| it.nonce == expected.nonce && it.may_be_from(expected.payers)))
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
}

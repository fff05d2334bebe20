//! The allows that are to be paid by an EIP-3009 authorisation, and the signatures that agents have reported.

use alloy_primitives::B256;
use anyhow::{Context, Result};
use capsule_verifier::{Authorization, Decision, Payment};
use rusqlite::{OptionalExtension, params};

use super::{Books, Stored};

impl Books<'_> {
    pub(super) fn await_authorization(&self, number: i64, payment: &Payment) -> Result<()> {
        if payment.decision == Decision::Allow && payment.terms.as_ref().is_some_and(|it| it.payer.is_some())
        {
            let insert = "INSERT INTO authorizations (payment, nonce) VALUES (?, ?)";
            self.0.prepare_cached(insert)?.execute(params![number, payment.receipt_hash])?;
        }
        Ok(())
    }

    pub(super) fn close_authorization(&self, stored: &Stored) -> Result<()> {
        self.0.execute("UPDATE authorizations SET is_open = 0 WHERE payment = ?", [stored.number])?;
        Ok(())
    }

    /// Of those that were reported, the one that lasts longest.
    pub fn authorization(&self, stored: &Stored) -> Result<Option<Authorization>> {
        let query = "SELECT json FROM authorizations WHERE payment = ? AND json IS NOT NULL";
        let json: Option<String> = self.0.query_row(query, [stored.number], |row| row.get(0)).optional()?;
        json.map(|json| serde_json::from_str(&json).context("a stored authorisation is damaged")).transpose()
    }

    pub fn keep_authorization(&self, stored: &Stored, new: &Authorization) -> Result<()> {
        if self.authorization(stored)?.is_none_or(|kept| kept.valid_before < new.valid_before) {
            let update = "UPDATE authorizations SET json = ? WHERE payment = ?";
            self.0.execute(update, params![serde_json::to_string(new)?, stored.number])?;
        }
        Ok(())
    }

    /// The payment whose receipt's hash is this nonce.
    pub fn payment_authorized_with(&self, nonce: B256) -> Result<Option<Stored>> {
        let query = "SELECT payment FROM authorizations WHERE nonce = ?";
        let number: Option<i64> =
            self.0.query_row(query, [format!("{nonce:x}")], |row| row.get(0)).optional()?;
        number.map_or(Ok(None), |number| self.payment_where("number", number))
    }
}

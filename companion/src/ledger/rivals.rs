//! The other payments that a plain transfer could belong to, since it does not say which it is for.

use alloy_primitives::B256;
use anyhow::Result;
use capsule_verifier::{Terms, Time, Transfer};
use rusqlite::{OptionalExtension, params};

use super::{Books, Stored};

/// A twin is looked for so many payments back, and so many seconds, since an agent can make any number of requests.
const REACH: i64 = 1000;
const REACH_SECONDS: i32 = 7 * 24 * 3600;
/// The allows after the number `?1` that are not confirmed, but for the number `?2`.
const UNCONFIRMED: &str = "SELECT id, number,
        capsule -> '$.audit.audit_segment.audit_event.event.metadata' AS terms,
        capsule -> '$.execution.executor_evidence' AS latest FROM payments
    WHERE number > ?1 AND outcome = 'allow' AND execution IS NOT 'confirmed' AND number <> ?2";

impl Books<'_> {
    /// The id of another payment for which this transaction was named, and which it has not confirmed.
    pub fn other_payment_naming(&self, transaction: B256, own: &Stored) -> Result<Option<String>> {
        if let Some(id) = self.open_payments_naming(transaction, own)?.into_iter().next() {
            return Ok(Some(id));
        }
        let query = "SELECT id FROM payments WHERE number > ?3 AND number <> ?1
            AND NOT instr(coalesce(transfer, ''), ?2) AND instr(capsule, ?2)";
        let values = params![own.number, transaction.to_string(), self.out_of_reach(own)?];
        Ok(self.0.query_row(query, values, |row| row.get(0)).optional()?)
    }

    /// The id of an unconfirmed allow of the same transfer that is the operator's to pay, and not an agent's.
    pub fn open_twin(&self, terms: &Terms, own: &Stored) -> Result<Option<String>> {
        let query = format!(
            "SELECT id FROM ({UNCONFIRMED})
            WHERE terms ->> 'recipient' = ?3 AND terms ->> 'asset' = ?4 AND terms ->> 'units' = ?5 AND NOT (
                number IN (SELECT payment FROM gated) AND (latest IS NULL OR latest ->> 'agents_word_only' IS NOT NULL)
            )"
        );
        let recipient = terms.recipient.map(|address| address.to_string());
        let values =
            params![self.out_of_reach(own)?, own.number, recipient, terms.asset, terms.units.to_string()];
        Ok(self.0.query_row(&query, values, |row| row.get(0)).optional()?)
    }

    /// The ids of the other submitted payments for which this transaction was named.
    pub fn open_payments_naming(&self, transaction: B256, own: &Stored) -> Result<Vec<String>> {
        let query =
            "SELECT id FROM payments WHERE execution = 'submitted' AND number <> ? AND instr(capsule, ?)";
        let mut statement = self.0.prepare_cached(query)?;
        let ids = statement.query_map(params![own.number, transaction.to_string()], |row| row.get(0))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// The ids of the other unconfirmed allows that only this transfer's wallet can pay, to its recipient.
    pub fn payments_bound_to(&self, transfer: &Transfer, own: &Stored) -> Result<Vec<String>> {
        let query = format!(
            "SELECT id FROM ({UNCONFIRMED}) WHERE terms ->> 'recipient' = ?3 AND terms ->> 'payer' = ?4"
        );
        let payer = transfer.paid_from.map(|wallet| wallet.to_string());
        let values = params![self.out_of_reach(own)?, own.number, transfer.paid_to.to_string(), payer];
        let mut statement = self.0.prepare(&query)?;
        Ok(statement.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The number of the latest payment that is too old to be a twin.
    fn out_of_reach(&self, own: &Stored) -> Result<i64> {
        let earliest = Time::parse(&own.time).unwrap_or_default().plus_seconds(-REACH_SECONDS);
        let query = "SELECT number FROM payments WHERE number < ? AND time < ? ORDER BY number DESC LIMIT 1";
        let values = params![own.number - REACH, earliest.to_string()];
        Ok(self.0.query_row(query, values, |row| row.get(0)).optional()?.unwrap_or_default())
    }
}

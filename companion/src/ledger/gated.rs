//! What the ledger keeps of a payment that came through the gate.

use anyhow::Result;
use capsule_verifier::issue::Request;
use rusqlite::{OptionalExtension, params};

use super::{Books, Stored};

pub struct Gated {
    pub agent: String,
    pub purchase_hash: String,
    pub has_go_ahead: bool,
}

impl Books<'_> {
    pub fn add_gated(&self, stored: &Stored, request: &Request, idempotency_key: &str) -> Result<()> {
        let mut statement = self.0.prepare_cached("INSERT INTO gated VALUES (?, ?, ?, ?, 0)")?;
        statement.execute(params![
            stored.number,
            request.agent(),
            idempotency_key,
            request.purchase_hash()
        ])?;
        Ok(())
    }

    pub fn gated(&self, stored: &Stored) -> Result<Option<Gated>> {
        let query = "SELECT agent, purchase_hash, has_go_ahead FROM gated WHERE payment = ?";
        let row =
            self.0.prepare_cached(query)?.query_row([stored.number], |row| row.try_into()).optional()?;
        Ok(row.map(|(agent, purchase_hash, has_go_ahead)| Gated { agent, purchase_hash, has_go_ahead }))
    }

    pub fn gated_payment_with_key(&self, agent: &str, idempotency_key: &str) -> Result<Option<Stored>> {
        let query = "SELECT payment FROM gated WHERE agent = ? AND idempotency_key = ?";
        let number: Option<i64> =
            self.0.prepare_cached(query)?.query_row([agent, idempotency_key], |row| row.get(0)).optional()?;
        number.map_or(Ok(None), |number| self.payment_where("number", number))
    }

    pub fn give_go_ahead(&self, stored: &Stored) -> Result<()> {
        self.0
            .prepare_cached("UPDATE gated SET has_go_ahead = 1 WHERE payment = ?")?
            .execute([stored.number])?;
        Ok(())
    }
}

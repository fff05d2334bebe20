//! Choosing payments from the ledger.

use anyhow::Result;
use capsule_verifier::{Key, Period};

use super::{Books, Stored, books::STORED, periods::EVENT_MILLIS};

#[derive(Clone, Copy)]
pub enum Which {
    All,
    /// Those that wait for a person.
    Pending,
    /// Those that wait for a node.
    Submitted,
    WithEventIn(Period),
    /// Those with an event at one of these places, or between them.
    AtPlaces(u64, u64),
}

impl Which {
    fn condition(self) -> String {
        let with_event =
            |condition: String| format!("number IN (SELECT payment FROM events WHERE {condition})");
        match self {
            Self::All => "true".into(),
            Self::Pending => "outcome = 'requires_human'".into(),
            Self::Submitted => "number IN (SELECT number FROM payments WHERE execution = 'submitted'
                UNION SELECT payment FROM authorizations WHERE is_open)"
                .into(),
            Self::WithEventIn(Period { from, to }) => with_event(format!(
                "{EVENT_MILLIS} BETWEEN {} AND {}",
                from.unix_millis(),
                to.unix_millis() - 1
            )),
            Self::AtPlaces(first, last) => with_event(format!("ledger_index BETWEEN {first} AND {last}")),
        }
    }
}

impl Books<'_> {
    /// Oldest first, as are the two below.
    pub(super) fn numbers(&self, which: Which) -> Result<Vec<i64>> {
        // An order in the query would make it read the table, where an index of ids will do.
        let mut statement =
            self.0.prepare(&format!("SELECT number FROM payments WHERE {}", which.condition()))?;
        let mut numbers: Vec<i64> = statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn payments(&self, which: Which) -> Result<Vec<Stored>> {
        self.latest_payments(&[which], None)
    }

    /// Those that all of `choices` pick, or only the last few.
    pub fn latest_payments(&self, choices: &[Which], last: Option<u32>) -> Result<Vec<Stored>> {
        let conditions: Vec<String> = choices.iter().map(|which| which.condition()).collect();
        let query = format!("{STORED} WHERE {} ORDER BY number DESC LIMIT ?", conditions.join(" AND "));
        let mut statement = self.0.prepare(&query)?;
        let rows = statement.query_map([last.map_or(-1, i64::from)], Stored::from_row)?;
        let mut payments: Vec<Stored> = rows.collect::<Result<_, _>>()?;
        payments.reverse();
        Ok(payments)
    }

    pub(super) fn with_capsule(&self, number: i64) -> Result<(Stored, Option<String>)> {
        let query = format!("{} WHERE number = ?", STORED.replace(" FROM", ", capsule FROM"));
        let mut statement = self.0.prepare_cached(&query)?;
        Ok(statement.query_row([number], |row| Ok((Stored::from_row(row)?, row.get("capsule")?)))?)
    }

    /// Every key that has signed, oldest first.
    pub(super) fn signers(&self) -> Result<Vec<Key>> {
        let query = "SELECT coalesce(events.signer, payments.signer) FROM events LEFT JOIN payments ON payment = number
            GROUP BY 1 ORDER BY min(ledger_index)";
        let mut statement = self.0.prepare(query)?;
        let rows = statement.query_map([], |row| row.get::<_, String>(0))?;
        rows.map(|key| Ok(key?.parse()?)).collect()
    }

    /// The keys under which a payment may still get an answer or an execution.
    pub fn signers_of_open_payments(&self) -> Result<Vec<String>> {
        let query =
            "SELECT DISTINCT signer FROM payments WHERE outcome <> 'deny' AND execution IS NOT 'confirmed'";
        Ok(self.0.prepare(query)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

//! The ledger's rows, inside one transaction.

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    Decision, Execution, Key, Time,
    issue::{Bucket, Case, Head, Issuer, LedgerEvent, Policy, Request, Ruling, Spending},
};
use rusqlite::{OptionalExtension, Row, Transaction, params};
use rust_decimal::Decimal;

/// Dropped without [`Books::commit`], it changes nothing.
pub struct Books<'a>(pub(super) Transaction<'a>);

/// A row of `payments`, but for its capsule.
pub struct Stored {
    pub number: i64,
    pub id: String,
    pub nonce: String,
    pub idempotency_key: Option<String>,
    pub submitted_hash: String,
    pub request: String,
    pub policy_hash: String,
    pub policy_path: Option<String>,
    pub ens_name: Option<String>,
    pub signer: String,
    pub outcome: Decision,
    pub time: String,
    pub execution: Option<String>,
    pub transfer: Option<String>,
}

const STORED: &str =
    "SELECT number, id, nonce, idempotency_key, submitted_hash, request, policy_hash, policy_path,
                      ens_name, signer, outcome, time, execution, transfer FROM payments";

impl Stored {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let outcome = match row.get_ref(10)?.as_str()? {
            "allow" => Decision::Allow,
            "deny" => Decision::Deny,
            _ => Decision::RequiresHuman,
        };
        Ok(Self {
            number: row.get(0)?,
            id: row.get(1)?,
            nonce: row.get(2)?,
            idempotency_key: row.get(3)?,
            submitted_hash: row.get(4)?,
            request: row.get(5)?,
            policy_hash: row.get(6)?,
            policy_path: row.get(7)?,
            ens_name: row.get(8)?,
            signer: row.get(9)?,
            outcome,
            time: row.get(11)?,
            execution: row.get(12)?,
            transfer: row.get(13)?,
        })
    }

    /// One key signs all of a capsule.
    pub fn require_signer(&self, issuer: &Issuer) -> Result<()> {
        let Self { id, signer, .. } = self;
        ensure!(
            *signer == issuer.key().to_string(),
            "{id} was begun under the earlier key {signer}, and only that key can add to it"
        );
        Ok(())
    }
}

impl Books<'_> {
    pub fn commit(self) -> Result<()> {
        self.0.commit().context("cannot write to the ledger, so nothing is recorded")
    }

    fn payment_where(&self, column: &str, value: &str) -> Result<Option<Stored>> {
        Ok(self.0.query_row(&format!("{STORED} WHERE {column} = ?"), [value], Stored::from_row).optional()?)
    }

    pub fn payment(&self, id: &str) -> Result<Stored> {
        self.payment_where("id", id.trim())?
            .with_context(|| format!("there is no payment {id}. See `capsule log list`"))
    }

    pub fn payment_with_nonce(&self, nonce: &str) -> Result<Option<Stored>> {
        self.payment_where("nonce", nonce)
    }

    pub fn payment_with_idempotency_key(&self, key: &str) -> Result<Option<Stored>> {
        self.payment_where("idempotency_key", key)
    }

    pub fn payment_with_transfer(&self, transfer: &str) -> Result<Option<Stored>> {
        self.payment_where("transfer", transfer)
    }

    /// Visits payments, oldest first.
    pub fn each_payment(
        &self,
        pending: bool,
        last: Option<u32>,
        mut visit: impl FnMut(Stored) -> Result<()>,
    ) -> Result<()> {
        let filter = if pending { "outcome = 'requires_human'" } else { "true" };
        let first = format!(
            "SELECT number FROM payments WHERE {filter} ORDER BY number DESC LIMIT 1 OFFSET {}",
            last.unwrap_or_default()
        );
        let after = if last.is_some() { format!("coalesce(({first}), 0)") } else { "0".into() };
        let mut statement =
            self.0.prepare(&format!("{STORED} WHERE {filter} AND number > {after} ORDER BY number"))?;
        statement.query_map([], Stored::from_row)?.try_for_each(|stored| visit(stored?))
    }

    pub fn capsule(&self, stored: &Stored) -> Result<String> {
        let mut statement = self.0.prepare_cached("SELECT capsule FROM payments WHERE number = ?")?;
        let capsule: Option<String> = statement.query_row([stored.number], |row| row.get(0))?;
        capsule.with_context(|| {
            format!("{0} has no capsule yet. Run `capsule approve {0}` or `capsule reject {0}`", stored.id)
        })
    }

    pub fn events(&self, stored: &Stored) -> Result<Vec<(i64, String, String)>> {
        let mut statement = self
            .0
            .prepare_cached("SELECT ledger_index, hash, json FROM events WHERE payment = ? ORDER BY 1")?;
        Ok(statement.query_map([stored.number], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// A pending payment's case, with its verified events and the time of the first.
    pub fn resume(&self, stored: &Stored) -> Result<(Case, Vec<LedgerEvent>, Time)> {
        let policy: String =
            self.0.query_row("SELECT json FROM policies WHERE hash = ?", [&stored.policy_hash], |row| {
                row.get(0)
            })?;
        let texts: Vec<String> = self.events(stored)?.into_iter().map(|(_, _, json)| json).collect();
        let (request, policy) = (Request::parse_complete(&stored.request)?, Policy::parse_accepted(&policy)?);
        let (mut case, events, time) = Case::resume(request, policy, &texts, stored.signer.parse()?)?;
        (case.ens_name, case.idempotency_key) = (stored.ens_name.clone(), stored.idempotency_key.clone());
        Ok((case, events, time))
    }

    pub fn head(&self) -> Result<Head> {
        let latest = "SELECT ledger_index, hash FROM events ORDER BY ledger_index DESC LIMIT 1";
        let head = self.0.query_row(latest, [], |row| {
            Ok(Head { index: row.get::<_, i64>(0)?.unsigned_abs(), hash: row.get(1)? })
        });
        Ok(head.optional()?.unwrap_or_default())
    }

    /// The totals of `bucket`, or for one with an empty key of each provider.
    pub fn totals(&self, bucket: &Bucket) -> Result<Vec<(Bucket, Decimal)>> {
        let key_test = if bucket.key.is_empty() { ">=" } else { "=" };
        let query =
            format!("SELECT bucket, usd FROM spending WHERE agent = ? AND scope = ? AND bucket {key_test} ?");
        let mut statement = self.0.prepare_cached(&query)?;
        let rows = statement.query_map([&bucket.agent, bucket.scope.name(), &bucket.key], |row| {
            <(String, String)>::try_from(row)
        })?;
        rows.map(|row| {
            let (key, usd) = row?;
            Ok((
                Bucket { key, ..bucket.clone() },
                usd.parse().context("a spending total in the ledger is damaged")?,
            ))
        })
        .collect()
    }

    pub fn spending(&self, buckets: &[Bucket]) -> Result<Spending> {
        Ok(buckets
            .iter()
            .map(|bucket| self.totals(bucket))
            .collect::<Result<Vec<_>>>()?
            .concat()
            .into_iter()
            .collect())
    }

    /// Adds a payment as pending, and gives its number.
    pub fn add_payment(&self, case: &Case, policy_path: Option<&str>, signer: Key, now: Time) -> Result<i64> {
        let Case { id, request, policy, ens_name, idempotency_key, .. } = case;
        self.0.execute("INSERT OR IGNORE INTO policies VALUES (?, ?)", [policy.hash(), &policy.to_json()])?;
        self.0.execute(
            "INSERT INTO payments (id, nonce, idempotency_key, submitted_hash, request, policy_hash, policy_path,
             ens_name, signer, outcome, time) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'requires_human', ?)",
            params![
                id,
                request.nonce(),
                idempotency_key,
                request.submitted_hash(),
                request.to_json(),
                policy.hash(),
                policy_path,
                ens_name,
                signer.to_string(),
                now.to_string()
            ],
        )?;
        Ok(self.0.last_insert_rowid())
    }

    pub fn set_decision(&self, number: i64, ruling: &Ruling, capsule: &str, now: Time) -> Result<()> {
        let update = "UPDATE payments SET outcome = ?, time = ?, capsule = ? WHERE number = ?";
        self.0.execute(update, params![ruling.decision.name(), now.to_string(), capsule, number])?;
        let mut statement = self.0.prepare("INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?)")?;
        for (Bucket { agent, scope, key }, total) in &ruling.spending {
            statement.execute([agent, scope.name(), key, &total.to_string()])?;
        }
        Ok(())
    }

    pub fn set_execution(&self, number: i64, execution: &Execution, capsule: &str) -> Result<()> {
        let update = "UPDATE payments SET execution = ?, transfer = ?, capsule = ? WHERE number = ?";
        self.0.execute(update, params![execution.state.name(), execution.transfer_id(), capsule, number])?;
        Ok(())
    }

    pub fn add_events(&self, number: i64, events: &[LedgerEvent]) -> Result<()> {
        let mut statement = self.0.prepare("INSERT INTO events VALUES (?, ?, ?, ?)")?;
        for event in events {
            statement.execute(params![i64::try_from(event.index)?, number, event.hash, event.json])?;
        }
        Ok(())
    }
}

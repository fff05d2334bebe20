//! The ledger's running totals. How they add up is the verifier's `Tally`; this only loads and stores them.

use anyhow::{Context, Result};
use capsule_verifier::{
    Time,
    internals::{Bucket, Scope, Spend},
    issue::{IssueError, Spending, Tally},
};
use rusqlite::{OptionalExtension, params};
use rust_decimal::Decimal;

use super::Books;

const DAMAGED: &str = "a spending total in the ledger is damaged";

fn running_total((millis, usd): (i64, String)) -> Result<(Time, Decimal)> {
    Time::from_unix_millis(millis).zip(usd.parse().ok()).context(DAMAGED)
}

impl Books<'_> {
    fn bucket_total(&self, Bucket { agent, scope, key }: &Bucket) -> Result<Decimal> {
        let mut statement =
            self.0.prepare_cached("SELECT usd FROM spending WHERE agent = ? AND scope = ? AND bucket = ?")?;
        let usd: Option<String> =
            statement.query_row([agent, scope.name(), key], |row| row.get(0)).optional()?;
        usd.map_or(Ok(Decimal::ZERO), |usd| usd.parse().context(DAMAGED))
    }

    /// The latest running total up to this time, or of all time.
    fn running_total(&self, agent: &str, until: Option<Time>) -> Result<Option<(Time, Decimal)>> {
        let mut statement = self.0.prepare_cached(
            "SELECT unix_millis, usd FROM running WHERE agent = ? AND unix_millis <= ? ORDER BY unix_millis DESC LIMIT 1",
        )?;
        let until = until.map_or(i64::MAX, Time::unix_millis);
        statement
            .query_row(params![agent, until], |row| row.try_into())
            .optional()?
            .map(running_total)
            .transpose()
    }

    pub fn add_spend(&self, spend: &Spend) -> Result<()> {
        let mut touched = Tally::default();
        for bucket in spend.buckets() {
            let total = self.bucket_total(&bucket)?;
            touched.buckets.insert(bucket, total);
        }
        for agent in spend.agents() {
            touched.running.insert(agent.into(), Vec::from_iter(self.running_total(agent, None)?));
        }
        touched.add(spend);
        self.store(&touched)
    }

    /// The keys of the providers that have been paid.
    pub fn paid_providers(&self) -> Result<Vec<String>> {
        let mut statement = self.0.prepare("SELECT DISTINCT bucket FROM spending WHERE scope = ?")?;
        Ok(statement.query_map([Scope::PerProvider.name()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn tally(&self) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut buckets = self.0.prepare("SELECT agent, scope, bucket, usd FROM spending")?;
        for row in buckets.query_map([], |row| <(String, String, String, String)>::try_from(row))? {
            let (agent, scope, key, usd) = row?;
            let scope = serde_json::from_value(scope.into()).context(DAMAGED)?;
            tally.buckets.insert(Bucket { agent, scope, key }, usd.parse().context(DAMAGED)?);
        }
        let mut running = self.0.prepare("SELECT agent, unix_millis, usd FROM running ORDER BY 1, 2")?;
        for row in running.query_map([], |row| <(String, i64, String)>::try_from(row))? {
            let (agent, millis, usd) = row?;
            tally.running.entry(agent).or_default().push(running_total((millis, usd))?);
        }
        Ok(tally)
    }

    pub fn replace_tally(&self, tally: &Tally) -> Result<()> {
        self.0.execute_batch("DELETE FROM spending; DELETE FROM running;")?;
        self.store(tally)
    }

    fn store(&self, tally: &Tally) -> Result<()> {
        let mut statement = self.0.prepare_cached("INSERT OR REPLACE INTO spending VALUES (?, ?, ?, ?)")?;
        for (Bucket { agent, scope, key }, total) in &tally.buckets {
            statement.execute([agent, scope.name(), key, &total.to_string()])?;
        }
        let mut statement = self.0.prepare_cached("INSERT OR REPLACE INTO running VALUES (?, ?, ?)")?;
        for (agent, totals) in &tally.running {
            for (time, total) in totals {
                statement.execute(params![agent, time.unix_millis(), total.to_string()])?;
            }
        }
        Ok(())
    }
}

impl Spending for Books<'_> {
    type Error = IssueError;

    fn in_bucket(&self, bucket: &Bucket) -> Result<Decimal, IssueError> {
        self.bucket_total(bucket).map_err(unreadable)
    }

    fn since(&self, agent: &str, time: Time) -> Result<Decimal, IssueError> {
        let total =
            |until| self.running_total(agent, until).map(|row| row.unwrap_or_default().1).map_err(unreadable);
        Ok(total(None)?.saturating_sub(total(Some(time))?))
    }
}

fn unreadable(error: anyhow::Error) -> IssueError {
    IssueError::Ledger(format!("{error:#}"))
}

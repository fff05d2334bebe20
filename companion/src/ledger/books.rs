//! The ledger's rows, inside one transaction.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    Decision, Execution, Key, Time,
    internals::LedgerEvent,
    issue::{Case, Decided, Head, Policy, Request, Writer},
};
use rusqlite::{OptionalExtension, Row, Transaction, params};

use crate::home::Home;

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

pub(super) const STORED: &str =
    "SELECT number, id, nonce, idempotency_key, submitted_hash, request, policy_hash, policy_path,
                      ens_name, signer, outcome, time, execution, transfer FROM payments";

impl Stored {
    pub(super) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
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

    /// Where the policy that it was emitted under is kept.
    pub fn policy_in_force(&self, home: &Home) -> Result<PathBuf> {
        self.policy_path.as_ref().map_or_else(|| home.policy_path(), |path| Ok(path.into()))
    }
}

impl Books<'_> {
    pub fn commit(self) -> Result<()> {
        self.0.commit().context("cannot write to the ledger, so nothing is recorded")
    }

    pub(super) fn payment_where(&self, column: &str, value: impl rusqlite::ToSql) -> Result<Option<Stored>> {
        let mut statement = self.0.prepare_cached(&format!("{STORED} WHERE {column} = ?"))?;
        Ok(statement.query_row([value], Stored::from_row).optional()?)
    }

    pub fn payment(&self, id: &str) -> Result<Stored> {
        self.payment_with_id(id)?.with_context(|| format!("there is no payment {id}. See `capsule log list`"))
    }

    pub fn payment_with_id(&self, id: &str) -> Result<Option<Stored>> {
        self.payment_where("id", id.trim())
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

    /// Each event that belongs to no payment, verified under its signer, oldest first.
    pub fn own_events(&self) -> Result<Vec<(Key, LedgerEvent)>> {
        let mut statement =
            self.0.prepare("SELECT signer, json FROM events WHERE payment IS NULL ORDER BY ledger_index")?;
        let mut events = vec![];
        for row in statement.query_map([], |row| row.try_into())? {
            let (signer, json): (String, String) = row?;
            let signer: Key = signer.parse()?;
            events.push((signer, signer.inspect_event(&json).context("an event of the ledger's own")?));
        }
        Ok(events)
    }

    /// The policy that it was emitted under, as it was then.
    pub fn policy(&self, stored: &Stored) -> Result<Policy> {
        let json: String =
            self.0.query_row("SELECT json FROM policies WHERE hash = ?", [&stored.policy_hash], |row| {
                row.get(0)
            })?;
        let policy = Policy::parse_accepted(&json)?;
        ensure!(policy.hash() == stored.policy_hash, "the stored policy is not the one that was signed");
        Ok(policy)
    }

    /// A pending payment's case, with its verified event.
    pub fn resume(&self, stored: &Stored) -> Result<(Case, LedgerEvent)> {
        let texts: Vec<String> = self.events(stored)?.into_iter().map(|(_, _, json)| json).collect();
        let request = Request::parse_complete(&stored.request)?;
        let (mut case, received) =
            Case::resume(request, self.policy(stored)?, &texts, stored.signer.parse()?)?;
        (case.ens_name, case.idempotency_key) = (stored.ens_name.clone(), stored.idempotency_key.clone());
        Ok((case, received))
    }

    /// What the next event follows.
    pub fn head(&self) -> Result<Head> {
        let query = "SELECT name, resumes_after, (SELECT json FROM events ORDER BY ledger_index DESC LIMIT 1) FROM ledger";
        let (name, resumes_after, latest): (String, i64, Option<String>) =
            self.0.prepare_cached(query)?.query_row([], |row| row.try_into())?;
        let after = |json: String| Head::after(&name, &json).context("the ledger's last event is damaged");
        let mut head = latest.map_or(Ok(Head::new(&name)), after)?;
        head.index = head.index.max(resumes_after.unsigned_abs());
        Ok(head)
    }

    /// Adds a payment as pending, and gives its number.
    pub(super) fn add_payment(
        &self,
        case: &Case,
        policy_path: Option<&str>,
        signer: Key,
        now: Time,
    ) -> Result<i64> {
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

    /// Stores the writer's events, and with them the decision, if one was made.
    pub fn add_decision(&self, number: i64, decided: &Decided, writer: Writer<'_>) -> Result<()> {
        if let Some((capsule, report)) = &decided.capsule {
            report.payment().map_or(Ok(()), |payment| self.await_authorization(number, payment))?;
            let update = "UPDATE payments SET outcome = ?, time = ?, capsule = ? WHERE number = ?";
            self.0.execute(
                update,
                params![decided.ruling.decision.name(), writer.now().to_string(), capsule, number],
            )?;
        }
        decided.ruling.spend.iter().try_for_each(|spend| self.add_spend(spend))?;
        self.add_events(number, &writer.into_events())
    }

    pub fn add_own_events(&self, writer: Writer<'_>, signer: Key) -> Result<()> {
        writer.into_events().iter().try_for_each(|event| self.add_own_event(event, signer))
    }

    pub fn add_own_event(&self, event: &LedgerEvent, signer: Key) -> Result<()> {
        let values = params![i64::try_from(event.index)?, event.hash, event.json, signer.to_string()];
        Ok(self.0.execute("INSERT INTO events VALUES (?, NULL, ?, ?, ?)", values).map(drop)?)
    }

    pub(super) fn set_execution(&self, number: i64, execution: &Execution, capsule: &str) -> Result<()> {
        let update = "UPDATE payments SET execution = ?, transfer = ?, capsule = ? WHERE number = ?";
        self.0.execute(update, params![execution.state.name(), execution.transfer_id(), capsule, number])?;
        Ok(())
    }

    pub(super) fn add_events(&self, number: i64, events: &[LedgerEvent]) -> Result<()> {
        let mut statement = self.0.prepare("INSERT INTO events VALUES (?, ?, ?, ?, NULL)")?;
        for event in events {
            statement.execute(params![i64::try_from(event.index)?, number, event.hash, event.json])?;
        }
        Ok(())
    }
}

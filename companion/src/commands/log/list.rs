//! `capsule log list`.

use anyhow::Result;
use capsule_verifier::{
    Decision, Time,
    internals::{Cap, Scope},
    issue::Request,
    text::visible,
};
use rayon::prelude::*;
use rust_decimal::Decimal;
use serde::Serialize;

use crate::{
    args::List,
    briefing::waiting_rule,
    commands::outcome::decision_cell,
    files,
    home::{self, Home},
    ledger::{Books, Stored, Which},
    terminal::{self, Cell, DIM, PLAIN, Screen, cell},
};

#[derive(Serialize)]
struct Listing {
    payments: Vec<Payment>,
    budgets: Vec<Budget>,
}

#[derive(Serialize)]
struct Payment {
    id: String,
    time: String,
    outcome: Decision,
    execution: Option<String>,
    agent: String,
    task: String,
    /// Only with `--pending`.
    rule: Option<String>,
    amount_usd: String,
    payee: String,
    expiry: Time,
    idempotency_key: Option<String>,
}

#[derive(Serialize)]
struct Budget {
    agent: String,
    scope: Scope,
    bucket: String,
    cap_usd: Decimal,
    spent_usd: Decimal,
    left_usd: Decimal,
    #[serde(skip)]
    name: String,
}

pub fn run(books: &Books<'_>, args: &List, home: &Home) -> Result<()> {
    let now = home::moment()?.now.max(books.head()?.time);
    let state = if args.pending { Which::Pending } else { Which::All };
    let period = args.during.period()?.map_or(Which::All, Which::WithEventIn);
    let stored = books.latest_payments(&[state, period], args.last)?;
    let rule = |stored| if args.pending { waiting_rule(books, stored) } else { Ok(None) };
    let rules: Vec<_> = stored.iter().map(rule).collect::<Result<_>>()?;
    let payments = stored.into_par_iter().zip(rules).map(|(stored, rule)| Payment::of(stored, rule));
    let listing =
        Listing { payments: payments.collect::<Result<_>>()?, budgets: budgets(books, args, now, home)? };
    if args.json {
        return terminal::print_raw(&format!("{}\n", visible(&serde_json::to_string(&listing)?)));
    }
    let mut screen = Screen::default();
    if listing.payments.is_empty() {
        screen.line(PLAIN, if args.pending { "No payment waits for a person." } else { "No payments yet." });
    }
    let rows: Vec<_> =
        listing.payments.into_par_iter().map(|payment| payment.row(now, args.pending)).collect();
    screen
        .table("", &rows)
        .section("Budgets", &listing.budgets.iter().map(Budget::row).collect::<Vec<_>>())
        .print()
}

impl Payment {
    fn of(stored: Stored, rule: Option<String>) -> Result<Self> {
        let request = Request::parse_complete(&stored.request)?;
        Ok(Self {
            id: stored.id,
            time: stored.time,
            outcome: stored.outcome,
            execution: stored.execution,
            agent: request.agent().into(),
            task: request.task().into(),
            amount_usd: request.amount_usd().into(),
            payee: request.payee(),
            expiry: request.expiry(),
            idempotency_key: stored.idempotency_key,
            rule,
        })
    }

    fn row(self, now: Time, is_for_approver: bool) -> Vec<Cell> {
        let is_stale = self.outcome == Decision::RequiresHuman && self.expiry < now;
        let mut row = vec![
            cell(PLAIN, self.id),
            cell(DIM, Time::parse(&self.time).map_or(self.time, Time::readable)),
            decision_cell(self.outcome),
            cell(PLAIN, format!("{} USD", self.amount_usd)),
            cell(PLAIN, self.agent),
            cell(PLAIN, self.payee),
        ];
        if is_for_approver {
            row.extend([cell(PLAIN, self.task), cell(PLAIN, self.rule.unwrap_or("no rule".into()))]);
        }
        row.push(cell(PLAIN, self.execution.or(is_stale.then(|| "expired".into())).unwrap_or_default()));
        row
    }
}

/// A policy that is broken or elsewhere must not hide the payments.
fn budgets(books: &Books<'_>, args: &List, now: Time, home: &Home) -> Result<Vec<Budget>> {
    let policy =
        args.policy.clone().map_or_else(|| home.policy_path(), Ok).and_then(|path| files::read_policy(&path));
    let caps = match policy {
        Ok(policy) => policy.caps(now, &books.paid_providers()?),
        Err(error) => {
            terminal::complain("warning", &format!("no budgets are shown: {error:#}"));
            vec![]
        }
    };
    caps.into_iter().map(|cap| Ok(Budget::of(cap.spent(books)?, cap))).collect()
}

impl Budget {
    fn of(spent_usd: Decimal, cap: Cap) -> Self {
        let left_usd = cap.usd.saturating_sub(spent_usd).max(Decimal::ZERO);
        Self {
            name: cap.name(),
            agent: cap.agent,
            scope: cap.scope,
            bucket: cap.label,
            cap_usd: cap.usd,
            spent_usd,
            left_usd,
        }
    }

    fn row(&self) -> Vec<Cell> {
        let amounts = match self.scope {
            Scope::PerTx => format!("{} USD", self.cap_usd),
            _ => format!("{} of {} USD left", self.left_usd, self.cap_usd),
        };
        vec![cell(PLAIN, &self.agent), cell(PLAIN, &self.name), cell(PLAIN, amounts)]
    }
}

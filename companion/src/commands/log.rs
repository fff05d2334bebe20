//! `capsule log`.

use std::path::Path;

use anyhow::Result;
use capsule_verifier::{
    Time,
    issue::{Cap, Request, Scope},
    text::count,
};
use rust_decimal::Decimal;
use serde_json::json;

use super::outcome::decision_cell;
use crate::{
    args::Log,
    exit::Exit,
    files,
    home::{self, Home},
    ledger::{Books, Ledger, check},
    terminal::{self, DIM, GREEN, PLAIN, RED, Screen, cell},
};

pub fn run(args: Log, home: &Home) -> Result<Exit> {
    let mut ledger = Ledger::open(home)?;
    match args {
        Log::List { pending, last, policy, json } => {
            let policy = policy.map_or_else(|| home.policy_path(), Ok);
            list(&ledger.read()?, pending, last, policy, json)?;
        }
        Log::Verify { head, json } => {
            return verify(&ledger.read()?, home, head.map(|hash| format!("{hash:x}")), json);
        }
        Log::Backup { file } => {
            ledger.back_up(&file)?;
            Screen::default()
                .line(PLAIN, &format!("Wrote {}. The key is not in it.", file.display()))
                .print()?;
        }
    }
    Ok(Exit::Success)
}

fn list(
    books: &Books<'_>,
    pending: bool,
    last: Option<u32>,
    policy: Result<impl AsRef<Path>>,
    as_json: bool,
) -> Result<()> {
    let now = home::moment()?.now;
    let (mut objects, mut rows) = (vec![], vec![]);
    books.each_payment(pending, last, |stored| {
        let request = Request::parse_complete(&stored.request)?;
        let (agent, usd, payee) = (request.agent(), request.amount_usd(), request.payee());
        if as_json {
            let (id, time, outcome, execution) = (stored.id, stored.time, stored.outcome, stored.execution);
            objects.push(json!({ "id": id, "time": time, "outcome": outcome, "execution": execution, "agent": agent,
                "amount_usd": usd, "payee": payee, "expiry": request.expiry(), "idempotency_key": stored.idempotency_key }).to_string());
            return Ok(());
        }
        let is_stale = stored.outcome == capsule_verifier::Decision::RequiresHuman && request.expiry() < now;
        let state = stored.execution.or(is_stale.then(|| "expired".into())).unwrap_or_default();
        let time = Time::parse(&stored.time).map_or(stored.time, Time::readable);
        let texts = [format!("{usd} USD"), agent.into(), payee, state].map(|text| cell(PLAIN, text));
        rows.push([vec![cell(PLAIN, stored.id), cell(DIM, time), decision_cell(stored.outcome)], texts.to_vec()].concat());
        Ok(())
    })?;
    // A policy that is broken or elsewhere must not hide the payments.
    let caps = policy
        .and_then(|path| files::read_policy(path.as_ref()))
        .map(|policy| policy.caps(now))
        .unwrap_or_else(|error| {
            terminal::complain("warning", &format!("no budgets are shown: {error:#}"));
            vec![]
        });
    let budgets = budgets(books, caps)?;
    let left = |cap: &Cap, spent: &Decimal| cap.usd.saturating_sub(*spent).max(Decimal::ZERO).to_string();
    if as_json {
        let budgets = budgets.iter().map(|(cap, spent)| {
            json!({ "agent": cap.bucket.agent, "scope": cap.bucket.scope.name(), "bucket": cap.bucket.key,
                "cap_usd": cap.usd.to_string(), "spent_usd": spent.to_string(), "left_usd": left(cap, spent) })
        });
        let line = format!(
            r#"{{"payments":[{}],"budgets":{}}}"#,
            objects.join(","),
            json!(budgets.collect::<Vec<_>>())
        );
        return terminal::print_raw(&format!("{}\n", capsule_verifier::text::visible(&line)));
    }
    let budgets = budgets.iter().map(|(cap, spent)| {
        let amounts = if cap.bucket.scope == Scope::PerTx {
            format!("{} USD", cap.usd)
        } else {
            format!("{} of {} USD left", left(cap, spent), cap.usd)
        };
        vec![cell(PLAIN, &cap.bucket.agent), cell(PLAIN, cap.bucket.cap_name()), cell(PLAIN, amounts)]
    });
    let mut screen = Screen::default();
    if rows.is_empty() {
        screen.line(PLAIN, if pending { "No payment waits for a person." } else { "No payments yet." });
    }
    screen.table("", &rows).section("Budgets", &budgets.collect::<Vec<_>>()).print()
}

/// Each cap with what is spent under it. A cap for each provider alike is listed for each one that was paid.
fn budgets(books: &Books<'_>, caps: Vec<Cap>) -> Result<Vec<(Cap, Decimal)>> {
    let mut budgets = vec![];
    for cap in caps {
        let totals = books.totals(&cap.bucket)?;
        if totals.is_empty() {
            budgets.push((cap.clone(), Decimal::ZERO));
        }
        budgets.extend(totals.into_iter().map(|(bucket, spent)| (Cap { bucket, usd: cap.usd }, spent)));
    }
    Ok(budgets)
}

fn verify(books: &Books<'_>, home: &Home, earlier_head: Option<String>, as_json: bool) -> Result<Exit> {
    let checked = check::check(books, &home.known_signers()?, earlier_head.as_deref());
    let mut screen = Screen::default();
    let json = match &checked {
        Ok(check::Sound { payments, head, earlier_head }) => {
            let size = format!("{} and {}", count(*payments, "payment"), count(head.index as usize, "event"));
            screen.line(GREEN, &format!("✓ The ledger is sound: {size}, and the totals add up."));
            if let Some(place) = earlier_head {
                screen.line(PLAIN, &format!("It still holds the earlier head, as event {place}."));
            }
            screen.line(PLAIN, &format!("Head to publish: {}", head.hash));
            json!({ "sound": true, "payments": payments, "events": head.index, "head": head.hash, "earlier_head_index": earlier_head })
        }
        Err(fault) => {
            screen.line(RED, &format!("✗ The ledger is not sound: {fault:#}"));
            json!({ "sound": false, "reason": format!("{fault:#}") })
        }
    };
    if as_json {
        terminal::print_json(&json)?
    } else {
        screen.print()?
    }
    Ok(if checked.is_ok() { Exit::Success } else { Exit::Failed })
}

//! `capsule log`.

pub mod show;

use std::path::Path;

use anyhow::Result;
use capsule_verifier::{
    Time,
    internals::{Cap, Scope},
    issue::Request,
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
    ledger::{Books, Ledger, Which, check},
    terminal::{self, DIM, GREEN, PLAIN, RED, Screen, cell},
};

pub fn run(args: Log, home: &Home) -> Result<Exit> {
    let mut ledger = Ledger::open(home)?;
    match args {
        Log::List { pending, last, policy, json } => {
            let policy = policy.map_or_else(|| home.policy_path(), Ok);
            list(&ledger.read()?, pending, last, policy, json)?;
        }
        Log::Show { id, json } => show::run(&ledger.read()?, &id, json, home)?,
        Log::Verify { head, json } => {
            return verify(&ledger.read()?, home, head.map(|hash| format!("{hash:x}")), json);
        }
        Log::CorrectClock => correct_clock(ledger.write()?, home)?,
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
    let now = home::moment()?.now.max(books.head()?.time);
    let (mut objects, mut rows) = (vec![], vec![]);
    books.each_payment(if pending { Which::Pending } else { Which::All }, last, |stored| {
        let request = Request::parse_complete(&stored.request)?;
        let (agent, usd, payee) = (request.agent(), request.amount_usd(), request.payee());
        let rule = pending.then(|| show::waiting_rule(books, &stored)).transpose()?.flatten();
        if as_json {
            let (id, time, outcome, execution) = (stored.id, stored.time, stored.outcome, stored.execution);
            objects.push(json!({ "id": id, "time": time, "outcome": outcome, "execution": execution, "agent": agent,
 "task": request.task(), "rule": rule,
                "amount_usd": usd, "payee": payee, "expiry": request.expiry(), "idempotency_key": stored.idempotency_key }).to_string());
            return Ok(());
        }
        let is_stale = stored.outcome == capsule_verifier::Decision::RequiresHuman && request.expiry() < now;
        let state = stored.execution.or(is_stale.then(|| "expired".into())).unwrap_or_default();
        let time = Time::parse(&stored.time).map_or(stored.time, Time::readable);
        let (task, rule) = (if pending { request.task() } else { "" }, rule.unwrap_or_default());
        let texts = [format!("{usd} USD"), agent.into(), payee, state, task.into(), rule].map(|text| cell(PLAIN, text));
        rows.push([vec![cell(PLAIN, stored.id), cell(DIM, time), decision_cell(stored.outcome)], texts.to_vec()].concat());
        Ok(())
    })?;
    // A policy that is broken or elsewhere must not hide the payments.
    let providers = books.paid_providers()?;
    let caps = policy
        .and_then(|path| files::read_policy(path.as_ref()))
        .map(|policy| policy.caps(now, &providers))
        .unwrap_or_else(|error| {
            terminal::complain("warning", &format!("no budgets are shown: {error:#}"));
            vec![]
        });
    let budgets = caps.into_iter().map(|cap| Ok((cap.spent(books)?, cap))).collect::<Result<Vec<_>>>()?;
    let left = |cap: &Cap, spent: &Decimal| cap.usd.saturating_sub(*spent).max(Decimal::ZERO).to_string();
    if as_json {
        let budgets = budgets.iter().map(|(spent, cap)| {
            json!({ "agent": cap.agent, "scope": cap.scope.name(), "bucket": cap.label,
                "cap_usd": cap.usd.to_string(), "spent_usd": spent.to_string(), "left_usd": left(cap, spent) })
        });
        let line = format!(
            r#"{{"payments":[{}],"budgets":{}}}"#,
            objects.join(","),
            json!(budgets.collect::<Vec<_>>())
        );
        return terminal::print_raw(&format!("{}\n", capsule_verifier::text::visible(&line)));
    }
    let budgets = budgets.iter().map(|(spent, cap)| {
        let amounts = if cap.scope == Scope::PerTx {
            format!("{} USD", cap.usd)
        } else {
            format!("{} of {} USD left", left(cap, spent), cap.usd)
        };
        vec![cell(PLAIN, &cap.agent), cell(PLAIN, cap.name()), cell(PLAIN, amounts)]
    });
    let mut screen = Screen::default();
    if rows.is_empty() {
        screen.line(PLAIN, if pending { "No payment waits for a person." } else { "No payments yet." });
    }
    screen.table("", &rows).section("Budgets", &budgets.collect::<Vec<_>>()).print()
}

fn correct_clock(books: Books<'_>, home: &Home) -> Result<()> {
    let (issuer, head) = (home.issuer()?, books.head()?);
    let ahead = head.time.readable();
    let Some(event) = issuer.correct_clock(home::moment()?, head) else {
        return Screen::default()
            .line(PLAIN, "The clock is not behind the ledger, so nothing was signed.")
            .print();
    };
    let mut tally = books.tally()?;
    tally.correct_clock(event.time);
    books.replace_tally(&tally)?;
    books.add_own_event(&event, issuer.key())?;
    books.commit()?;
    let done = format!("Signed that the clock went back from {ahead} to {}.", event.time.readable());
    Screen::default()
        .line(PLAIN, &done)
        .line(PLAIN, "What was allowed under the later dates counts against today's budgets too.")
        .print()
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

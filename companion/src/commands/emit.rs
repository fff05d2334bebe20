//! `capsule emit`.

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Decision,
    internals::{RuleResult, RulingFields},
    issue::{Case, Request, Ruling},
};
use serde_json::json;

use super::outcome::{decision_cell, deliver, report_pending};
use crate::{
    args::Emit,
    destination::Destination,
    exit::Exit,
    files,
    home::{self, Home},
    ledger::{Books, Ledger, Stored},
    terminal::{self, BOLD, DIM, PLAIN, RED, Screen, cell},
};

pub fn run(args: &Emit, home: &Home) -> Result<Exit> {
    let (issuer, mut ledger) = (home.issuer()?, Ledger::open(home)?);
    let policy = files::read_policy(&args.policy.clone().map_or_else(|| home.policy_path(), Ok)?)?;
    let text = files::read_text(&args.request)?;

    let books = if args.dry_run { ledger.read()? } else { ledger.write()? };
    // The clock is read under the lock, so that times follow the ledger's order.
    let moment = home::moment()?;
    let request = Request::parse(&text, &moment).with_context(|| args.request.display().to_string())?;
    if let Some(earlier) = earlier_attempt(&books, &request, args)? {
        return repeat(books, &earlier, args, home);
    }
    let mut case = Case::new(request, policy, &moment);
    (case.ens_name, case.idempotency_key) = (args.ens_name.clone(), args.idempotency_key.clone());
    let mut writer = issuer.writer(moment, books.head()?)?;
    let decided = writer.decide(&case, None, &books)?;
    if args.dry_run {
        return explain(&case, &decided.ruling, args);
    }

    let policy_path = args.policy.as_deref().map(std::path::absolute).transpose()?;
    let policy_path = policy_path.as_deref().and_then(|path| path.to_str());
    let number = books.add_payment(&case, policy_path, issuer.key(), writer.now())?;
    books.add_decision(number, &decided, writer)?;
    let Some((capsule, report)) = decided.capsule else {
        books.commit()?;
        return report_pending(&case.id, false, &args.out).map(|()| Exit::Pending);
    };
    let destination = Destination::check(&args.out, &case.id, None, home)?;
    books.commit()?;
    deliver(&case.id, &capsule, Some(report), &destination, false, &args.out)?;
    Ok(Exit::of_decision(decided.ruling.decision))
}

/// The payment that this call retries. A nonce that is used again without being a retry is an error.
fn earlier_attempt(books: &Books<'_>, request: &Request, args: &Emit) -> Result<Option<Stored>> {
    if let Some(key) = &args.idempotency_key
        && let Some(earlier) = books.payment_with_idempotency_key(key)?
    {
        let is_same = earlier.submitted_hash == request.submitted_hash();
        ensure!(
            is_same,
            "the idempotency key \"{key}\" belongs to {}, which was another request",
            earlier.id
        );
        return Ok(Some(earlier));
    }
    match books.payment_with_nonce(request.nonce())? {
        Some(Stored { id, nonce, time, .. }) => {
            bail!("the nonce {nonce} was used by {id} at {time}, so this request is a replay")
        }
        None => Ok(None),
    }
}

fn repeat(books: Books<'_>, earlier: &Stored, args: &Emit, home: &Home) -> Result<Exit> {
    if earlier.outcome == Decision::RequiresHuman {
        return report_pending(&earlier.id, true, &args.out).map(|()| Exit::Pending);
    } else if args.dry_run {
        terminal::complain("repeated", &format!("this idempotency key was decided as {}", earlier.id));
        return Ok(Exit::Repeated);
    }
    let capsule = books.capsule(earlier)?;
    drop(books);
    let destination = Destination::check(&args.out, &earlier.id, Some(&capsule), home)?;
    deliver(&earlier.id, &capsule, None, &destination, true, &args.out).map(|()| Exit::Repeated)
}

fn explain(case: &Case, ruling: &Ruling, args: &Emit) -> Result<Exit> {
    let RulingFields { decision, rule, deny_code, terms, caps, .. } = &**ruling;
    let rules = case.trace();
    if args.out.json {
        let explained = json!({ "dry_run": true, "outcome": decision, "rule": rule, "deny_code": deny_code, "terms": terms, "rules": rules, "caps": caps });
        terminal::print_json(&explained)?;
    } else {
        let rules = rules.iter().flat_map(|trace| {
            let style = if trace.result == RuleResult::Matched { BOLD } else { PLAIN };
            let head = vec![
                cell(style, &trace.id),
                cell(style, trace.result.label()),
                cell(PLAIN, format!("{} when {}", trace.effect.name(), trace.when)),
            ];
            let values = trace.values.iter().map(|(path, value)| {
                vec![cell(PLAIN, ""), cell(PLAIN, ""), cell(DIM, format!("{path} is {value}"))]
            });
            [head].into_iter().chain(values)
        });
        let caps = caps.iter().map(|cap| vec![cell(if cap.exceeded { RED } else { PLAIN }, &cap.sentence)]);
        let why = deny_code
            .as_deref()
            .or(rule.as_deref())
            .unwrap_or("no rule matches, so the policy's default decides");
        Screen::default()
            .table(
                "",
                &[vec![cell(BOLD, "Dry run, nothing recorded:"), decision_cell(*decision), cell(PLAIN, why)]],
            )
            .section("Terms", &Vec::from_iter(terms.iter().map(|terms| vec![cell(PLAIN, terms.describe())])))
            .section("Rules", &rules.collect::<Vec<_>>())
            .section("Caps", &caps.collect::<Vec<_>>())
            .print()?;
    }
    // Only a recorded allow exits 0, so that `capsule emit … && pay` never pays on a dry run.
    Ok(if *decision == Decision::Allow { Exit::Unconfirmed } else { Exit::of_decision(*decision) })
}

//! `capsule emit`.

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    Decision,
    internals::{RuleResult, RulingFields},
    issue::{Case, IssueError, Moment, Policy, Purchase, Request, Ruling},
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
    let mut ledger = Ledger::open(home)?;
    let policy = files::read_policy(&args.policy.clone().map_or_else(|| home.policy_path(), Ok)?)?;
    let path = args.request.as_ref().or(args.purchase.x402.as_ref()).context("name a request")?;
    let text = files::read_text(path)?;
    let books = if args.dry_run { ledger.read()? } else { ledger.write()? };
    // The clock and the key are read under the lock, so that both follow the ledger's order.
    let moment = home::moment()?;
    let issuer = home.issuer()?;
    let request = request(args, &text, &policy, &moment).with_context(|| path.display().to_string())?;
    if let Some(earlier) = earlier_attempt(&books, &request, args)? {
        return repeat(books, &earlier, args, home);
    }
    let mut case = Case::new(request, policy, &moment);
    case.ens_name = args.ens_name.clone();
    case.idempotency_key = args.idempotency_key.clone();
    if args.dry_run {
        books.require_new_nonce(&case.request)?;
        let decided = issuer.writer(moment, books.head()?)?.decide(&case, None, &books)?;
        return explain(&case, &decided.ruling, args);
    }
    let policy_path = args.policy.as_deref().map(std::path::absolute).transpose()?;
    let policy_path = policy_path.as_deref().and_then(|path| path.to_str());
    let decided = books.decide_new(&case, policy_path, &issuer, moment)?;
    let Some((capsule, report)) = decided.capsule else {
        books.commit()?;
        return report_pending(&case.id, false, &args.out).map(|()| Exit::Pending);
    };
    let destination = Destination::check(&args.out, &case.id, None, home)?;
    books.commit()?;
    ledger.close_during(|| deliver(&case.id, &capsule, Some(report), &destination, false, &args.out))?;
    Ok(Exit::of_decision(decided.ruling.decision))
}

fn request(args: &Emit, text: &str, policy: &Policy, moment: &Moment) -> Result<Request, IssueError> {
    let flags = &args.purchase;
    let (Some(url), Some(agent), Some(task)) = (&flags.url, &flags.agent, &flags.task) else {
        return Request::parse(text, moment);
    };
    let method = flags.method.as_deref().unwrap_or("GET");
    let purchase = Purchase { challenge: text, url, method, agent, task, payer: flags.payer };
    Request::of_purchase(&purchase, policy, moment)
}

/// The payment that this call retries.
fn earlier_attempt(books: &Books<'_>, request: &Request, args: &Emit) -> Result<Option<Stored>> {
    let Some(key) = &args.idempotency_key else { return Ok(None) };
    let Some(earlier) = books.payment_with_idempotency_key(key)? else { return Ok(None) };
    let is_same = earlier.submitted_hash == request.submitted_hash();
    ensure!(is_same, "the idempotency key \"{key}\" belongs to {}, which was another request", earlier.id);
    Ok(Some(earlier))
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

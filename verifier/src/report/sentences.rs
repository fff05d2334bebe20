//! The two sentences that lead a report: why it has its verdict, and what the proof says.

use crate::{
    check::{Check, Concern, Status, Verdict},
    formats::{evidence::Evidence, sbo3l::replay::Replayed},
    text::{abbreviate, capitalised, clip},
    trust::Signer,
};

pub(super) fn reason(verdict: Verdict, evidence: &Evidence<'_>) -> String {
    let checks = &evidence.checks;
    let first_with =
        |status| checks.iter().find(|check| check.status == status).map_or("", |check| &check.detail);
    match verdict {
        Verdict::Verified => all_passed(evidence),
        Verdict::Intact => format!("{} {}", all_passed(evidence), first_with(Status::Skipped)),
        Verdict::Incomplete => {
            format!("Nothing failed, but not everything could be checked. {}", remedies(checks))
        }
        Verdict::Failed | Verdict::Unreadable => first_with(Status::Failed).into(),
    }
}

fn all_passed(evidence: &Evidence<'_>) -> String {
    let of_format = || evidence.checks.iter().filter(|check| check.concern == Concern::Format);
    let replayed = match evidence.decision().and_then(|decision| decision.replayed) {
        None => "",
        Some(Replayed::Allowed | Replayed::Denied | Replayed::TooLarge) => {
            ", and the policy gives the same decision"
        }
        Some(Replayed::Approved | Replayed::ApprovedOverBudget | Replayed::Rejected) => {
            ", and the decision follows a person's answer, as the policy provides"
        }
        Some(Replayed::BudgetUsedUp) => {
            ". The policy's rules allow this payment, and you have only the issuer's word that a budget was already used up"
        }
    };
    format!(
        "{} of {} checks passed{replayed}.",
        of_format().filter(|check| check.is_passed()).count(),
        of_format().count()
    )
}

/// What the user can get, or where there is nothing to get, why checks were skipped.
fn remedies(checks: &[Check]) -> String {
    let has_remedy = checks.iter().any(Check::is_lacking);
    let told =
        checks.iter().filter(|check| check.status == Status::Skipped && check.is_lacking() == has_remedy);
    let mut details: Vec<&str> = told.map(|check| &*check.detail).collect();
    details.dedup();
    details.join(" ")
}

pub(super) fn claim(verdict: Verdict, clause: &str, signers: &[Signer]) -> String {
    let clause = clip(clause, 400);
    if !verdict.is_sound() {
        return format!("The file claims that {clause}.");
    }
    let signed = match signers.first() {
        Some(Signer { confirmed_as: Some(holder), .. }) if verdict == Verdict::Verified => {
            format!(", signed by {holder}")
        }
        Some(first) if verdict == Verdict::Intact => {
            let unconfirmed = signers.iter().find(|signer| signer.confirmed_as.is_none()).unwrap_or(first);
            format!(", signed by the unconfirmed key {}", abbreviate(&unconfirmed.key.to_string()))
        }
        _ => String::new(),
    };
    format!("{}{signed}.", capitalised(&clause))
}

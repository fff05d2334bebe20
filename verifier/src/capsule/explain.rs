//! A capsule told at length, for the page.

use super::{bundle::Bundle, steps::NO_EXECUTION, structure::Capsule};
use crate::{
    Time,
    check::{Check, Fact, Status},
    policy::explain::{CapUse, RuleTrace},
    report::Findings,
    text::{abbreviate, clip, count},
};

/// What a report leaves out for brevity. It is empty for the other formats.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The questions that a reader has, each with its answer.
    pub story: Vec<Fact>,
    /// The policy, rule by rule.
    pub rules: Vec<RuleTrace>,
    /// The amount against each cap that applies.
    pub caps: Vec<CapUse>,
    /// The audit chain.
    pub chain: Vec<ChainEvent>,
    /// The place in `chain` of this proof's decision.
    pub decision: Option<usize>,
    /// The place in `chain` of the first event at fault.
    pub broken: Option<usize>,
    /// Whether the whole chain is verified.
    pub chain_holds: bool,
}

/// One link of the audit chain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChainEvent {
    /// Its type.
    pub kind: String,
    /// Its time.
    pub time: Time,
    /// The ends of its hash.
    pub hash: String,
}

/// `amount` is the reading under which the policy was replayed.
pub(crate) fn explain(
    findings: &Findings,
    capsule: Option<&Capsule<'_>>,
    bundle: Option<&Bundle<'_>>,
    amount: Option<f64>,
) -> Explanation {
    let mut explanation = Explanation { story: story(findings, capsule, bundle), ..Explanation::default() };
    if let Some(Capsule { policy: Some(policy), request, outer, .. }) = capsule {
        let amount = amount.unwrap_or_else(|| crate::policy::engine::amount_readings(request)[0]);
        let caps = policy.caps(request, outer.decision.receipt.issued_at).unwrap_or_default();
        explanation.rules = policy.trace(request, amount);
        explanation.caps = caps.iter().map(|cap| CapUse::new(cap, request, None)).collect();
    }
    if let Some(bundle) = bundle {
        let events = bundle.chain.iter().map(|signed| ChainEvent {
            kind: clip(signed.event.kind, 60),
            time: signed.event.ts,
            hash: abbreviate(&clip(signed.event_hash, 64)),
        });
        let check = findings.checks.iter().find(|check| check.id == super::AUDIT_CHAIN.id);
        explanation.chain = events.collect();
        explanation.decision = bundle.decision_index();
        explanation.broken = check.and_then(event_at_fault);
        explanation.chain_holds = check.is_some_and(Check::is_passed);
    }
    explanation
}

fn event_at_fault(check: &Check) -> Option<usize> {
    check.path.as_ref()?.split_once("/audit_chain_segment/")?.1.split('/').next()?.parse().ok()
}

fn story(findings: &Findings, capsule: Option<&Capsule<'_>>, bundle: Option<&Bundle<'_>>) -> Vec<Fact> {
    let Some(payment) = &findings.payment else { return vec![] };
    let asked = capsule.map(|Capsule { request: it, .. }| {
        let intent = it.intent.replace('_', " ");
        format!(
            "To pay {} USD in {} on {} to {} ({intent}).",
            &*it.amount.value,
            &*it.token,
            &*it.chain,
            it.payee()
        )
    });
    let policy = format!(
        "{}, hash {}.",
        payment.policy_id.as_deref().unwrap_or("Not included"),
        abbreviate(&payment.policy_hash)
    );
    let decided =
        payment.steps.iter().rposition(|step| matches!(step.title, "Allowed" | "Denied" | "Referred"));
    let told = |step: &super::Step| {
        let caveat = if step.signed { "" } else { " No signature covers this claim." };
        match step.title {
            NO_EXECUTION => format!("There is {}.{caveat}", step.detail),
            title => format!("{title}: {}.{caveat}", step.detail),
        }
    };
    let (decision, execution) = match payment.steps.split_at(decided.unwrap_or_default()).1 {
        [decision, .., latest] => (Some(told(decision)), told(latest)),
        rest => (rest.first().map(told), "Nothing that this proof records.".into()),
    };
    let events = bundle.map_or("The capsule holds no audit chain.".into(), |bundle| {
        let event = &bundle.audit_event.event;
        format!("Event {} of a chain of {}: {}.", event.seq, count(bundle.chain.len(), "event"), event.id)
    });
    let rows = [
        ("Who acted?", Some(format!("The agent {}.", payment.agent))),
        ("What did they ask?", asked),
        ("When?", Some(format!("{}, by the issuer's clock.", payment.time.readable()))),
        ("Under which policy?", Some(policy)),
        ("What did it decide?", decision),
        ("What was executed?", Some(execution)),
        ("Which events link it?", Some(events)),
        ("Was anything altered?", Some(alteration(findings, payment.sealed).into())),
    ];
    rows.into_iter()
        .filter_map(|(question, answer)| Some(Fact { label: question, value: clip(&answer?, 700) }))
        .collect()
}

fn alteration(findings: &Findings, sealed: bool) -> &'static str {
    let (of_content, signer) = findings.checks.split_at(findings.checks.len().saturating_sub(1));
    let any = |status| of_content.iter().any(|check| check.status == status);
    if any(Status::Failed) {
        "Yes, or it was wrongly made: see the failed check."
    } else if any(Status::Skipped) {
        "That cannot be told until the missing parts are supplied."
    } else if !signer.iter().all(Check::is_passed) {
        "Not since its own key signed it. But that key is not confirmed as the issuer's."
    } else if sealed {
        "No. The seal covers every value in the file."
    } else {
        "Nothing that is signed. The unsigned claims could have been."
    }
}

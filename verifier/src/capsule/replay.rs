//! `policy_replay`: the policy, asked again, gives the recorded decision.

use rust_decimal::Decimal;

use super::{
    POLICY_REPLAY,
    bundle::{Bundle, HUMAN_APPROVED},
    envelope::{REQUEST, SNAPSHOT},
    structure::Capsule,
};
use crate::{
    Decision, Unreadable,
    check::{Check, Fault, Rule},
    policy::{
        Policy,
        budget::{BUDGET_EXCEEDED, Cap},
        engine::{Flaw, Outcome, amount_readings},
    },
};

/// The clocks of agent and issuer may differ by this many seconds.
const EXPIRY_GRACE: i32 = 120;

const OTHER_DECISION: Rule = Rule(
    "replay.decision_mismatch",
    "The policy in this proof does not give the recorded decision. The issuer signed something that their own \
     policy contradicts.",
);
const OTHER_REASON: Rule = Rule(
    "replay.reason_mismatch",
    "The policy decides this request by another rule or for another reason than recorded.",
);
const NO_ANSWER: Rule = Rule(
    "replay.no_human_answer",
    "The policy asks a person to decide this payment, but the chain records no answer.",
);
const OVER_CAP: Rule =
    Rule("replay.over_cap", "The payment was allowed although it is larger than the policy's cap.");
const EXPIRED: Rule = Rule("replay.expired", "The payment was allowed after its request had expired.");

/// The check, and the reading of the amount that it was made under.
pub(super) struct Replay {
    pub check: Check,
    pub amount: f64,
}

/// `chain` is the bundle, if its chain is verified.
pub(super) fn check(
    capsule: &Capsule<'_>,
    policy: &Policy,
    chain: Option<&Bundle<'_>>,
) -> Result<Replay, Unreadable> {
    let mut replays = Vec::new();
    for amount in amount_readings(&capsule.request) {
        let check = match policy.decide(&capsule.request, amount) {
            Ok(outcome) => judge(capsule, policy, &outcome, chain)
                .with("Rules give", outcome.decision.name())
                .with("By rule", outcome.rule.as_deref().unwrap_or("none"))
                .with("Receipt says", capsule.outer.decision.result.name()),
            Err(Flaw { limit: Some(limit), .. }) => return Err(limit),
            Err(flaw) => POLICY_REPLAY.failed(unusable(&flaw)),
        };
        if check.is_passed() {
            return Ok(Replay { check, amount });
        }
        replays.push(Replay { check, amount });
    }
    // A reading that only lacks its input may yet pass, so it goes before one that fails.
    let best = replays.iter().position(|replay| replay.check.code.is_none()).unwrap_or_default();
    Ok(replays.swap_remove(best))
}

fn unusable(flaw: &Flaw) -> Fault {
    let detail =
        format!("The policy cannot decide this request, so it cannot have given this result: {flaw}.");
    Fault::new("replay.policy_unusable", &flaw.path, "a policy that can be evaluated", &flaw.problem, &detail)
        .under(SNAPSHOT)
}

fn judge(capsule: &Capsule<'_>, policy: &Policy, outcome: &Outcome, chain: Option<&Bundle<'_>>) -> Check {
    let effect = match (outcome.decision, chain.map(Bundle::human_answer)) {
        (Decision::RequiresHuman, None) => {
            return POLICY_REPLAY
                .skipped("The policy asks a person, whose answer only a verified audit chain can show.");
        }
        (Decision::RequiresHuman, Some(None)) => {
            return POLICY_REPLAY.failed(NO_ANSWER.broken(
                "/decision/result",
                "an approval or a rejection",
                "neither",
            ));
        }
        (Decision::RequiresHuman, Some(Some(answer))) if answer.kind == HUMAN_APPROVED => Decision::Allow,
        (Decision::RequiresHuman, Some(Some(_))) => Decision::Deny,
        (decision, _) => decision,
    };
    require_recorded(capsule, policy, outcome, effect)
        .map_or_else(|f| POLICY_REPLAY.failed(f), |d| POLICY_REPLAY.passed(d))
}

/// `effect` is the outcome once any person has answered.
fn require_recorded(
    capsule: &Capsule<'_>,
    policy: &Policy,
    outcome: &Outcome,
    effect: Decision,
) -> Result<&'static str, Fault> {
    let (request, recorded) = (&capsule.request, &capsule.outer.decision);
    let caps = || policy.caps(request, recorded.receipt.issued_at).map_err(|flaw| unusable(&flaw));
    let is_passed = |cap: &&Cap| cap.is_passed_by(Decimal::ZERO, request.usd());
    let by_budget = (effect, recorded.result, recorded.deny_code)
        == (Decision::Allow, Decision::Deny, Some(BUDGET_EXCEEDED));
    let by_person = outcome.decision == Decision::RequiresHuman;

    if !by_budget {
        OTHER_DECISION.same("/decision/result", effect.name(), recorded.result.name())?;
    }
    OTHER_REASON.same_or_absent("/decision/matched_rule", outcome.rule.as_deref(), recorded.matched_rule)?;
    if by_budget {
        let caps = caps()?;
        if caps.iter().any(|cap| is_passed(&cap)) {
            return Ok("The rules allow the request, but its amount passes a cap, so it was denied.");
        }
        OTHER_DECISION.require(caps.iter().any(Cap::is_cumulative), "/decision/result", "allow", "deny")?;
        return Ok(
            "The rules allow the request, and a budget denied it. Earlier spending is not in the capsule, so \
                   that the budget was used up is the issuer's word.",
        );
    }
    if by_person && effect == Decision::Deny {
        return Ok("The policy asks a person, who rejected the request.");
    }
    OTHER_REASON.same_or_absent("/decision/deny_code", outcome.deny_code.as_deref(), recorded.deny_code)?;
    if effect == Decision::Deny {
        return Ok("Asked again, the policy denies this request for the same reason.");
    }
    if let Some(cap) = caps()?.iter().find(is_passed) {
        let expected = format!("at most {}, the {}", cap.usd, cap.bucket.cap_name());
        return Err(OVER_CAP.broken("/request/aprp/amount/value", &expected, &request.amount.value));
    }
    let (issued_at, deadline) = (recorded.receipt.issued_at, request.expiry.plus_seconds(EXPIRY_GRACE));
    EXPIRED.require(
        issued_at <= deadline,
        "/decision/receipt/issued_at",
        &format!("by {deadline}"),
        &issued_at.to_string(),
    )?;
    policy.require_real_payment(request).map_err(|fault| fault.under(REQUEST))?;
    Ok(match by_person {
        true => "The policy asks a person, who approved the request. It is within every cap.",
        false => "Asked again, the policy allows this request by the same rule. It is within every cap.",
    })
}

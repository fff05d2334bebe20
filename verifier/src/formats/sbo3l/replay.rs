//! `policy_replay`: the policy, asked again, gives the recorded decision.

use rust_decimal::Decimal;

use super::{
    POLICY_REPLAY,
    bundle::{Bundle, Event, HUMAN_APPROVED, REQUEST_RECEIVED},
    envelope::{REQUEST, SNAPSHOT},
    metadata::accepted_total,
    structure::Capsule,
};
use crate::{
    Decision, Unreadable,
    check::{Check, Fault, Requirement},
    policy::{
        Rules,
        budget::Cap,
        engine::{BUDGET_EXCEEDED, Flaw, Outcome, PERSON_REJECTED, amount_readings},
        review::Review,
    },
    time::CLOCK_TOLERANCE,
};

const OTHER_DECISION: Requirement = Requirement(
    "replay.decision_mismatch",
    "The policy in this proof does not give the recorded decision. The issuer signed something that their own \
     policy contradicts.",
);
const OTHER_REASON: Requirement = Requirement(
    "replay.reason_mismatch",
    "The policy decides this request by another rule or for another reason than recorded.",
);
const NO_ANSWER: Requirement = Requirement(
    "replay.no_human_answer",
    "The policy asks a person to decide this payment, but the chain records no answer.",
);
const OVERRULED: Requirement =
    Requirement("replay.rejected", "The payment was allowed although a person had rejected it.");
const OVER_CAP: Requirement =
    Requirement("replay.over_cap", "The payment was allowed although it is larger than the policy's cap.");
const EXPIRED: Requirement =
    Requirement("replay.expired", "The payment was allowed after its request or its challenge had expired.");
const OTHER_TERMS: Requirement = Requirement(
    "replay.terms_mismatch",
    "The signed terms (chain, asset, units, recipient and amount) are not those of the request under this policy.",
);

/// How the recorded decision follows from the policy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Replayed {
    Allowed,
    Approved,
    /// A person accepted that it exceeds a cap.
    ApprovedOverBudget,
    Denied,
    Rejected,
    /// The rules allow it, but the amount alone exceeds a cap.
    TooLarge,
    /// The rules allow it. That a budget was used up is the issuer's word.
    BudgetUsedUp,
}

pub(crate) struct Replay {
    pub check: Check,
    /// `None` unless the check passed.
    pub replayed: Option<Replayed>,
    /// The reading of the amount that it was made under.
    pub amount: f64,
}

/// `chain` is the bundle, if its chain is verified.
pub(super) fn check(
    capsule: &Capsule<'_>,
    review: &Review<'_>,
    chain: Option<&Bundle<'_>>,
) -> Result<Replay, Unreadable> {
    let mut replays = Vec::new();
    for amount in amount_readings(&capsule.request) {
        let replay = match review.decide(amount) {
            Ok(outcome) => Recorded { capsule, review, chain, outcome }.replay(amount),
            Err(Flaw { limit: Some(limit), .. }) => return Err(limit),
            Err(flaw) => Replay { check: POLICY_REPLAY.failed(unusable(&flaw)), replayed: None, amount },
        };
        if replay.replayed.is_some() {
            return Ok(replay);
        }
        replays.push(replay);
    }
    // A reading that only lacks its input may yet pass, so it goes before one that fails.
    let best = replays.iter().position(|replay| !replay.check.is_failed()).unwrap_or_default();
    Ok(replays.swap_remove(best))
}

fn unusable(flaw: &Flaw) -> Fault {
    let detail =
        format!("The policy cannot decide this request, so it cannot have given this result: {flaw}.");
    Fault::new("replay.policy_unusable", &flaw.path, "a policy that can be evaluated", &flaw.problem, &detail)
        .under(SNAPSHOT)
}

impl Replayed {
    fn detail(self) -> &'static str {
        match self {
            Self::Allowed => {
                "We ran the policy again, and it allows this request by the same rule. Its amount is within every cap."
            }
            Self::Approved => "A person was asked, and approved the request. Its amount is within every cap.",
            Self::ApprovedOverBudget => {
                "The request exceeds a cap. The policy lets a person accept that, and one did."
            }
            Self::Denied => "We ran the policy again, and it denies this request for the same reason.",
            Self::Rejected => "A person was asked, and rejected the request.",
            Self::TooLarge => "The rules allow the request, but its amount exceeds a cap, so it was denied.",
            Self::BudgetUsedUp => {
                "The rules allow the request, and a budget denied it. Earlier spending is not in the capsule, so you \
                 have only the issuer's word that the budget was used up."
            }
        }
    }
}

/// A recorded decision, beside what the rules give.
struct Recorded<'a, 't> {
    capsule: &'a Capsule<'t>,
    review: &'a Review<'a>,
    chain: Option<&'a Bundle<'t>>,
    outcome: Outcome,
}

impl Recorded<'_, '_> {
    fn replay(&self, amount: f64) -> Replay {
        let lacks_answer = self.outcome.decision == Decision::RequiresHuman && self.chain.is_none();
        let result = (!lacks_answer).then(|| self.require_decision());
        let check = match &result {
            None => POLICY_REPLAY
                .skipped("The policy asks a person, whose answer only a verified audit chain can show."),
            Some(Ok(replayed)) => POLICY_REPLAY.passed(replayed.detail()),
            Some(Err(fault)) => POLICY_REPLAY.failed(fault.clone()),
        };
        let check = check
            .with("Rules give", self.outcome.decision.name())
            .with("By rule", self.outcome.rule.as_deref().unwrap_or("none"))
            .with("Receipt says", self.capsule.outer.decision.result.name());
        Replay { check, replayed: result.and_then(Result::ok), amount }
    }

    fn answer(&self) -> Option<&Event<'_>> {
        self.chain?.human_answer()
    }

    fn caps(&self) -> Result<Vec<Cap>, Fault> {
        self.review.caps(self.capsule.outer.decision.receipt.issued_at).map_err(|flaw| unusable(&flaw))
    }

    fn is_too_large_for(&self, cap: &Cap) -> bool {
        cap.is_exceeded_by(Decimal::ZERO, self.capsule.request.usd())
    }

    fn require_decision(&self) -> Result<Replayed, Fault> {
        let recorded = &self.capsule.outer.decision;
        let is_approved = self.answer().map(|answer| answer.kind == HUMAN_APPROVED);
        // Our rules also ask a person about an allow that exceeds a budget.
        let was_referred = self.review.rules == Rules::Ours && recorded.deny_code == Some(PERSON_REJECTED);
        let is_rejected = match (self.outcome.decision, is_approved) {
            (Decision::RequiresHuman, None) => {
                return Err(NO_ANSWER.broken("/decision/result", "an approval or a rejection", "neither"));
            }
            (Decision::RequiresHuman, Some(false)) => true,
            (Decision::Allow, Some(false)) => was_referred,
            _ => false,
        };
        let effect = if is_rejected || self.outcome.decision == Decision::Deny {
            Decision::Deny
        } else {
            Decision::Allow
        };
        let is_by_budget = effect == Decision::Allow
            && recorded.result == Decision::Deny
            && recorded.deny_code == Some(BUDGET_EXCEEDED);
        if !is_by_budget {
            OTHER_DECISION.same("/decision/result", effect.name(), recorded.result.name())?;
        }
        OTHER_REASON.same_or_absent(
            "/decision/matched_rule",
            self.outcome.rule.as_deref(),
            recorded.matched_rule,
        )?;
        if is_by_budget {
            return self.require_budget_that_denies();
        } else if is_rejected {
            return Ok(Replayed::Rejected);
        }
        OTHER_REASON.same_or_absent(
            "/decision/deny_code",
            self.outcome.deny_code.as_deref(),
            recorded.deny_code,
        )?;
        if effect == Decision::Deny { Ok(Replayed::Denied) } else { self.require_allowable() }
    }

    fn require_budget_that_denies(&self) -> Result<Replayed, Fault> {
        let caps = self.caps()?;
        if caps.iter().any(|cap| self.is_too_large_for(cap)) {
            return Ok(Replayed::TooLarge);
        }
        OTHER_DECISION.require(caps.iter().any(Cap::is_cumulative), "/decision/result", "allow", "deny")?;
        Ok(Replayed::BudgetUsedUp)
    }

    fn require_allowable(&self) -> Result<Replayed, Fault> {
        let request = &self.capsule.request;
        let is_overruled = self.chain.is_some_and(Bundle::was_rejected);
        OVERRULED.require(!is_overruled, "/decision/result", "deny", "allow")?;
        let caps = self.caps()?;
        let accepted = |cap: &Cap| self.answer().and_then(|answer| accepted_total(answer, cap));
        let is_accepted =
            |cap: &Cap| accepted(cap).zip(request.usd()).is_some_and(|(total, usd)| usd <= total);
        if let Some(cap) = caps.iter().find(|cap| self.is_too_large_for(cap) && !is_accepted(cap)) {
            let expected = format!("at most {}, the {}", cap.usd, cap.name());
            return Err(OVER_CAP.broken("/request/aprp/amount/value", &expected, &request.amount.value));
        }
        self.require_in_time()?;
        self.review.require_real_payment().map_err(|fault| fault.under(REQUEST))?;
        if self.review.rules == Rules::Ours {
            self.require_signed_terms()?;
        }
        Ok(if caps.iter().any(is_accepted) {
            Replayed::ApprovedOverBudget
        } else if self.answer().is_some() {
            Replayed::Approved
        } else {
            Replayed::Allowed
        })
    }

    fn require_in_time(&self) -> Result<(), Fault> {
        let request = &self.capsule.request;
        let expiry = if self.review.rules == Rules::Ours { request.deadline() } else { request.expiry };
        let deadline = expiry.plus_seconds(CLOCK_TOLERANCE);
        let issued_at = self.capsule.outer.decision.receipt.issued_at;
        let expected = format!("by {deadline}");
        EXPIRED.require(
            issued_at <= deadline,
            "/decision/receipt/issued_at",
            &expected,
            &issued_at.to_string(),
        )
    }

    fn require_signed_terms(&self) -> Result<(), Fault> {
        let Some(bundle) = &self.capsule.bundle else { return Ok(()) };
        let terms = self.review.policy.terms(&self.capsule.request, bundle.audit_event.event.payer());
        let terms = terms.map_err(|fault| fault.under(REQUEST))?.to_metadata();
        let received = bundle.earlier_events().filter(|it| it.kind == REQUEST_RECEIVED && it.has_terms());
        for event in received.chain([&bundle.audit_event.event]) {
            for (name, expected) in terms.members() {
                let path = format!("{}/event/metadata/{name}", bundle.path_of(event));
                OTHER_TERMS.same_json(
                    &path,
                    expected,
                    event.metadata.get(name).unwrap_or(&crate::json::Json::Null),
                )?;
            }
        }
        Ok(())
    }
}

//! Checks 2 and 3: the request and the policy are the ones that the receipt names.

use super::{
    POLICY_HASH, REQUEST_HASH,
    envelope::{REQUEST, SNAPSHOT},
    structure::{Capsule, REPEATED_MEMBER, SCHEMA_INVALID},
};
use crate::{
    check::{Check, Fault, Kind, Rule, is_placeholder, require_unique_members},
    formats::Context,
    json::Json,
    policy::{looks_like_policy, normal_form},
};

const REQUEST_CHANGED: Rule = Rule(
    "request.hash_mismatch",
    "The payment request is not the one that was signed: its amount, payee or another detail was changed. \
     Do not rely on it; ask the issuer for the original.",
);
const PLACEHOLDER: Rule = Rule(
    REQUEST_CHANGED.0,
    "The signature is one digit repeated: a placeholder. The request's hash does not fit either. This file is an \
     illustration, not a proof of any payment.",
);
const POLICY_CHANGED: Rule = Rule(
    "policy.hash_mismatch",
    "The policy is not the one that the decision was made under: a rule, a cap or another detail was changed. \
     Ask the issuer for the original.",
);
const OTHER_POLICY: Rule = Rule(
    "policy.supplied_differs",
    "The policy that you supplied is not the one that this decision was made under. Check that it is the right file.",
);

pub(super) fn check_request(capsule: &Capsule<'_>) -> Check {
    let (signed, computed) = (&*capsule.outer.request.request_hash, capsule.json.at(REQUEST).hash().hex());
    let rule = if is_placeholder(capsule.outer.decision.receipt.signature.signature_hex) {
        PLACEHOLDER
    } else {
        REQUEST_CHANGED
    };
    let result = rule.same(REQUEST, signed, &computed);
    compare(REQUEST_HASH, result, "The request is the one that the receipt names.", signed, &computed)
}

/// Also puts a supplied policy in the place of an absent one.
pub(super) fn check_policy(capsule: &mut Capsule<'_>, context: &Context<'_>) -> Check {
    let (signed, snapshot) = (&*capsule.outer.policy.policy_hash, capsule.json.at(SNAPSHOT));
    let supplied = context.supplied(looks_like_policy, |policy| normal_form(policy).hash().is(signed));
    let (policy, rule) = match supplied.first() {
        _ if !snapshot.is_null() => (snapshot, POLICY_CHANGED),
        Some(supplied) => (&normal_form(&supplied.json), OTHER_POLICY),
        None => {
            return POLICY_HASH.skipped(
                "The capsule holds no policy. Ask the issuer for the policy file, and supply it too.",
            );
        }
    };
    let computed = policy.hash().hex();
    let result = rule.same(SNAPSHOT, signed, &computed).and_then(|()| {
        for other in &supplied {
            require_unique_members(REPEATED_MEMBER, &other.json).map_err(|fault| fault.under(SNAPSHOT))?;
            OTHER_POLICY.same_json(SNAPSHOT, &normal_form(&other.json), &normal_form(policy))?;
        }
        if capsule.policy.is_none() {
            capsule.policy = read_policy(policy)?;
        }
        Ok(())
    });
    compare(POLICY_HASH, result, "The policy is the one that the receipt names.", signed, &computed)
}

fn read_policy(json: &Json<'_>) -> Result<Option<crate::policy::Policy>, Fault> {
    json.typed("").map_err(|error| Fault::malformed(SCHEMA_INVALID, error.under(SNAPSHOT)))
}

fn compare(kind: Kind, result: Result<(), Fault>, when_passed: &str, signed: &str, computed: &str) -> Check {
    kind.judged(result, when_passed)
        .with("SHA-256, computed here", computed)
        .with("SHA-256 in the receipt", signed)
}

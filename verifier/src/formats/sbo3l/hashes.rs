//! Checks 2 and 3: the request and the policy are the ones that the receipt names.

use super::{
    POLICY, POLICY_HASH, REQUEST_HASH,
    envelope::{REQUEST, SNAPSHOT},
    structure::{Capsule, REPEATED_MEMBER, SCHEMA_INVALID},
};
use crate::{
    check::{Check, CheckName, Fault, Requirement, is_placeholder, require_unique_members},
    formats::Context,
    json::Json,
    policy::normal_form,
};

const REQUEST_CHANGED: Requirement = Requirement(
    "request.hash_mismatch",
    "The payment request is not the one that was signed: its amount, payee or another detail was changed. \
     Do not rely on it; ask the issuer for the original.",
);
const PLACEHOLDER: Requirement = Requirement(
    REQUEST_CHANGED.0,
    "The signature is one digit repeated: a placeholder. The request's hash does not fit either. This file is an \
     illustration, not a proof of any payment.",
);
const POLICY_CHANGED: Requirement = Requirement(
    "policy.hash_mismatch",
    "The policy is not the one that the decision was made under: a rule, a cap or another detail was changed. \
     Ask the issuer for the original.",
);
const OTHER_POLICY: Requirement = Requirement(
    "policy.supplied_differs",
    "The policy that you supplied is not the one that this decision was made under. That is no fault of the capsule: check that it is the right file.",
);

pub(super) fn check_request(capsule: &Capsule<'_>) -> Check {
    let signed = &*capsule.outer.request.request_hash;
    let computed = capsule.json.at(REQUEST).hash().hex();
    let rule = if is_placeholder(capsule.outer.decision.receipt.signature.signature_hex) {
        PLACEHOLDER
    } else {
        REQUEST_CHANGED
    };
    let result = rule.same_hash(REQUEST, signed, &computed);
    compare(REQUEST_HASH, result, "The request is the one that the receipt names.", signed, &computed)
}

/// Also puts a supplied policy in the place of an absent one.
pub(super) fn check_policy(capsule: &mut Capsule<'_>, context: &Context<'_>) -> Check {
    let signed = &*capsule.outer.policy.policy_hash;
    let snapshot = capsule.json.at(SNAPSHOT);
    let supplied = context.parts_of(POLICY).collect::<Vec<_>>();
    let (policy, rule) = match supplied.first() {
        _ if !snapshot.is_null() => (snapshot, POLICY_CHANGED),
        Some(supplied) => (&normal_form(&supplied.json), OTHER_POLICY),
        None => {
            return POLICY_HASH.lacking(
                "The capsule holds no policy. Ask the issuer for the policy file, and supply it too.",
            );
        }
    };
    let computed = policy.hash().hex();
    let compare_hash = if snapshot.is_null() { Requirement::same } else { Requirement::same_hash };
    let result = compare_hash(rule, SNAPSHOT, signed, &computed).and_then(|()| {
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

fn read_policy(json: &Json<'_>) -> Result<Option<crate::policy::Rulebook>, Fault> {
    json.typed("").map_err(|error| Fault::malformed(SCHEMA_INVALID, error.under(SNAPSHOT)))
}

fn compare(
    kind: CheckName,
    result: Result<(), Fault>,
    when_passed: &str,
    signed: &str,
    computed: &str,
) -> Check {
    kind.judged(result, when_passed)
        .with("SHA-256, computed here", computed)
        .with("SHA-256 in the receipt", signed)
}

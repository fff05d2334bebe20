//! Signet signs an object that it rebuilds from the members that it knows. These tables name them.

use self::Part::{Maybe, MaybeOf, Of, Whole};
use crate::{check::Fault, formats::placed::Placed, json::Json};

pub(super) enum Part {
    /// Kept as it is, even when null.
    Whole(&'static str),
    /// Left out when absent or null.
    Maybe(&'static str),
    Of(&'static str, Shape),
    MaybeOf(&'static str, Shape),
}

/// Several tables, so that shapes can share one.
pub(super) type Shape = &'static [&'static [Part]];

const ACTION: Shape = &[&[
    Whole("tool"),
    Whole("params"),
    Whole("params_hash"),
    Whole("target"),
    Whole("transport"),
    Maybe("session"),
    Maybe("call_id"),
    Maybe("response_hash"),
    Maybe("trace_id"),
    Maybe("parent_receipt_id"),
]];
const NAMED_KEY: &[Part] = &[Whole("pubkey"), Whole("name")];
const PARTY: Shape = &[NAMED_KEY, &[Maybe("principal")]];
const CALL: &[Part] = &[
    Whole("v"),
    Whole("nonce"),
    Of("action", ACTION),
    Of("signer", &[NAMED_KEY, &[Whole("owner"), Maybe("principal"), Maybe("acting_for")]]),
];
const OUTCOME: Shape = &[&[Whole("status"), Maybe("reason"), Maybe("error")]];
const RESPONSE: &[Part] =
    &[Of("response", &[&[Whole("content_hash"), MaybeOf("outcome", OUTCOME)]]), Whole("ts_response")];
const POLICY: Shape = &[&[
    Whole("policy_hash"),
    Whole("policy_name"),
    Whole("matched_rules"),
    Whole("decision"),
    Whole("reason"),
]];
const V1_OWN: &[Part] = &[Whole("ts"), MaybeOf("policy", POLICY), Maybe("exp"), Maybe("authz_decision")];

pub(super) const V1: Shape = &[CALL, V1_OWN];
pub(super) const V2: Shape = &[CALL, RESPONSE, &[Whole("ts_request")]];
pub(super) const V3: Shape = &[
    RESPONSE,
    &[
        Whole("v"),
        Whole("nonce"),
        Of("server", &[NAMED_KEY]),
        Of("agent_receipt", &[CALL, V1_OWN, &[Whole("id"), Whole("sig")]]),
    ],
];
pub(super) const V4: Shape = &[
    CALL,
    &[
        Whole("ts"),
        Maybe("authz_decision"),
        Of("authorization", &[&[Whole("chain_hash"), Whole("root_pubkey")]]),
    ],
];
pub(super) const TOKEN: Shape = &[&[
    Whole("v"),
    Of("delegator", PARTY),
    Of("delegate", PARTY),
    Of("scope", &[&[Whole("tools"), Whole("targets"), Whole("max_depth"), Maybe("expires")]]),
    Whole("issued_at"),
    Whole("nonce"),
]];

/// The object that is signed. The pointers of the members that it leaves out go to `ignored`.
pub(super) fn rebuild<'a>(
    value: &Placed<'a>,
    shape: Shape,
    ignored: &mut Vec<String>,
) -> Result<Json<'a>, Fault> {
    value.require(value.json.is_object(), "", "an object")?;
    let mut members = vec![];
    let mut known = vec![];
    for part in shape.iter().copied().flatten() {
        let (Whole(name) | Maybe(name) | Of(name, _) | MaybeOf(name, _)) = *part;
        let member = value.child(&format!("/{name}"));
        known.push(name);
        match part {
            Maybe(_) | MaybeOf(..) if member.json.is_null() => {}
            Of(_, inner) | MaybeOf(_, inner) => {
                members.push((name.into(), rebuild(&member, inner, ignored)?))
            }
            Whole(_) | Maybe(_) => {
                member.require(value.json.get(name).is_some(), "", "a value")?;
                member.require(!member.json.holds(Json::is_huge_integer), "", "no integer past 2^53 - 1")?;
                members.push((name.into(), member.json.clone()));
            }
        }
    }
    ignored.extend(value.members_but(&known));
    Ok(Json::Object(members))
}

//! The seal: the last event's signed hash of the whole capsule.

use super::{
    bundle::{Bundle, CHAIN},
    envelope::SEGMENT,
};
use crate::{
    check::{Fault, Requirement},
    crypto::{Sha256, is_lower_hex},
    json::Json,
};

pub(crate) const SEAL: &str = "capsule_seal";

const BROKEN: Requirement = Requirement(
    "seal.broken",
    "The issuer signed this whole file, and something in it has been changed, added or removed since. Ask the issuer for the original.",
);

/// The values that the seal cannot cover, because they are computed from it.
fn circular_paths(last_index: usize, last_is_decision: bool) -> Vec<String> {
    let of_event = |event: String| {
        ["/event/metadata/capsule_seal", "/event_hash", "/signature/signature_hex"]
            .map(|path| [&event, path].concat())
    };
    let mut paths = of_event(format!("{SEGMENT}{CHAIN}/{last_index}")).to_vec();
    paths.push(format!("{SEGMENT}/summary/audit_chain_latest"));
    if last_is_decision {
        paths.extend(of_event(format!("{SEGMENT}/audit_event")));
        paths.extend([format!("{SEGMENT}/summary/audit_event_hash"), "/audit/event_hash".into()]);
    }
    paths
}

pub(crate) fn compute(capsule: &Json<'_>, last_index: usize, last_is_decision: bool) -> Sha256 {
    let paths = circular_paths(last_index, last_is_decision);
    capsule.hash_blanking(&paths.iter().map(|path| capsule.at(path)).collect::<Vec<_>>())
}

pub(super) fn require_unbroken(capsule: &Json<'_>, bundle: &Bundle<'_>) -> Result<(), Fault> {
    let last_index = bundle.chain.len().saturating_sub(1);
    let last_is_decision = bundle.decision_index() == Some(last_index);
    let paths = circular_paths(last_index, last_is_decision);
    for path in &paths {
        let is_hex = capsule.text(path).is_some_and(|text| is_lower_hex(text, 64) || is_lower_hex(text, 128));
        BROKEN.require(is_hex, path, "lower-case hex", &capsule.at(path).describe())?;
    }
    let computed = compute(capsule, last_index, last_is_decision).hex();
    // The seal covers the whole file, and cannot tell which value was changed.
    BROKEN.same_hash("", capsule.text(&paths[0]).unwrap_or_default(), &computed)
}

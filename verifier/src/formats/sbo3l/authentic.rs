//! Whether a capsule is unchanged since one key signed and sealed it, whatever it says.

use super::{
    bundle::{AUDIT_KEY, RECEIPT_KEY, strong_key},
    chain,
    envelope::SEGMENT,
    seal,
    structure::Capsule,
};
use crate::{
    Key,
    check::{Fault, Requirement},
    json::Json,
};

const OTHER_KEY: Requirement = Requirement("signer.unexpected_key", "Another key signed it.");
const NOT_SEALED: Requirement = Requirement("seal.broken", "It is not sealed.");

/// The seal covers request and policy, so their hashes need no check of their own.
pub(crate) fn read<'t>(json: &'t Json<'t>, key: Key) -> Result<Capsule<'t>, Fault> {
    let capsule = Capsule::read(json)?;
    let bundle = capsule.bundle.as_ref().filter(|bundle| bundle.is_sealed());
    let bundle = bundle.ok_or_else(|| NOT_SEALED.broken(SEGMENT, "a sealed chain", "none"))?;
    OTHER_KEY.same(RECEIPT_KEY, &key.to_string(), bundle.keys.receipt)?;
    OTHER_KEY.same(AUDIT_KEY, &key.to_string(), bundle.keys.audit)?;
    chain::verify_by_last_event(bundle, &strong_key(bundle.keys.audit, AUDIT_KEY)?)?;
    seal::require_unbroken(json, bundle)?;
    Ok(capsule)
}

//! Check 4: the receipt's signature.

use super::{
    RECEIPT_SIGNATURE,
    bundle::{Bundle, RECEIPT_KEY, Receipt, strong_key},
};
use crate::{
    Key, Trust,
    check::{Check, is_placeholder},
    crypto::ed25519::StrongKey,
};

/// The check, and the key under which the signature holds.
pub(super) fn check(
    receipt: &Receipt<'_>,
    path: &str,
    bundle: Option<&Bundle<'_>>,
    trust: &Trust,
) -> (Check, Option<StrongKey>) {
    let signer = match bundle {
        Some(bundle) => strong_key(bundle.keys.receipt, RECEIPT_KEY)
            .map_err(|fault| fault.under(bundle.path))
            .and_then(|key| receipt.require_signed_by(&key, path).map(|()| key)),
        None => match trusted_signer(receipt, trust) {
            Some(key) => Ok(key),
            None if trust.expected.is_empty() => return (lacking_key(receipt, trust), None),
            None => Err(receipt.bad_signature(&trust.expected_keys(), path)),
        },
    };
    let key = signer.as_ref().ok().cloned();
    let mut check =
        RECEIPT_SIGNATURE.judged(signer.map(drop), "The receipt is unchanged since it was signed.");
    if let Some(key) = &key {
        check = check.with("Ed25519 key", &const_hex::encode(key.bytes()));
    }
    (check.with("Signature", receipt.signature.signature_hex), key)
}

fn trusted_signer(receipt: &Receipt<'_>, trust: &Trust) -> Option<StrongKey> {
    let message = receipt.signed_form().canonical_bytes();
    trust.candidates(None).into_iter().find_map(|key| match key {
        Key::Ed25519(bytes) => StrongKey::new(&bytes).filter(|key| receipt.signature.holds(key, &message)),
        _ => None,
    })
}

fn lacking_key(receipt: &Receipt<'_>, trust: &Trust) -> Check {
    RECEIPT_SIGNATURE.lacking(match is_placeholder(receipt.signature.signature_hex) {
        true => "The signature is one digit repeated: a placeholder, not a signature. Ask the issuer for a real capsule.",
        false => trust.no_key_fits(),
    })
}

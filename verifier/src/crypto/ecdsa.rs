//! ECDSA over SHA-256, as a JWS has it: `r` and `s` side by side, where a high `s` is as good as a low one.

use k256::ecdsa::signature::Verifier as _;

/// Both take a key as a SEC1 point.
pub(crate) fn signed_on_p256(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    use p256::ecdsa::{Signature, VerifyingKey};
    let parsed = VerifyingKey::from_sec1_bytes(key).ok().zip(Signature::from_slice(signature).ok());
    parsed.is_some_and(|(key, signature)| key.verify(message, &signature).is_ok())
}

pub(crate) fn signed_on_secp256k1(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    use k256::ecdsa::{Signature, VerifyingKey};
    let parsed = VerifyingKey::from_sec1_bytes(key).ok().zip(Signature::from_slice(signature).ok());
    parsed.is_some_and(|(key, signature)| key.verify(message, &signature.normalize_s()).is_ok())
}

/// The same signature with `s` negated.
#[cfg(feature = "ap2")]
pub(crate) fn twin_on_p256(signature: &[u8]) -> Option<Vec<u8>> {
    let (r, s) = p256::ecdsa::Signature::from_slice(signature).ok()?.split_scalars();
    Some(p256::ecdsa::Signature::from_scalars(r, -s).ok()?.to_bytes().to_vec())
}

pub(crate) fn is_on_p256(point: &[u8]) -> bool {
    p256::ecdsa::VerifyingKey::from_sec1_bytes(point).is_ok()
}

//! Keccak-256, EIP-191 and the recovery of an address from a secp256k1 signature.

use k256::{
    ecdsa::{RecoveryId, Signature, VerifyingKey},
    elliptic_curve::scalar::IsHigh,
};
use sha3::{Digest as _, Keccak256};

use super::address::{Address, from_0x};

pub(crate) type Word = [u8; 32];

pub(crate) fn keccak(parts: &[&[u8]]) -> Word {
    parts.iter().fold(Keccak256::new(), |hasher, part| hasher.chain_update(part)).finalize().into()
}

/// What `personal_sign` signs.
pub(crate) fn eip191_digest(text: &str) -> Word {
    keccak(&[b"\x19Ethereum Signed Message:\n", text.len().to_string().as_bytes(), text.as_bytes()])
}

/// The signer of `digest`, from `r`, `s` and the parity of `R`. A high `s` is refused, as on chain.
pub(crate) fn recover(digest: &Word, r_and_s: &[u8], odd: bool) -> Option<Address> {
    let signature =
        Signature::from_slice(r_and_s).ok().filter(|signature| !bool::from(signature.s().is_high()))?;
    let key = VerifyingKey::recover_from_prehash(digest, &signature, RecoveryId::new(odd, false)).ok()?;
    address_of(&key)
}

fn address_of(key: &VerifyingKey) -> Option<Address> {
    keccak(&[&key.to_sec1_point(false).as_bytes()[1..]]).last_chunk().copied().map(Address)
}

/// The address of a public key in SEC 1's form.
pub(crate) fn address_of_point(point: &[u8]) -> Option<Address> {
    address_of(&VerifyingKey::from_sec1_bytes(point).ok()?)
}

/// The signer of `digest`, from 65 bytes `r || s || v` in hex, where `v` is 27 or 28.
pub(crate) fn recover_packed(digest: &Word, signature: &str) -> Option<Address> {
    let [r_and_s @ .., v @ (27 | 28)] = from_0x::<65>(signature)? else { return None };
    recover(digest, &r_and_s, v == 28)
}

/// The same from 65 bytes, where `v` may also be 0 or 1.
pub(crate) fn recover_any_v(digest: &Word, signature: &[u8]) -> Option<Address> {
    let [r_and_s @ .., v @ (0 | 1 | 27 | 28)] = <&[u8; 65]>::try_from(signature).ok()? else { return None };
    recover(digest, r_and_s, matches!(v, 1 | 28))
}

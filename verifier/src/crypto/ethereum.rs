//! Keccak-256, EIP-191, EIP-712 and the recovery of an address from a secp256k1 signature.

use k256::{
    ecdsa::{RecoveryId, Signature, VerifyingKey},
    elliptic_curve::scalar::IsHigh,
};
use ruint::aliases::U256;
use sha3::{Digest as _, Keccak256};

use super::from_hex;
use crate::json::{Json, ShapeError, child_pointer};

pub(crate) type Address = [u8; 20];
pub(crate) type Word = [u8; 32];
/// A member of an EIP-712 struct: its Solidity type and its name.
pub(crate) type Field = (&'static str, &'static str);

const DOMAIN: [Field; 4] =
    [("string", "name"), ("string", "version"), ("uint256", "chainId"), ("address", "verifyingContract")];

pub(crate) fn keccak(parts: &[&[u8]]) -> Word {
    parts.iter().fold(Keccak256::new(), |hasher, part| hasher.chain_update(part)).finalize().into()
}

/// Exactly `N` bytes of hex after `0x`.
pub(crate) fn from_0x<const N: usize>(text: &str) -> Option<[u8; N]> {
    from_hex(text.strip_prefix("0x")?)
}

pub(crate) fn bytes_from_0x(text: &str) -> Option<Vec<u8>> {
    text.starts_with("0x").then(|| const_hex::decode(text).ok())?
}

pub(crate) fn to_0x(bytes: &[u8]) -> String {
    const_hex::encode_prefixed(bytes)
}

/// What `personal_sign` signs.
pub(crate) fn eip191_digest(text: &str) -> Word {
    keccak(&[b"\x19Ethereum Signed Message:\n", text.len().to_string().as_bytes(), text.as_bytes()])
}

pub(crate) fn eip712_domain(domain: &Json<'_>) -> Result<Word, ShapeError> {
    eip712_struct("EIP712Domain", &DOMAIN, domain)
}

pub(crate) fn eip712_digest(domain: &Word, message: &Word) -> Word {
    keccak(&[b"\x19\x01", domain, message])
}

pub(crate) fn eip712_struct(name: &str, fields: &[Field], value: &Json<'_>) -> Result<Word, ShapeError> {
    let declarations: Vec<String> = fields.iter().map(|(kind, field)| format!("{kind} {field}")).collect();
    let mut words = vec![keccak(&[name.as_bytes(), b"(", declarations.join(",").as_bytes(), b")"])];
    for (kind, field) in fields {
        let pointer = child_pointer("", field);
        let member = value.at(&pointer);
        words.push(eip712_word(kind, member).ok_or_else(|| ShapeError::new(&pointer, kind, member))?);
    }
    Ok(keccak(&[words.as_flattened()]))
}

/// One value as a 32-byte word. Integers may be JSON numbers or decimal strings.
pub(crate) fn eip712_word(kind: &str, value: &Json<'_>) -> Option<Word> {
    match (kind, value) {
        ("string", Json::String(text)) => Some(keccak(&[text.as_bytes()])),
        ("bytes", Json::String(text)) => Some(keccak(&[&bytes_from_0x(text)?])),
        ("bytes32", Json::String(text)) => from_0x(text),
        ("address", Json::String(text)) => [&[0; 12][..], &from_0x::<20>(text)?].concat().try_into().ok(),
        ("bool", Json::Bool(flag)) => Some(U256::from(u8::from(*flag)).to_be_bytes()),
        _ => {
            let bits: usize = kind.strip_prefix("uint")?.parse().ok()?;
            let digits = value.describe();
            let is_decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            let number = U256::from_str_radix(&digits, 10).ok()?;
            (is_decimal && number.bit_len() <= bits).then(|| number.to_be_bytes())
        }
    }
}

/// The signer of `digest`, from `r`, `s` and the parity of `R`. A high `s` is refused, as on chain.
pub(crate) fn recover(digest: &Word, r_and_s: &[u8], odd: bool) -> Option<Address> {
    let signature =
        Signature::from_slice(r_and_s).ok().filter(|signature| !bool::from(signature.s().is_high()))?;
    let key = VerifyingKey::recover_from_prehash(digest, &signature, RecoveryId::new(odd, false)).ok()?;
    keccak(&[&key.to_sec1_point(false).as_bytes()[1..]]).last_chunk().copied()
}

/// The signer of `digest`, from 65 bytes `r || s || v` in hex, where `v` is 27 or 28.
pub(crate) fn recover_packed(digest: &Word, signature: &str) -> Option<Address> {
    let [r_and_s @ .., v @ (27 | 28)] = from_0x::<65>(signature)? else { return None };
    recover(digest, &r_and_s, v == 28)
}

//! Hashes and signatures, each behind one small door to its library.

pub(crate) mod address;
#[cfg(feature = "ecdsa")]
pub(crate) mod ecdsa;
pub(crate) mod ed25519;
#[cfg(feature = "ethereum")]
pub(crate) mod ethereum;

use std::fmt;

use sha2::Digest as _;

/// A SHA-256 digest. It prints as lower-case hex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha256(pub(crate) [u8; 32]);

impl Sha256 {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }

    pub(crate) fn hex(&self) -> String {
        const_hex::encode(self.0)
    }

    pub(crate) fn is(&self, lower_hex: &str) -> bool {
        const_hex::Buffer::<32>::new().format(&self.0) == lower_hex
    }

    /// As the receipt formats write a digest.
    pub(crate) fn prefixed(&self) -> String {
        format!("sha256:{self}")
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.hex())
    }
}

impl std::str::FromStr for Sha256 {
    /// What the text should have been.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const_hex::decode_to_array(text.trim()).map(Self).map_err(|_| "a hash of 64 hex digits")
    }
}

impl<'de> serde::Deserialize<'de> for Sha256 {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl serde::Serialize for Sha256 {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.hex())
    }
}

/// Exactly `N` bytes of hex in either case, with no prefix.
pub(crate) fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    (text.len() == 2 * N).then(|| const_hex::decode_to_array(text).ok())?
}

pub(crate) fn is_lower_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

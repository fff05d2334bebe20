//! Ethereum's addresses, and its way of writing bytes.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::from_hex;

/// An Ethereum address. It is read in any letter case, and prints in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub [u8; 20]);

impl FromStr for Address {
    /// What the text should have been.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        from_0x(text).map(Self).ok_or("0x and 40 hex digits")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&to_0x(&self.0))
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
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

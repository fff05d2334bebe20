//! Reads a value of another format into its typed model, and keeps its place for the faults.

use std::{collections::BTreeSet, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, de};

use crate::{
    check::{Fault, require_unique_members},
    json::{Json, ShapeError, child_pointer},
    text::clip,
};

pub(super) const MALFORMED: &str = "proof.malformed";

impl From<ShapeError> for Fault {
    fn from(error: ShapeError) -> Self {
        Self::malformed(MALFORMED, error)
    }
}

/// A value, and its pointer in the file. The entries of JSON Lines are numbered as an array's are.
pub(super) struct Placed<'a> {
    pub path: String,
    pub json: &'a Json<'a>,
}

impl<'a> Placed<'a> {
    pub fn alone(json: &'a Json<'a>) -> Self {
        Self { path: String::new(), json }
    }

    pub fn all(parent: &str, entries: &'a [Json<'a>]) -> Vec<Self> {
        entries
            .iter()
            .enumerate()
            .map(|(index, json)| Self { path: format!("{parent}/{index}"), json })
            .collect()
    }

    pub fn child(&self, pointer: &str) -> Self {
        Self { path: self.pointer(pointer), json: self.json.at(pointer) }
    }

    pub fn items(&self) -> Vec<Self> {
        Self::all(&self.path, self.json.items())
    }

    pub fn pointer(&self, below: &str) -> String {
        [&self.path, below].concat()
    }

    pub fn model<T: Deserialize<'a>>(&self) -> Result<T, Fault> {
        Ok(self.json.typed("").map_err(|error| error.under(&self.path))?)
    }

    pub fn require(&self, holds: bool, pointer: &str, expected: &str) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(self.wrong(pointer, expected)) }
    }

    pub fn wrong(&self, pointer: &str, expected: &str) -> Fault {
        ShapeError::new(&self.pointer(pointer), expected, self.json.at(pointer)).into()
    }

    pub fn require_unique_members(&self) -> Result<(), Fault> {
        require_unique_members("proof.repeated_member", self.json).map_err(|fault| fault.under(&self.path))
    }

    /// The fewest pointers that cover every value here but those at the `signed` ones.
    pub fn all_but(&self, signed: &BTreeSet<String>) -> Vec<String> {
        let below = format!("{}/", self.path);
        if signed.contains(&self.path) {
            return vec![];
        } else if signed.range(below.clone()..).next().is_none_or(|next| !next.starts_with(&below)) {
            return vec![self.path.clone()];
        }
        let members = self
            .json
            .members()
            .iter()
            .map(|(name, json)| Placed { path: child_pointer(&self.path, name), json });
        members.chain(self.items()).flat_map(|child| child.all_but(signed)).collect()
    }

    /// The pointers of the members other than these.
    pub fn members_but(&self, covered: &[&str]) -> Vec<String> {
        let others = self.json.members().iter().filter(|(name, _)| !covered.contains(&&**name));
        others.map(|(name, _)| child_pointer(&self.path, name)).collect()
    }
}

/// A member that its format puts no rule on. Any other form than `T`'s counts as its absence.
#[derive(Default)]
pub(super) struct Loose<T>(pub T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As an option, so that serde takes a missing member too.
        Ok(Self(Option::deserialize(deserializer).ok().flatten().unwrap_or_default()))
    }
}

impl<T> Deref for Loose<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A text, number or truth value that is only shown. It prints as it would stand in a sentence.
pub(super) type Shown = Loose<Scalar>;

#[derive(Default)]
pub(super) struct Scalar(Option<String>);

impl Shown {
    pub fn value(&self) -> Option<&str> {
        self.0.0.as_deref()
    }

    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.value().is_some() { self } else { other }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&clip(self.value().unwrap_or("(not stated)"), 80))
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl de::Visitor<'_> for Scalar {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a text, a number or a truth value")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(Some(text.into())))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self(Some(Json::Number(number).describe())))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self, E> {
        Ok(Self(Some(flag.to_string())))
    }
}

/// Declares a type for `N` bytes that a format writes as text.
macro_rules! bytes_type {
    ($name:ident, $expected:literal, |$text:ident| $decode:expr) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(super) struct $name<const N: usize>(pub [u8; N]);

        impl<'de, const N: usize> serde::Deserialize<'de> for $name<N> {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let decode = |$text: &str| -> Option<[u8; N]> { $decode };
                let bytes = decode(<&str>::deserialize(deserializer)?);
                bytes.map(Self).ok_or_else(|| serde::de::Error::custom(format_args!($expected, N)))
            }
        }
    };
}
pub(super) use bytes_type;

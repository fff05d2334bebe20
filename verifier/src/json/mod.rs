//! A JSON tree that keeps what `serde_json::Value` loses: repeated members and huge integers.

mod canonical;
mod error;
mod parse;
mod pointer;
mod typed;

use std::borrow::Cow;

use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::value::RawValue;

pub use error::JsonError;
pub use pointer::child_pointer;
pub(crate) use pointer::first_repeat;
pub(crate) use typed::{AnyObject, NotNull, ShapeError, text_type};

/// From here on, a double cannot hold every integer.
pub(crate) const FIRST_UNSAFE_INTEGER: f64 = 9_007_199_254_740_992.0;

/// A member of an object.
pub type Member<'a> = (Cow<'a, str>, Json<'a>);

/// A JSON value that borrows its strings from the text where it can.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json<'a> {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, but for huge integers.
    Number(f64),
    /// An integer from 2^53 up or down, as it was written.
    HugeInteger(Cow<'a, str>),
    /// A string.
    String(Cow<'a, str>),
    /// An array.
    Array(Vec<Json<'a>>),
    /// An object, in the order of the file and with any repeats.
    Object(Vec<Member<'a>>),
}

/// Builds a [`Json::Object`].
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {
        $crate::json::Json::Object(vec![$(($name.into(), $crate::json::Json::from($value))),*])
    };
}
pub(crate) use object;

impl<'a> Json<'a> {
    /// The member `name`, even when it is null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.members().iter().find(|(member, _)| member == name).map(|(_, value)| value)
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_u64(&self) -> Option<u64> {
        match self {
            Self::Number(n) if n.fract() == 0.0 && (0.0..FIRST_UNSAFE_INTEGER).contains(n) => Some(*n as u64),
            Self::HugeInteger(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// An object's members; nothing for other values.
    pub fn members(&self) -> &[Member<'a>] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// An array's items; nothing for other values.
    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is a browser's record of its traffic, which holds cookies.
    pub fn is_har(&self) -> bool {
        matches!(self.at("/log/entries"), Self::Array(_))
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// Replaces or adds an object's member.
    pub(crate) fn set(&mut self, name: &'a str, value: impl Into<Self>) {
        if let Self::Object(members) = self {
            match members.iter_mut().find(|(member, _)| member == name) {
                Some((_, old)) => *old = value.into(),
                None => members.push((name.into(), value.into())),
            }
        }
    }

    /// Adds members that this object does not have yet.
    pub(crate) fn extend(&mut self, more: impl IntoIterator<Item = Member<'a>>) {
        if let Self::Object(members) = self {
            members.extend(more);
        }
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        if let Self::Object(members) = &mut self {
            members.retain(|(member, _)| member != name);
        }
        self
    }

    /// Drops this object's null members, and leaves deeper ones.
    pub(crate) fn without_nulls(mut self) -> Self {
        if let Self::Object(members) = &mut self {
            members.retain(|(_, value)| !value.is_null());
        }
        self
    }

    /// Drops null members at every depth. Null items of arrays stay.
    pub(crate) fn drop_nulls_deeply(&mut self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(Self::drop_nulls_deeply),
            Self::Object(members) => members.retain_mut(|(_, value)| {
                value.drop_nulls_deeply();
                !value.is_null()
            }),
            _ => {}
        }
    }

    /// How many values it is made of.
    pub(crate) fn count_values(&self) -> usize {
        1 + self
            .items()
            .iter()
            .chain(self.members().iter().map(|(_, value)| value))
            .map(Self::count_values)
            .sum::<usize>()
    }

    pub(crate) fn is_huge_integer(&self) -> bool {
        matches!(self, Self::HugeInteger(_))
    }

    /// A copy that no longer borrows from the text.
    pub fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<'a, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Number(value) => Json::Number(value),
            Self::HugeInteger(digits) => Json::HugeInteger(own(digits)),
            Self::String(text) => Json::String(own(text)),
            Self::Array(items) => Json::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => Json::Object(
                members.into_iter().map(|(name, value)| (own(name), value.into_owned())).collect(),
            ),
        }
    }

    /// The value as indented text with a final line break.
    pub fn to_pretty(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// The value for a message: a string as it is, and a word in place of a whole object or list.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::String(text) | Self::HugeInteger(text) => text.to_string(),
            Self::Array(_) => "a list".into(),
            Self::Object(_) => "an object".into(),
            _ => self.canonical(),
        }
    }
}

/// The double for a JSON number that is in range. serde_json's reader is linked anyway, and the standard one is 12 KB.
pub(crate) fn nearest_double(number: &str) -> Option<f64> {
    serde_json::from_str(number).ok()
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verbatim = |number: String| RawValue::from_string(number).map_err(S::Error::custom);
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(_) | Self::HugeInteger(_) => verbatim(self.describe())?.serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<bool> for Json<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<u64> for Json<'_> {
    fn from(value: u64) -> Self {
        let double = value as f64;
        if double < FIRST_UNSAFE_INTEGER {
            Self::Number(double)
        } else {
            Self::HugeInteger(value.to_string().into())
        }
    }
}

impl<'a> From<Vec<Json<'a>>> for Json<'a> {
    fn from(items: Vec<Self>) -> Self {
        Self::Array(items)
    }
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

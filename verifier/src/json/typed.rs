//! Tree to typed model. Unlike serde_json, it takes no array for a struct and no object for an enum,
//! and its errors say where they are.

use std::{fmt, slice};

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
    value::BorrowedStrDeserializer,
};

use super::{Json, Member, child_pointer};

/// A value that does not have the form that its place asks for.
/// Boxed, because every `?` in a derived model moves one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("at \"{}\": expected {}, found {}", .0.path, .0.expected, .0.found)]
pub(crate) struct ShapeError(pub Box<Mismatch>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mismatch {
    pub path: String,
    pub expected: String,
    pub found: String,
}

impl ShapeError {
    pub fn new(path: &str, expected: &str, found: &Json<'_>) -> Self {
        let found = found.as_str().map_or_else(|| found.describe(), |text| format!("\"{text}\""));
        Self::of(path, expected, &found)
    }

    fn of(path: &str, expected: &str, found: &str) -> Self {
        Self(Box::new(Mismatch { path: path.into(), expected: expected.into(), found: found.into() }))
    }

    pub fn under(mut self, parent: &str) -> Self {
        self.0.path.insert_str(0, parent);
        self
    }

    /// Visitors do not know the value that they refuse, so the nearest container fills it in.
    fn about(self, value: &Json<'_>) -> Self {
        if self.0.found.is_empty() { Self::new(&self.0.path, &self.0.expected, value) } else { self }
    }
}

impl de::Error for ShapeError {
    fn custom<T: fmt::Display>(expected: T) -> Self {
        Self::of("", &expected.to_string(), "")
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(expected)
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        match found {
            de::Unexpected::Unsigned(_) => Self::custom("a smaller number"),
            _ => Self::custom(expected),
        }
    }

    fn unknown_variant(_: &str, variants: &'static [&'static str]) -> Self {
        Self::custom(variants.join(" or "))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let expected = format!("only the members {}", known.join(", "));
        Self::of(&child_pointer("", name), &expected, &format!("the member \"{name}\""))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::of(&child_pointer("", name), "a value", "nothing")
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::of(&child_pointer("", name), "one value", "two")
    }
}

impl Json<'_> {
    /// The typed model of the value at `pointer`.
    pub(crate) fn typed<'t, T: Deserialize<'t>>(&'t self, pointer: &str) -> Result<T, ShapeError> {
        let value = self.at(pointer);
        T::deserialize(Strict(value)).map_err(|error| error.about(value).under(pointer))
    }
}

#[derive(Clone, Copy)]
struct Strict<'t>(&'t Json<'t>);

impl<'t> Strict<'t> {
    fn refuse(self, expected: &str) -> ShapeError {
        ShapeError::new("", expected, self.0)
    }

    fn text(self) -> Result<&'t str, ShapeError> {
        self.0.as_str().ok_or_else(|| self.refuse("text in double quotes"))
    }
}

impl<'t> Deserializer<'t> for Strict<'t> {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Number(value) => visitor.visit_f64(*value),
            Json::HugeInteger(digits) => visitor.visit_f64(super::nearest_double(digits).unwrap_or(f64::NAN)),
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(_) => self.deserialize_seq(visitor),
            Json::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        match self.0 {
            Json::Bool(value) => visitor.visit_bool(*value),
            _ => Err(self.refuse("true or false")),
        }
    }

    fn deserialize_u64<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        visitor.visit_u64(self.0.as_u64().ok_or_else(|| self.refuse("a whole number"))?)
    }

    fn deserialize_u32<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_str<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_string<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        match self.0 {
            Json::Array(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            _ => Err(self.refuse("a list")),
        }
    }

    fn deserialize_map<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        match self.0 {
            Json::Object(members) => visitor.visit_map(Members(members)),
            _ => Err(self.refuse("an object")),
        }
    }

    fn deserialize_struct<V: Visitor<'t>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ShapeError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'t>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ShapeError> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.text()?))
    }

    fn deserialize_ignored_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'t>>
        i8 i16 i32 i64 i128 u8 u16 u128 f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier
    }
}

struct Items<'t>(std::iter::Enumerate<slice::Iter<'t, Json<'t>>>);

impl<'t> SeqAccess<'t> for Items<'t> {
    type Error = ShapeError;

    fn next_element_seed<T: DeserializeSeed<'t>>(&mut self, seed: T) -> Result<Option<T::Value>, ShapeError> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Strict(item)).map(Some).map_err(|error| locate(error, &index.to_string(), item))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Members<'t>(&'t [Member<'t>]);

impl<'t> MapAccess<'t> for Members<'t> {
    type Error = ShapeError;

    fn next_key_seed<K: DeserializeSeed<'t>>(&mut self, seed: K) -> Result<Option<K::Value>, ShapeError> {
        self.0.first().map(|(name, _)| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'t>>(&mut self, seed: V) -> Result<V::Value, ShapeError> {
        let (name, value) = self.0.split_off_first().ok_or_else(|| Strict(&Json::Null).refuse("a member"))?;
        seed.deserialize(Strict(value)).map_err(|error| locate(error, name, value))
    }
}

fn locate(error: ShapeError, token: &str, value: &Json<'_>) -> ShapeError {
    error.about(value).under(&child_pointer("", token))
}

/// An object whose content is read elsewhere, or not at all.
#[derive(Clone, Debug, serde::Deserialize)]
pub(crate) struct AnyObject {}

/// A member that may be absent (with `#[serde(default)]`), but not null.
#[derive(Clone, Debug)]
pub(crate) struct NotNull<T>(pub Option<T>);

impl<T> Default for NotNull<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for NotNull<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(Some(value)))
    }
}

/// Declares a string type that takes only the listed words, or only text that passes a test.
macro_rules! text_type {
    ($name:ident: $first:literal $(| $word:literal)*) => {
        text_type!($name, concat!($first $(, " or ", $word)*), |text| matches!(text, $first $(| $word)*));
    };
    ($name:ident, $expected:expr, |$text:ident| $fits:expr) => {
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct $name(Box<str>);

        impl std::str::FromStr for $name {
            /// What the text should have been.
            type Err = &'static str;

            fn from_str($text: &str) -> Result<Self, Self::Err> {
                if $fits { Ok(Self($text.into())) } else { Err($expected) }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}
pub(crate) use text_type;

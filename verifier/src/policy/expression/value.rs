//! The values of a rule's expression, and how they compare.

use std::{borrow::Cow, cmp::Ordering, fmt};

use crate::text::clip;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::policy) enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    pub(super) fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Bool(value) => value.fmt(formatter),
            Self::Number(value) => formatter.write_str(ryu_js::Buffer::new().format(*value)),
            Self::Text(text) => write!(formatter, "\"{}\"", clip(text, 200)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// `None` for a pairing that has no answer.
    pub fn between(self, left: &Value<'_>, right: &Value<'_>) -> Option<bool> {
        let ordering = match (left, right) {
            (Value::Number(left), Value::Number(right)) => left.partial_cmp(right)?,
            (Value::Text(left), Value::Text(right)) => left.cmp(right),
            (Value::Bool(_), Value::Bool(_)) | (Value::Null, _) | (_, Value::Null) => {
                return matches!(self, Self::Equal | Self::Unequal)
                    .then(|| (left == right) == (self == Self::Equal));
            }
            _ => return None,
        };
        let holds = match self {
            Self::Equal => Ordering::is_eq,
            Self::Unequal => Ordering::is_ne,
            Self::Less => Ordering::is_lt,
            Self::AtMost => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::AtLeast => Ordering::is_ge,
        };
        Some(holds(ordering))
    }
}

//! Text to tree, through serde_json's parser.

use std::{borrow::Cow, fmt};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{FIRST_UNSAFE_INTEGER, Json, JsonError};
use crate::limits;

impl<'a> Json<'a> {
    /// Reads one JSON document.
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        Self::parse_counting(text, &mut 0)
    }

    /// Reads one of several documents that share the limit on values.
    pub(crate) fn parse_counting(text: &'a str, values: &mut usize) -> Result<Self, JsonError> {
        let mut builder = Builder { values: *values, unscanned: text, numbers_since: 0 };
        let mut parser = serde_json::Deserializer::from_str(text);
        let parsed = builder.deserialize(&mut parser).and_then(|tree| parser.end().map(|()| tree));
        *values = builder.values;
        parsed.map_err(|error| match builder.values > limits::JSON_VALUES {
            true => JsonError::TooManyValues,
            false => JsonError::of(text, &error),
        })
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        (&mut Builder::default()).deserialize(deserializer)
    }
}

#[derive(Default)]
struct Builder<'a> {
    values: usize,
    /// The text after the last number that was looked up, and how many numbers were read since.
    unscanned: &'a str,
    numbers_since: usize,
}

impl<'a> Builder<'a> {
    fn number(&mut self, value: f64) -> Json<'a> {
        self.numbers_since += 1;
        if value.abs() < FIRST_UNSAFE_INTEGER {
            return Json::Number(value);
        }
        match self.latest_number_as_written() {
            Some(written) if !written.contains(['.', 'e', 'E']) => Json::HugeInteger(written.into()),
            _ => Json::Number(value),
        }
    }

    /// serde_json rounds an integer past 64 bits before we see it, so its digits come from the text.
    fn latest_number_as_written(&mut self) -> Option<&'a str> {
        let mut in_string = false;
        let mut escaped = false;
        loop {
            let start = self.unscanned.bytes().position(|byte| {
                in_string ^= byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
                !in_string && (byte == b'-' || byte.is_ascii_digit())
            })?;
            let from_number = &self.unscanned[start..];
            self.unscanned =
                from_number.trim_start_matches(|c| matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
            self.numbers_since -= 1;
            if self.numbers_since == 0 {
                return Some(&from_number[..from_number.len() - self.unscanned.len()]);
            }
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'de> {
    type Value = Json<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json<'de>, D::Error> {
        self.values += 1;
        if self.values > limits::JSON_VALUES {
            return Err(de::Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'de> {
    type Value = Json<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Ok(self.number(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Ok(self.number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'de>, E> {
        Ok(self.number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(text.to_owned().into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Json<'de>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(&mut *self)? {
            items.push(item);
        }
        // A vector starts with room for four, which a million tiny lists would multiply.
        if items.len() < 3 {
            items.shrink_to_fit();
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Json<'de>, A::Error> {
        let mut members = Vec::new();
        while let Some(Name(name)) = source.next_key()? {
            members.push((name, source.next_value_seed(&mut *self)?));
        }
        if members.len() < 3 {
            members.shrink_to_fit();
        }
        Ok(Json::Object(members))
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_integers_keep_their_digits_whatever_precedes_them() {
        let text = r#"{"7\"\\":[true,-1.5e3,"9\\",1e30,18446744073709551617,false,2,-9007199254740993]}"#;
        let tree = Json::parse(text).unwrap();
        let items = tree.members()[0].1.items();
        assert_eq!(items[3], Json::Number(1e30));
        assert_eq!(items[4], Json::HugeInteger("18446744073709551617".into()));
        assert_eq!(items[7], Json::HugeInteger("-9007199254740993".into()));
    }

    #[test]
    fn repeats_are_found_in_small_and_large_objects_and_behind_escapes() {
        let repeat = |text: &str| Json::parse(text).unwrap().repeated_member();
        assert_eq!(repeat(r#"{"x":[0,{"a/b":1,"a\/b":1}]}"#).as_deref(), Some("/x/1/a~1b"));
        let many: String = (0..40).map(|n| format!(r#""m{n}":0,"#)).collect();
        assert_eq!(repeat(&format!(r#"{{{many}"m7":0}}"#)).as_deref(), Some("/m7"));
        assert_eq!(repeat(&format!(r#"{{{many}"last":0}}"#)), None);
    }
}

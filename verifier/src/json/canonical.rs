//! RFC 8785 (JCS). serde_json writes the strings and ryu-js the numbers; this only orders the members.
//!
//! The JCS crates buffer every member apart, which costs more than hashing a long chain does.
//! A test holds this to `serde_json_canonicalizer` on random documents.

use std::fmt::NumBuffer;

use super::{Json, Member, nearest_double};
use crate::crypto::Sha256;

impl Json<'_> {
    /// The canonical text (RFC 8785).
    pub fn canonical(&self) -> String {
        String::from_utf8(self.canonical_bytes()).unwrap_or_default()
    }

    pub(crate) fn canonical_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(768);
        self.write_canonical(&[], &mut out);
        out
    }

    /// SHA-256 of the canonical text.
    pub(crate) fn hash(&self) -> Sha256 {
        Sha256::of(&self.canonical_bytes())
    }

    /// The same with `""` in place of each of these values, which must be parts of this one. It copies nothing.
    pub(crate) fn hash_blanking(&self, blanked: &[&Self]) -> Sha256 {
        let mut out = Vec::with_capacity(8192);
        self.write_canonical(blanked, &mut out);
        Sha256::of(&out)
    }

    /// The first integer that JCS would write as another one: its pointer, itself and the other.
    pub(crate) fn inexact_integer(&self) -> Option<(String, (&str, String))> {
        self.find(|value| match value {
            Json::HugeInteger(digits) => {
                let rounded = nearest_double(digits).unwrap_or(f64::NAN).to_string();
                (rounded != *digits).then_some((&**digits, rounded))
            }
            _ => None,
        })
    }

    fn write_canonical(&self, blanked: &[&Self], out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(value) => out.extend_from_slice(if *value { b"true" } else { b"false" }),
            Self::Number(value) => write_number(*value, out),
            Self::HugeInteger(digits) => write_number(nearest_double(digits).unwrap_or(f64::NAN), out),
            Self::String(_) if blanked.iter().any(|value| std::ptr::eq(*value, self)) => {
                write_string("", out)
            }
            Self::String(text) => write_string(text, out),
            Self::Array(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    item.write_canonical(blanked, out);
                }
                out.push(b']');
            }
            Self::Object(members) => {
                let mut sorted: Vec<&Member<'_>> = members.iter().collect();
                sorted.sort_unstable_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
                out.push(b'{');
                for (index, (name, value)) in sorted.into_iter().enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    write_string(name, out);
                    out.push(b':');
                    value.write_canonical(blanked, out);
                }
                out.push(b'}');
            }
        }
    }
}

fn write_number(value: f64, out: &mut Vec<u8>) {
    // Nearly every number is a small count, which needs no search for its shortest digits.
    let count = value as u32;
    if f64::from(count) == value {
        out.extend_from_slice(count.format_into(&mut NumBuffer::new()).as_bytes());
    } else {
        out.extend_from_slice(ryu_js::Buffer::new().format(value).as_bytes());
    }
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    // Nearly every string needs no escape, and this test, which never stops early, runs many bytes at a time.
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(out, text);
    } else {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn random_text(rng: &mut fastrand::Rng) -> String {
        let alphabet =
            ['a', 'B', '1', '"', '\\', '/', '\n', '\u{1}', '\u{7f}', 'é', '\u{2028}', '\u{ff5e}', '😀'];
        (0..rng.usize(0..4)).map(|_| rng.choice(alphabet).unwrap()).collect()
    }

    fn random_value(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u8(0..if depth == 0 { 5 } else { 8 }) {
            0 => json!(rng.choice([None, Some(true), Some(false)]).unwrap()),
            1 => json!(rng.i64(-(1 << 53)..1 << 53) >> rng.u32(0..53)),
            2 => json!(f64::from_bits(rng.u64(..))),
            3 => json!(f64::from(rng.i32(-999..999)) * 10f64.powi(rng.i32(-9..24))),
            4 => json!(random_text(rng)),
            5 => (0..rng.usize(0..4)).map(|_| random_value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(0..6)).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn agrees_with_serde_json_canonicalizer() {
        let mut rng = fastrand::Rng::with_seed(8785);
        for _ in 0..5000 {
            let value = random_value(&mut rng, 3);
            let expected = serde_json_canonicalizer::to_string(&value).unwrap();
            assert_eq!(Json::parse(&value.to_string()).unwrap().canonical(), expected);
        }
    }

    #[test]
    fn an_integer_is_inexact_only_when_jcs_writes_another() {
        for (text, inexact) in [
            ("9007199254740992", false),
            ("9007199254740993", true),
            ("-9007199254740993", true),
            ("1152921504606846976", true),
            ("1152921504606847000", false),
            ("1000000000000000000000", false),
            ("1000000000000000000001", true),
            ("1.5e300", false),
        ] {
            assert_eq!(Json::parse(text).unwrap().inexact_integer().is_some(), inexact, "{text}");
        }
    }
}

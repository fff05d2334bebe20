//! EIP-712: the digest of a typed struct that is written as JSON.

use ruint::aliases::U256;

use crate::{
    crypto::{
        address::{bytes_from_0x, from_0x},
        ethereum::{Word, keccak},
    },
    json::{Json, ShapeError, child_pointer},
};

/// A member of an EIP-712 struct: its Solidity type and its name.
pub(super) type Field = (&'static str, &'static str);

const DOMAIN: [Field; 4] =
    [("string", "name"), ("string", "version"), ("uint256", "chainId"), ("address", "verifyingContract")];

pub(super) fn domain_hash(domain: &Json<'_>) -> Result<Word, ShapeError> {
    struct_hash("EIP712Domain", &DOMAIN, domain)
}

pub(super) fn digest(domain: &Word, message: &Word) -> Word {
    keccak(&[b"\x19\x01", domain, message])
}

/// Of a domain that the verifier itself has put together, with only the members that its kind has.
pub(super) fn partial_domain_hash(domain: &Json<'_>) -> Result<Word, ShapeError> {
    let fields: Vec<Field> = DOMAIN.into_iter().filter(|(_, name)| domain.get(name).is_some()).collect();
    struct_hash("EIP712Domain", &fields, domain)
}

pub(super) fn struct_hash(name: &str, fields: &[Field], value: &Json<'_>) -> Result<Word, ShapeError> {
    nested_struct_hash(name, fields, &[], value)
}

/// `inner` are the structs that its fields have, in the order of their names. They hold no structs themselves.
pub(super) fn nested_struct_hash(
    name: &str,
    fields: &[Field],
    inner: &[(&str, &[Field])],
    value: &Json<'_>,
) -> Result<Word, ShapeError> {
    let declared = |(name, fields): &(&str, &[Field])| {
        let declarations: Vec<String> =
            fields.iter().map(|(kind, field)| format!("{kind} {field}")).collect();
        format!("{name}({})", declarations.join(","))
    };
    let type_text: String = [(name, fields)].iter().chain(inner).map(declared).collect();
    let mut words = vec![keccak(&[type_text.as_bytes()])];
    for (kind, field) in fields {
        let pointer = child_pointer("", field);
        let member = value.at(&pointer);
        words.push(match inner.iter().find(|(name, _)| name == kind) {
            Some((name, fields)) => {
                struct_hash(name, fields, member).map_err(|error| error.under(&pointer))?
            }
            None => word(kind, member).ok_or_else(|| ShapeError::new(&pointer, kind, member))?,
        });
    }
    Ok(keccak(&[words.as_flattened()]))
}

/// One value as a 32-byte word. Integers may be JSON numbers or decimal strings.
pub(super) fn word(kind: &str, value: &Json<'_>) -> Option<Word> {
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

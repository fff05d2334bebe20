//! A record's signature layer: a compact JWS, held to PEAC's stricter rules.

use serde::Deserialize;

use crate::{
    check::Fault,
    formats::{
        jws,
        placed::{Loose, Placed},
        signatures::Signed,
    },
    json::{FIRST_UNSAFE_INTEGER, Json, ShapeError, text_type},
};

const LONGEST_RECORD: usize = 262_144;
const WIRE_1: &str = "peac-receipt/0.1";
const WIRE_2: [&str; 2] = ["interaction-record+jwt", "application/interaction-record+jwt"];

text_type!(Algorithm: "EdDSA");

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(rename = "alg")]
    _alg: Algorithm,
    typ: &'a str,
    kid: Loose<Option<String>>,
    b64: Loose<Option<bool>>,
}

pub(super) struct Jws<'a> {
    pub kid: Option<String>,
    pub payload: Json<'static>,
    pub signed: Signed<'a>,
    pub is_wire_2: bool,
}

pub(super) fn is_record(text: &str) -> bool {
    let header = jws::peek(text, 0);
    header.is_some_and(|header| header.text("/typ").is_some_and(|typ| typ == WIRE_1 || WIRE_2.contains(&typ)))
}

/// What I-JSON forbids, and serde_json lets through.
fn is_unportable(json: &Json<'_>) -> bool {
    let is_noncharacter = |c: char| matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe;
    match json {
        Json::Number(number) => number.abs() >= FIRST_UNSAFE_INTEGER,
        Json::HugeInteger(_) => true,
        Json::String(text) => text.contains(is_noncharacter),
        _ => json.members().iter().any(|(name, _)| name.contains(is_noncharacter)),
    }
}

impl<'a> Jws<'a> {
    /// `values` counts towards the limit on JSON values, which a bundle's records share.
    pub fn read(text: &'a str, path: &str, values: &mut usize) -> Result<Self, Fault> {
        let wrong = |pointer: &str, expected: &str, found: &str| {
            ShapeError::new(&[path, pointer].concat(), expected, &found.into())
        };
        if text.len() > LONGEST_RECORD {
            return Err(wrong("", "at most 262144 bytes", "more").into());
        }
        let compact = jws::Jws::read(text, path, values)?;
        for part in [compact.header(), compact.payload()] {
            part.require(
                !part.json.holds(is_unportable),
                "",
                "no noncharacter, and no number past 2^53 - 1",
            )?;
        }
        let jws::Jws { header, payload, message, signature, .. } = compact;
        let signature = signature
            .try_into()
            .map_err(|_| wrong("/signature", "64 bytes of base64url", "another length"))?;
        let (kid, is_wire_2) = check_header(&Placed { path: format!("{path}/header"), json: &header })?;
        let expected = if is_wire_2 { "0.2" } else { "no 0.2 under a Wire 0.1 header" };
        let claims = Placed { path: format!("{path}/payload"), json: &payload };
        claims.require(
            (payload.text("/peac_version") == Some("0.2")) == is_wire_2,
            "/peac_version",
            expected,
        )?;
        let signed = Signed { path: format!("{path}/signature"), message: message.as_bytes(), signature };
        Ok(Self { kid, payload, signed, is_wire_2 })
    }
}

/// Its `kid`, and whether it is Wire 0.2.
fn check_header(placed: &Placed<'_>) -> Result<(Option<String>, bool), Fault> {
    let Header { typ, kid: Loose(kid), b64, .. } = placed.model()?;
    if typ == WIRE_1 {
        return Ok((kid, false));
    }
    placed.require(WIRE_2.contains(&typ), "/typ", WIRE_2[0])?;
    placed.require(
        kid.as_ref().is_some_and(|kid| (1..=256).contains(&kid.len())),
        "/kid",
        "1 to 256 bytes",
    )?;
    for name in ["jwk", "x5c", "x5u", "jku", "crit", "zip"] {
        placed.require(placed.json.get(name).is_none(), &format!("/{name}"), "no such member")?;
    }
    placed.require(*b64 != Some(false), "/b64", "true, or no such member")?;
    Ok((kid, true))
}

//! The claims of a Wire 0.2 record.
#![expect(dead_code, reason = "reading a member into its type is what checks it")]

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::registry::required_extension;
use crate::{
    check::Fault,
    crypto::is_lower_hex,
    formats::placed::Placed,
    json::{AnyObject, Json, NotNull, child_pointer, text_type},
    policy::url::host_of,
    time::Time,
};

const ACCESS: &str = "org.peacprotocol/access";
const COMMERCE: &str = "org.peacprotocol/commerce";
const PILLARS: [&str; 10] = [
    "access",
    "attribution",
    "commerce",
    "compliance",
    "consent",
    "identity",
    "privacy",
    "provenance",
    "purpose",
    "safety",
];

text_type!(Version: "0.2");
text_type!(Kind: "evidence" | "challenge");
text_type!(RecordType, "a URI with a lower-case scheme, or domain/segment", |text| is_uri(text)
    || is_namespaced(text));
text_type!(Issuer, "a bare https origin or a DID", |text| is_origin(text) || is_did(text));
text_type!(RecordId, "1 to 256 characters", |text| (1..=256).contains(&length(text)));
text_type!(Subject, "at most 2048 characters", |text| length(text) <= 2048);
text_type!(Purpose, "at most 256 characters", |text| length(text) <= 256);
text_type!(Digest, "sha256: and 64 lower-case hex digits", |text| text
    .strip_prefix("sha256:")
    .is_some_and(|hex| is_lower_hex(hex, 64)));
text_type!(Https, "an https URL", |text| text.starts_with("https://"));
text_type!(AccessDecision: "allow" | "deny" | "review");
text_type!(Rail, "1 to 128 characters", |text| (1..=128).contains(&length(text)));
text_type!(Currency, "1 to 16 characters", |text| (1..=16).contains(&length(text)));
text_type!(MinorUnits, "an integer in a string of up to 64 characters", |text| text.len() <= 64
    && is_integer(text));
text_type!(Environment: "live" | "test");
text_type!(PaymentEvent: "authorization" | "capture" | "settlement" | "refund" | "void" | "chargeback");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claims<'a> {
    peac_version: Version,
    kind: Kind,
    r#type: RecordType,
    iss: Issuer,
    iat: f64,
    jti: RecordId,
    #[serde(default)]
    sub: NotNull<Subject>,
    #[serde(default)]
    purpose_declared: NotNull<Purpose>,
    #[serde(default, borrow)]
    pillars: NotNull<Vec<&'a str>>,
    #[serde(default)]
    occurred_at: NotNull<Time>,
    #[serde(default)]
    policy: NotNull<Policy>,
    #[serde(default)]
    actor: NotNull<AnyObject>,
    #[serde(default)]
    representation: NotNull<AnyObject>,
    #[serde(default)]
    extensions: BTreeMap<&'a str, IgnoredAny>,
}

#[derive(Deserialize)]
struct Policy {
    digest: Digest,
    #[serde(default)]
    uri: NotNull<Https>,
    #[serde(default)]
    version: NotNull<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Access {
    pub resource: String,
    action: String,
    pub decision: AccessDecision,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Commerce {
    pub payment_rail: Rail,
    amount_minor: MinorUnits,
    currency: Currency,
    #[serde(default)]
    reference: NotNull<String>,
    #[serde(default)]
    asset: NotNull<String>,
    #[serde(default)]
    env: NotNull<Environment>,
    #[serde(default)]
    pub event: NotNull<PaymentEvent>,
}

impl Commerce {
    /// In minor units, because a record does not say how many decimals its currency has.
    pub fn amount(&self) -> String {
        let label = if self.env.0.as_deref() == Some("test") { " (a test payment)" } else { "" };
        format!("{} minor units of {}{label}", &*self.amount_minor, &*self.currency)
    }
}

/// As JavaScript counts.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn is_integer(text: &str) -> bool {
    let digits = text.trim_prefix('-');
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// It starts with a letter or digit, and goes on with those and `marks`.
fn is_name(text: &str, marks: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn is_uri(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| is_name(scheme, "+-.") && !scheme.contains(char::is_uppercase))
}

fn is_namespaced(text: &str) -> bool {
    text.split_once('/').is_some_and(|(domain, segment)| {
        domain.contains('.') && is_name(domain, ".-") && is_name(segment, ".-_")
    })
}

fn is_origin(text: &str) -> bool {
    let Some((authority, host)) = text.strip_prefix("https://").zip(host_of(text)) else { return false };
    let is_normal_port =
        |port: &str| port.parse::<u16>().is_ok_and(|number| number != 443 && number.to_string() == port);
    host.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-._[]:".contains(c))
        && authority
            .strip_prefix(host)
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix(':').is_some_and(is_normal_port))
}

fn is_did(text: &str) -> bool {
    let parts = text.strip_prefix("did:").and_then(|rest| rest.split_once(':'));
    parts.is_some_and(|(method, id)| !method.is_empty() && !id.is_empty() && !text.contains(['/', '?', '#']))
}

fn is_oversized(json: &Json<'_>) -> bool {
    json.items().len() > 10_000
        || json.members().len() > 1000
        || json.as_str().is_some_and(|text| length(text) > 65_536)
}

fn depth(json: &Json<'_>) -> usize {
    let children = json.items().iter().chain(json.members().iter().map(|(_, value)| value));
    children.map(|child| depth(child) + 1).max().unwrap_or_default()
}

pub(super) fn check(placed: &Placed<'_>, notes: &mut Vec<String>) -> Result<(), Fault> {
    let claims: Claims<'_> = placed.model()?;
    let is_evidence = &*claims.kind == "evidence";
    let are_pillars = |names: &Vec<&str>| {
        !names.is_empty()
            && names.iter().all(|name| PILLARS.contains(name))
            && names.is_sorted_by(|a, b| a < b)
    };
    placed.require(claims.iat.fract() == 0.0, "/iat", "whole seconds")?;
    placed.require(
        claims.pillars.0.as_ref().is_none_or(are_pillars),
        "/pillars",
        "known pillars in ascending order",
    )?;
    placed.require(
        claims.extensions.keys().all(|name| is_namespaced(name)),
        "/extensions",
        "members named domain/segment",
    )?;
    placed.require(
        depth(placed.json) <= 32 && !placed.json.holds(is_oversized),
        "",
        "claims within PEAC's limits on size and depth",
    )?;
    placed.require(is_evidence || claims.occurred_at.0.is_none(), "/occurred_at", "none on a challenge")?;
    if claims.occurred_at.0 > Time::from_unix_seconds(claims.iat as u64) {
        notes.push("The record says that its event occurred after it was issued.".into());
    }

    let extension = |name: &str| placed.child(&child_pointer("/extensions", name));
    match required_extension(&claims.r#type).map(|name| extension(&name)) {
        Some(required) => {
            required.require(!is_evidence || required.json.is_object(), "", "the type's extension")?
        }
        None => notes.push("The record's type is not in PEAC's registry.".into()),
    }
    if claims.extensions.contains_key(ACCESS) {
        extension(ACCESS).model::<Access>()?;
    }
    if claims.extensions.contains_key(COMMERCE) {
        extension(COMMERCE).model::<Commerce>()?;
    }
    if claims.extensions.keys().any(|name| ![ACCESS, COMMERCE].contains(name)) {
        notes.push(
            "Extensions other than access and commerce are signed, but their inner rules are not checked."
                .into(),
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn issuers_are_bare_normal_origins() {
        assert!(is_origin("https://a.example") && is_origin("https://a.example:8443"));
        for text in [
            "https://a.example/",
            "https://a.example:443",
            "https://A.example",
            "https://u@a.example",
            "http://a.example",
        ] {
            assert!(!is_origin(text), "{text}");
        }
    }

    #[test]
    fn types_keep_the_grammar() {
        for text in ["org.example/a_b-c.d", "https://example.com/Any thing", "did2://x"] {
            assert!(text.parse::<RecordType>().is_ok(), "{text}");
        }
        for text in [
            "example/a",
            "org_x.example/a",
            "org.example/_a",
            "org.example/a b",
            "HTTPS://example.com",
            ".org/a",
        ] {
            assert!(text.parse::<RecordType>().is_err(), "{text}");
        }
    }
}

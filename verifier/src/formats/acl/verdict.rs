//! The evaluator's verdict: derived from the model's text, which only the response body ties to the signature.

use super::model::Bundle;
use crate::{
    check::{Check, CheckName, Requirement},
    crypto::{Sha256, from_hex},
    formats::{Context, PartId, PartKind, WhenSeveral},
    json::{Json, nearest_double, object},
};

pub(super) const RESPONSE_KIND: PartKind =
    PartKind { name: "a model's response body", when_several: WhenSeveral::Any };
const DERIVED: CheckName = CheckName::new("verdict", "Derived verdict");
const RESPONSE: CheckName = CheckName::new("response_body", "Response body");

const NOT_DERIVED: Requirement =
    Requirement("acl.verdict_mismatch", "The bundle's verdict is not what the model's own text says.");
const OTHER_RESPONSE: Requirement =
    Requirement("acl.response_mismatch", "The model's response says something else than the bundle quotes.");

/// The model's text in a response body.
pub(super) fn quoted_text<'a>(body: &'a Json<'_>) -> Option<&'a str> {
    body.text("/choices/0/message/content")
}

/// As ECMAScript trims.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}')
}

/// The normalised verdict, and the reasoning.
pub(super) fn derive(raw: &str) -> Option<(Json<'static>, Option<String>)> {
    let mut text = trim(raw);
    if let Some(fenced) = text.strip_prefix("```") {
        text = fenced
            .split_at_checked(4)
            .filter(|(tag, _)| tag.eq_ignore_ascii_case("json"))
            .map_or(fenced, |cut| cut.1);
    }
    let json = Json::parse(trim(text.trim_suffix("```"))).ok()?;
    // A model may repeat a member, and JavaScript then takes the last.
    let last = |name: &str| json.members().iter().rfind(|(member, _)| member == name).map(|(_, value)| value);
    let Json::Bool(approved) = *last("approved")? else { return None };
    let score = nearest_double(&last("score")?.canonical())?;
    let summary = last("summary")?.as_str()?.to_owned();
    let reasoning = last("reasoning").and_then(Json::as_str).filter(|text| !text.is_empty());
    let verdict =
        object! { "approved": approved, "score": Json::Number(score.clamp(0.0, 1.0)), "summary": summary };
    Some((verdict, reasoning.map(Into::into)))
}

pub(super) fn check_derived(bundle: &Bundle<'_>, json: &Json<'_>) -> Check {
    let raw = bundle.raw_verdict;
    let derived = derive(raw)
        .ok_or_else(|| NOT_DERIVED.broken("/rawVerdict", "JSON with approved, score and summary", raw));
    let result = derived.and_then(|(verdict, reasoning)| {
        NOT_DERIVED.same_json("/normalizedVerdict", &verdict, json.at("/normalizedVerdict"))?;
        NOT_DERIVED.same_json("/reasoning", &reasoning.into(), json.at("/reasoning"))
    });
    DERIVED
        .judged(result, "The verdict follows from the model's text in the bundle.")
        .with("Model's text", raw)
}

/// An editor may have added a final line break.
pub(super) fn digests(body: &[u8]) -> [PartId; 2] {
    [body, body.trim_ascii_end()].map(|bytes| Sha256::of(bytes).0)
}

pub(super) fn signed_digest(signed_text: &str) -> Option<PartId> {
    from_hex(signed_text.split(':').nth(1)?)
}

pub(super) fn is_signed_body(body: &[u8], signed_text: &str) -> bool {
    signed_digest(signed_text).is_some_and(|digest| digests(body).contains(&digest))
}

/// No check without a body, nor where the body neither proves nor disproves anything.
pub(super) fn check_response(
    bundle: &Bundle<'_>,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Option<Check> {
    let bodies: Vec<_> = context.parts_of(RESPONSE_KIND).collect();
    let quoted = bodies.iter().try_for_each(|body| {
        let quoted = OTHER_RESPONSE.same(
            "/rawVerdict",
            quoted_text(&body.json).unwrap_or_default(),
            bundle.raw_verdict,
        );
        quoted.map_err(|fault| fault.naming(body.name))
    });
    if quoted.is_err() || bodies.iter().any(|body| is_signed_body(body.bytes, bundle.signed_text)) {
        return Some(
            RESPONSE.judged(quoted, "The TEE signed this response, and the bundle quotes it truly."),
        );
    }
    notes.push(match bodies.is_empty() {
        true => "Without the model's response body, which ACL discards, nothing ties the verdict to the TEE signature.".into(),
        false => "The response body is not the one that the TEE signed, so it proves nothing. Some brokers alter the copy \
                  that they return, so it disproves nothing either."
            .into(),
    });
    None
}

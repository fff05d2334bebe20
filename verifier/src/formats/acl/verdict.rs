//! The evaluator's verdict: derived from the model's text, which only the response body ties to the signature.

use crate::{
    Supplied,
    check::{Check, Fault, Kind, Rule},
    crypto::Sha256,
    formats::{Context, receipts::Placed},
    json::{Json, nearest_double, object},
};

const DERIVED: Kind = Kind { id: "verdict", title: "Derived verdict" };
const RESPONSE: Kind = Kind { id: "response_body", title: "Response body" };
const CONTENT: &str = "/choices/0/message/content";

const NOT_DERIVED: Rule =
    Rule("acl.verdict_mismatch", "The bundle's verdict is not what the model's own text says.");
const OTHER_RESPONSE: Rule =
    Rule("acl.response_mismatch", "The model's response says something else than the bundle quotes.");

pub(super) fn is_response(json: &Json<'_>) -> bool {
    json.text(CONTENT).is_some()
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
    let json = Json::parse(trim(text.strip_suffix("```").unwrap_or(text))).ok()?;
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

pub(super) fn check_derived(bundle: &Placed<'_>) -> Result<Check, Fault> {
    let raw = bundle.text("/rawVerdict")?;
    let derived = derive(raw)
        .ok_or_else(|| NOT_DERIVED.broken("/rawVerdict", "JSON with approved, score and summary", raw));
    let result = derived.and_then(|(verdict, reasoning)| {
        NOT_DERIVED.same_json("/normalizedVerdict", &verdict, bundle.json.at("/normalizedVerdict"))?;
        NOT_DERIVED.same_json("/reasoning", &reasoning.into(), bundle.json.at("/reasoning"))
    });
    Ok(DERIVED
        .judged(result, "The verdict follows from the model's text in the bundle.")
        .with("Model's text", raw))
}

/// Whether this is the body whose digest the TEE signed. An editor may have added a final line break.
pub(super) fn is_signed_body(body: &[u8], signed_text: &str) -> bool {
    let digest = signed_text.split(':').nth(1).unwrap_or_default();
    [body, body.trim_ascii_end()].iter().any(|bytes| Sha256::of(bytes).is(digest))
}

/// No check without a body, nor where the body neither proves nor disproves anything.
pub(super) fn check_response(
    bundle: &Placed<'_>,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Result<Option<Check>, Fault> {
    let (raw, signed_text) = (bundle.text("/rawVerdict")?, bundle.text("/signedText")?);
    let is_signed = |body: &Supplied| is_signed_body(&body.bytes, signed_text);
    let bodies = context.all_supplied.iter().filter(|file| is_response(&file.json));
    let bodies: Vec<&Supplied> =
        bodies.filter(|body| !context.source.origin.among_several || is_signed(body)).collect();
    let quoted = bodies.iter().try_for_each(|body| {
        OTHER_RESPONSE.same("/rawVerdict", body.json.text(CONTENT).unwrap_or_default(), raw)
    });
    if quoted.is_err() || bodies.iter().any(|body| is_signed(body)) {
        return Ok(Some(
            RESPONSE.judged(quoted, "The TEE signed this response, and the bundle quotes it truly."),
        ));
    }
    notes.push(match bodies.is_empty() {
        true => "Without the model's response body, which ACL discards, nothing ties the verdict to the TEE signature.".into(),
        false => "The response body is not the one that the TEE signed, so it proves nothing. Some brokers alter the copy \
                  that they return, so it disproves nothing either."
            .into(),
    });
    Ok(None)
}

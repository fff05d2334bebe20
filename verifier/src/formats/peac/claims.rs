//! The claims of a Wire 0.2 record.

use crate::{
    Time,
    check::Fault,
    crypto::is_lower_hex,
    formats::receipts::Placed,
    json::{Json, child_pointer},
    request::host_of,
};

const REGISTRY: &str = "org.peacprotocol/";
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

type Test = fn(&Json<'_>) -> Option<bool>;

/// Each member: whether it is required, what it must be, and the test of that.
const MEMBERS: [(&str, bool, &str, Test); 14] = [
    ("peac_version", true, "0.2", |it| Some(it.as_str()? == "0.2")),
    ("kind", true, "evidence or challenge", |it| Some(matches!(it.as_str()?, "evidence" | "challenge"))),
    ("type", true, "a URI, or domain/segment", |it| {
        Some(is_uri(it.as_str()?) || is_namespaced(it.as_str()?))
    }),
    ("iss", true, "a bare https origin or a DID", |it| Some(is_origin(it.as_str()?) || is_did(it.as_str()?))),
    ("iat", true, "whole seconds", |it| Some(matches!(it, Json::Number(seconds) if seconds.fract() == 0.0))),
    ("jti", true, "1 to 256 characters", |it| Some((1..=256).contains(&length(it)?))),
    ("sub", false, "at most 2048 characters", |it| Some(length(it)? <= 2048)),
    ("purpose_declared", false, "at most 256 characters", |it| Some(length(it)? <= 256)),
    ("pillars", false, "known pillars in ascending order", are_pillars),
    ("occurred_at", false, "a time", |it| Time::parse(it.as_str()?).map(|_| true)),
    ("policy", false, "a sha256: digest, with any https uri and version", is_policy),
    ("actor", false, "an object", |it| Some(it.is_object())),
    ("representation", false, "an object", |it| Some(it.is_object())),
    ("extensions", false, "members named domain/segment", |it| {
        Some(it.is_object() && it.members().iter().all(|(name, _)| is_namespaced(name)))
    }),
];

/// The registered types, by the extension that evidence of them must carry. A type is the prefix, one of the
/// stems, and the suffix.
const REGISTERED: [(&str, &str, &str, &str); 17] = [
    ("access", "access-", "decision", ""),
    ("attribution", "attribution-", "event", ""),
    ("cli-execution", "cli-", "command-execution", ""),
    ("commerce", "", "payment", ""),
    ("compliance", "compliance-", "check", ""),
    ("consent", "consent-", "record", ""),
    ("identity", "identity-", "attestation", ""),
    ("privacy", "privacy-", "signal", ""),
    ("provenance", "provenance-", "record", ""),
    ("purpose", "purpose-", "declaration", ""),
    ("safety", "safety-", "review", ""),
    ("agent-action", "agent-action-", "invoked delegated approved denied cancelled timed-out", "-observed"),
    (
        "commerce-mandate",
        "commerce-",
        "mandate budget authorization capture settlement refund void",
        "-observed",
    ),
    (
        "a2a-handoff",
        "a2a-",
        "agent-card-observation task-submitted task-accepted task-rejected task-state-changed task-completed \
         task-failed human-review-requested human-approved human-rejected",
        "",
    ),
    (
        "gateway-export",
        "gateway-",
        "payment-submitted facilitator-timeout settlement-polling settlement-confirmed settlement-confirmed-late \
         settlement-unresolved settlement-failed settlement-failed-orphaned",
        "-observed",
    ),
    (
        "lifecycle-observation",
        "lifecycle-",
        "approval-requested approval-granted approval-denied evaluation-started evaluation-completed \
         experiment-assigned experiment-result workflow-transition mode-observed",
        "",
    ),
    (
        "provisioning-lifecycle",
        "provisioning-",
        "catalog provider-link account resource credential payment-authorization budget subscription domain deployment",
        "-observed",
    ),
];

fn required_extension(record_type: &str) -> Option<String> {
    let name = record_type.strip_prefix(REGISTRY)?;
    REGISTERED.iter().find_map(|(extension, prefix, stems, suffix)| {
        let stem = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
        stems.split(' ').any(|known| known == stem).then(|| [REGISTRY, extension].concat())
    })
}

/// As JavaScript counts.
fn length(json: &Json<'_>) -> Option<usize> {
    Some(json.as_str()?.encode_utf16().count())
}

fn is_uri(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

fn is_namespaced(text: &str) -> bool {
    text.split_once('/').is_some_and(|(domain, segment)| {
        domain.contains('.') && !segment.is_empty() && !segment.contains('/')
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

fn are_pillars(json: &Json<'_>) -> Option<bool> {
    let names: Vec<&str> = json.typed("").ok()?;
    Some(
        !names.is_empty()
            && names.iter().all(|name| PILLARS.contains(name))
            && names.is_sorted_by(|a, b| a < b),
    )
}

fn is_policy(json: &Json<'_>) -> Option<bool> {
    Some(
        is_lower_hex(json.text("/digest")?.strip_prefix("sha256:")?, 64)
            && json.get("uri").is_none_or(|uri| uri.as_str().is_some_and(|uri| uri.starts_with("https://")))
            && json.get("version").is_none_or(|version| version.as_str().is_some()),
    )
}

fn is_oversized(json: &Json<'_>) -> bool {
    json.items().len() > 10_000 || json.members().len() > 1000 || length(json) > Some(65_536)
}

fn depth(json: &Json<'_>) -> usize {
    let children = json.items().iter().chain(json.members().iter().map(|(_, value)| value));
    children.map(|child| depth(child) + 1).max().unwrap_or_default()
}

pub(super) fn check(claims: &Placed<'_>, notes: &mut Vec<String>) -> Result<(), Fault> {
    let json = claims.json;
    if let Some((name, _)) =
        json.members().iter().find(|(name, _)| !MEMBERS.iter().any(|known| known.0 == name))
    {
        return Err(claims.wrong(&child_pointer("", name), "no such member"));
    }
    for (name, required, expected, test) in MEMBERS {
        claims.require(
            json.get(name).map_or(!required, |it| test(it) == Some(true)),
            &format!("/{name}"),
            expected,
        )?;
    }
    claims.require(
        depth(json) <= 32 && !json.holds(is_oversized),
        "",
        "claims within PEAC's limits on size and depth",
    )?;
    let is_evidence = json.text("/kind") == Some("evidence");
    claims.require(
        is_evidence || json.get("occurred_at").is_none(),
        "/occurred_at",
        "none on a challenge",
    )?;
    let issued = json.at("/iat").as_u64().and_then(Time::from_unix_seconds);
    if json.text("/occurred_at").and_then(Time::parse) > issued {
        notes.push("The record says that its event occurred after it was issued.".into());
    }
    match required_extension(claims.text("/type")?).map(|name| child_pointer("/extensions", &name)) {
        Some(pointer) => {
            claims.require(!is_evidence || json.at(&pointer).is_object(), &pointer, "the type's extension")?
        }
        None => notes.push("The record's type is not in PEAC's registry.".into()),
    }
    let access = claims.child("/extensions/org.peacprotocol~1access");
    if json.at("/extensions").get("org.peacprotocol/access").is_some() {
        access.require(access.json.members().len() == 3, "", "only resource, action and decision")?;
        access.text("/resource").and(access.text("/action"))?;
        access.require(
            matches!(access.text("/decision")?, "allow" | "deny" | "review"),
            "/decision",
            "allow, deny or review",
        )?;
    }
    if json.at("/extensions").members().len() > usize::from(access.json.is_object()) {
        notes.push("Extensions other than access are signed, but their inner rules are not checked.".into());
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
    #[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
    fn the_table_agrees_with_the_registry() {
        let path = std::env::var("CAPSULE_CORPUS").unwrap() + "/receipts/peac/type-extension-map.json";
        let text = std::fs::read_to_string(path).unwrap();
        let registry = Json::parse(&text).unwrap();
        for (name, extension) in registry.members() {
            assert_eq!(required_extension(name).as_deref(), extension.as_str(), "{name}");
        }
        let listed: usize = REGISTERED.iter().map(|(_, _, stems, _)| stems.split(' ').count()).sum();
        assert_eq!(listed, registry.members().len());
    }
}

//! PEAC's registry of record types.

const REGISTRY: &str = "org.peacprotocol/";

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

pub(super) fn required_extension(record_type: &str) -> Option<String> {
    let name = record_type.strip_prefix(REGISTRY)?;
    REGISTERED.iter().find_map(|(extension, prefix, stems, suffix)| {
        let stem = name.strip_circumfix(prefix, suffix)?;
        stems.split(' ').any(|known| known == stem).then(|| [REGISTRY, extension].concat())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Json;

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

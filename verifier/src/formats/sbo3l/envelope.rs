//! The capsule's outer members, held to the v1 and v2 schemas.
#![expect(dead_code, reason = "some members are only held to their form")]

use serde::Deserialize;

use super::bundle::Receipt;
use crate::{
    Decision, Time,
    crypto::is_lower_hex,
    json::{AnyObject, Json, NotNull, ShapeError, child_pointer, text_type},
    policy::request::{AgentId, Hash},
};

pub(crate) const V1: &str = "sbo3l.passport_capsule.v1";
pub(crate) const V2: &str = "sbo3l.passport_capsule.v2";
pub(crate) const REQUEST: &str = "/request/aprp";
pub(crate) const SNAPSHOT: &str = "/policy/policy_snapshot";
pub(crate) const RECEIPT: &str = "/decision/receipt";
pub(crate) const SEGMENT: &str = "/audit/audit_segment";

text_type!(Schema: "sbo3l.passport_capsule.v1" | "sbo3l.passport_capsule.v2");
text_type!(Resolver: "offline-fixture" | "live-ens");
text_type!(Executor: "keeperhub" | "uniswap" | "none");
text_type!(Mode: "mock" | "live");
text_type!(ExecutionStatus: "submitted" | "succeeded" | "denied" | "not_called");
text_type!(DoctorStatus: "ok" | "warn" | "skip" | "fail" | "not_run");
text_type!(CheckpointSchema: "sbo3l.audit_checkpoint.v1");
text_type!(NonEmpty, "text that is not empty", |text| !text.is_empty());
text_type!(SignatureHex, "128 lower-case hex digits", |text| is_lower_hex(text, 128));
text_type!(MockAnchor, "local-mock-anchor- and 16 lower-case hex digits", |text| {
    text.strip_prefix("local-mock-anchor-").is_some_and(|digits| is_lower_hex(digits, 16))
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Envelope<'t> {
    schema: Schema,
    pub generated_at: Time,
    pub agent: AgentBlock,
    pub request: RequestBlock,
    pub policy: PolicyBlock,
    #[serde(borrow)]
    pub decision: DecisionBlock<'t>,
    pub execution: ExecutionBlock,
    pub audit: AuditBlock,
    verification: Verification,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentBlock {
    pub agent_id: AgentId,
    pub ens_name: Option<String>,
    resolver: Resolver,
    #[serde(default)]
    records: NotNull<AnyObject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequestBlock {
    aprp: AnyObject,
    pub request_hash: Hash,
    pub idempotency_key: Option<String>,
    pub nonce: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PolicyBlock {
    pub policy_hash: Hash,
    policy_version: u64,
    activated_at: Option<Time>,
    source: NonEmpty,
    policy_snapshot: Option<AnyObject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DecisionBlock<'t> {
    pub result: Decision,
    pub matched_rule: Option<&'t str>,
    pub deny_code: Option<&'t str>,
    #[serde(borrow)]
    pub receipt: Receipt<'t>,
    pub receipt_signature: SignatureHex,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExecutionBlock {
    pub executor: Executor,
    pub mode: Mode,
    pub execution_ref: Option<String>,
    pub status: ExecutionStatus,
    sponsor_payload_hash: Option<Hash>,
    pub live_evidence: Option<LiveEvidence>,
    executor_evidence: Option<AnyObject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LiveEvidence {
    #[serde(default)]
    transport: NotNull<NonEmpty>,
    #[serde(default)]
    response_ref: NotNull<NonEmpty>,
    #[serde(default)]
    block_ref: NotNull<NonEmpty>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuditBlock {
    pub audit_event_id: NonEmpty,
    pub prev_event_hash: Hash,
    pub event_hash: Hash,
    bundle_ref: Option<String>,
    pub checkpoint: Option<Checkpoint>,
    audit_segment: Option<AnyObject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checkpoint {
    schema: CheckpointSchema,
    pub sequence: u64,
    pub latest_event_id: Option<String>,
    pub latest_event_hash: Hash,
    pub chain_digest: Hash,
    mock_anchor: bool,
    mock_anchor_ref: MockAnchor,
    created_at: Option<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verification {
    doctor_status: DoctorStatus,
    offline_verifiable: bool,
    live_claims: Vec<String>,
}

impl<'t> Envelope<'t> {
    pub fn read(json: &'t Json<'t>) -> Result<Self, ShapeError> {
        let envelope: Self = json.typed("")?;
        // What the schemas ask beyond types.
        let require = |holds: bool, path: &str, expected: &str| match holds {
            true => Ok(()),
            false => Err(ShapeError::new(path, expected, json.at(path))),
        };
        require(envelope.decision.result != Decision::RequiresHuman, "/decision/result", "allow or deny")?;
        require(envelope.policy.policy_version > 0, "/policy/policy_version", "1 or more")?;
        if let Some(checkpoint) = &envelope.audit.checkpoint {
            require(checkpoint.sequence > 0, "/audit/checkpoint/sequence", "1 or more")?;
            require(checkpoint.mock_anchor, "/audit/checkpoint/mock_anchor", "true")?;
        }
        for path in ["/execution/live_evidence", "/execution/executor_evidence"] {
            require(
                json.at(path).is_null() || !json.at(path).members().is_empty(),
                path,
                "at least one member",
            )?;
        }
        for (name, value) in json.at("/agent/records").members() {
            require(value.as_str().is_some(), &child_pointer("/agent/records", name), "text")?;
        }
        for path in [SNAPSHOT, SEGMENT] {
            let (parent, name) = path.rsplit_once('/').unwrap_or_default();
            require(
                *envelope.schema == *V2 || json.at(parent).get(name).is_none(),
                path,
                "no such member in v1",
            )?;
        }
        Ok(envelope)
    }
}

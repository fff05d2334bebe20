//! SBO3L's Passport capsules and audit bundles.

#[cfg(feature = "issue")]
pub(crate) mod authentic;
pub(crate) mod bundle;
pub(crate) mod chain;
pub(crate) mod edits;
pub(crate) mod envelope;
pub(crate) mod execution;
mod hashes;
mod link;
pub(crate) mod metadata;
mod receipt;
pub(crate) mod replay;
pub(crate) mod seal;
mod signer;
pub(crate) mod structure;
mod verify;
pub(crate) mod version;

pub(crate) use verify::SignedDecision;

use self::{
    bundle::{BUNDLE_V1, CHAIN},
    envelope::{RECEIPT, SEGMENT, SNAPSHOT, V1, V2},
};
use super::{Content, Context, Format, Part, PartId, PartKind, Want, WhenSeveral, evidence::Evidence};
use crate::{
    check::{CheckName, Concern},
    crypto::{Sha256, from_hex},
    json::Json,
    limits,
    policy::{looks_like_policy, normal_form},
    source::Unreadable,
};

const REQUEST_HASH: CheckName = CheckName::new("request_hash_recompute", "Request hash");
const POLICY_HASH: CheckName = CheckName::new("policy_hash_recompute", "Policy hash");
const RECEIPT_SIGNATURE: CheckName = CheckName::new("receipt_signature", "Receipt signature");
const AUDIT_CHAIN: CheckName = CheckName::new("audit_chain", "Audit chain");
const AUDIT_EVENT_LINK: CheckName = CheckName::new("audit_event_link", "Audit event link");
const POLICY_REPLAY: CheckName =
    CheckName { id: "policy_replay", title: "Policy replay", concern: Concern::Policy };

pub(crate) const POLICY: PartKind = PartKind { name: "a policy", when_several: WhenSeveral::Any };
pub(super) const BUNDLE: PartKind = PartKind { name: "an audit bundle", when_several: WhenSeveral::Any };

pub(crate) const SCHEMA_FAMILY: &str = "sbo3l.passport_capsule";

pub(super) struct Sbo3l;

enum Document {
    Capsule(&'static str),
    Bundle,
    Newer(String),
}

impl Document {
    fn of(content: &Content<'_>) -> Option<Self> {
        let Content::Document(json) = content else { return None };
        let has_capsule_members =
            ["request", "decision", "audit"].iter().all(|name| json.get(name).is_some());
        match (json.text("/schema"), json.text("/bundle_type")) {
            (Some(V1), _) => Some(Self::Capsule(V1)),
            (Some(V2), _) => Some(Self::Capsule(V2)),
            (Some(name), _) | (_, Some(name)) if is_newer(name) => Some(Self::Newer(name.into())),
            _ if has_capsule_members => Some(Self::Capsule(SCHEMA_FAMILY)),
            _ => looks_like_bundle(json).then_some(Self::Bundle),
        }
    }
}

impl Format for Sbo3l {
    fn recognises(&self, content: &Content<'_>) -> bool {
        Document::of(content).is_some()
    }

    fn part_kind(&self, json: &Json<'_>) -> Option<PartKind> {
        if looks_like_bundle(json) { Some(BUNDLE) } else { looks_like_policy(json).then_some(POLICY) }
    }

    fn part_ids(&self, part: &Part<'_>) -> Vec<PartId> {
        match part.kind {
            POLICY => vec![normal_form(&part.json).hash().0],
            _ => Vec::from_iter(receipt_id(part.json.at("/receipt"))),
        }
    }

    fn wants(&self, content: &Content<'_>, _: &[Part<'_>]) -> Vec<Want> {
        let (Content::Document(json), Some(Document::Capsule(_))) = (content, Document::of(content)) else {
            return vec![];
        };
        let policy_hash = json.text("/policy/policy_hash").and_then(from_hex);
        vec![
            Want { kind: POLICY, id: policy_hash, is_lacking: json.at(SNAPSHOT).is_null() },
            Want { kind: BUNDLE, id: receipt_id(json.at(RECEIPT)), is_lacking: json.at(SEGMENT).is_null() },
        ]
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        if let Content::Document(json) = content {
            [json, json.at(SEGMENT)]
                .into_iter()
                .chain(context.parts.iter().map(|part| &part.json))
                .try_for_each(require_readable_events)?;
        }
        match (content, Document::of(content)) {
            (Content::Document(json), Some(Document::Capsule(format))) => {
                verify::capsule(json, format, context)
            }
            (Content::Document(json), Some(Document::Bundle)) => Ok(verify::bundle(json, context)),
            (_, Some(Document::Newer(name))) => Err(Unreadable::NewerVersion(name)),
            _ => Err(Unreadable::OtherJson),
        }
    }
}

fn require_readable_events(bundle: &Json<'_>) -> Result<(), Unreadable> {
    for event in bundle.at(CHAIN).items().iter().chain([bundle.at("/audit_event")]) {
        if event.count_values() > limits::EVENT_VALUES {
            return Err(Unreadable::TooManyValues(limits::EVENT_VALUES));
        }
        #[cfg(not(feature = "ethereum"))]
        if event.at("/event/metadata").get(execution::authorization::SIGNATURE).is_some() {
            return Err(Unreadable::LacksFeature("ethereum"));
        }
        #[cfg(not(feature = "x402"))]
        if [execution::seller::OFFER, execution::seller::RECEIPT]
            .iter()
            .any(|it| event.at("/event/metadata").get(it).is_some())
        {
            return Err(Unreadable::LacksFeature("x402"));
        }
    }
    Ok(())
}

fn is_newer(name: &str) -> bool {
    let version = |family: &str| name.strip_prefix(family)?.parse::<u32>().ok();
    version("sbo3l.passport_capsule.v") > Some(2) || version("sbo3l.audit_bundle.v") > Some(1)
}

fn looks_like_bundle(json: &Json<'_>) -> bool {
    json.text("/bundle_type") == Some(BUNDLE_V1) || json.get("audit_chain_segment").is_some()
}

fn receipt_id(receipt: &Json<'_>) -> Option<PartId> {
    Some(Sha256::of(receipt.text("/signature/signature_hex")?.as_bytes()).0)
}

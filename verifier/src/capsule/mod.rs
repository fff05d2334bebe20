//! SBO3L's Passport capsules and audit bundles.

pub(crate) mod bundle;
pub(crate) mod chain;
pub(crate) mod envelope;
pub(crate) mod execution;
mod explain;
mod hashes;
mod link;
mod receipt;
mod replay;
pub(crate) mod seal;
mod signer;
mod steps;
pub(crate) mod structure;
mod summary;
mod unsigned;

pub(crate) use explain::explain;
pub use explain::{ChainEvent, Explanation};
pub use steps::Step;
pub use summary::Payment;

use self::{
    bundle::{BUNDLE_V1, Bundle},
    envelope::{RECEIPT, SEGMENT, V1, V2},
    structure::{Capsule, read_bundle},
};
use crate::{
    Unreadable,
    check::{Check, Fault, Kind},
    formats::{Context, Format, Outcome, Wanted},
    json::Json,
    policy::looks_like_policy,
    report::Findings,
    trust::{SIGNER, SigningKey},
};

const STRUCTURAL: Kind = Kind { id: "structural", title: "Structure" };
const REQUEST_HASH: Kind = Kind { id: "request_hash_recompute", title: "Request hash" };
const POLICY_HASH: Kind = Kind { id: "policy_hash_recompute", title: "Policy hash" };
const RECEIPT_SIGNATURE: Kind = Kind { id: "receipt_signature", title: "Receipt signature" };
const AUDIT_CHAIN: Kind = Kind { id: "audit_chain", title: "Audit chain" };
const AUDIT_EVENT_LINK: Kind = Kind { id: "audit_event_link", title: "Audit event link" };
pub(crate) const POLICY_REPLAY: Kind = Kind { id: "policy_replay", title: "Policy replay" };

pub(crate) const SCHEMA_FAMILY: &str = "sbo3l.passport_capsule";
const NO_BUNDLE: &str =
    "The capsule holds no audit chain. Ask the issuer for its audit bundle, and supply it too.";

pub(crate) struct Sbo3l;

impl Format for Sbo3l {
    fn document(&self, json: &Json<'_>, context: &Context<'_>) -> Option<Outcome> {
        let has_capsule_members =
            ["request", "decision", "audit"].iter().all(|name| json.get(name).is_some());
        match (json.text("/schema"), json.text("/bundle_type")) {
            (Some(V1), _) => Some(check_capsule(json, V1, context)),
            (Some(V2), _) => Some(check_capsule(json, V2, context)),
            (Some(name), _) | (_, Some(name)) if is_newer(name) => {
                Some(Err(Unreadable::NewerVersion(name.into())))
            }
            _ if has_capsule_members => Some(check_capsule(json, SCHEMA_FAMILY, context)),
            _ => looks_like_bundle(json).then(|| Ok(check_bundle(json, context))),
        }
    }

    fn supporting(&self, json: &Json<'_>) -> Option<&'static str> {
        looks_like_policy(json).then_some("a policy with no capsule")
    }
}

fn is_newer(name: &str) -> bool {
    let version = |family: &str| name.strip_prefix(family)?.parse::<u32>().ok();
    version("sbo3l.passport_capsule.v") > Some(2) || version("sbo3l.audit_bundle.v") > Some(1)
}

pub(crate) fn looks_like_bundle(json: &Json<'_>) -> bool {
    json.text("/bundle_type") == Some(BUNDLE_V1) || json.get("audit_chain_segment").is_some()
}

fn malformed(format: &'static str, fault: Fault, later_checks: &[Kind]) -> Findings {
    let skipped =
        later_checks.iter().map(|kind| kind.skipped("Not checked, because the structure is wrong."));
    Findings {
        format,
        checks: [STRUCTURAL.failed(fault)].into_iter().chain(skipped).collect(),
        ..Findings::default()
    }
}

fn check_capsule(json: &Json<'_>, format: &'static str, context: &Context<'_>) -> Outcome {
    let mut capsule = match Capsule::read(json) {
        Ok(capsule) => capsule,
        Err(fault) => {
            let later = [
                REQUEST_HASH,
                POLICY_HASH,
                RECEIPT_SIGNATURE,
                AUDIT_CHAIN,
                AUDIT_EVENT_LINK,
                POLICY_REPLAY,
                SIGNER,
            ];
            return Ok(malformed(format, fault, &later));
        }
    };
    let request_hash = hashes::check_request(&capsule);
    let policy_hash = hashes::check_policy(&mut capsule, context);
    let supplied = take_supplied_bundles(&mut capsule, context);
    let (capsule, trust) = (&capsule, context.trust);
    let (receipt, bundle) = (&capsule.outer.decision.receipt, capsule.bundle.as_ref());

    let (signature, receipt_key) = receipt::check(receipt, RECEIPT, bundle, trust);
    let chain = match (supplied, bundle) {
        (Err(fault), _) => AUDIT_CHAIN.failed(fault),
        (Ok(()), None) => AUDIT_CHAIN.skipped(NO_BUNDLE),
        (Ok(()), Some(bundle)) => {
            let same_receipt = bundle.receipt.normal_form() == receipt.normal_form();
            chain::check(bundle, receipt_key.as_ref().filter(|_| same_receipt), context.seen)
        }
    };
    let link = bundle
        .map_or_else(|| AUDIT_EVENT_LINK.skipped(NO_BUNDLE), |bundle| link::check(bundle, Some(capsule)));
    let policy = capsule.policy.as_ref().filter(|_| request_hash.is_passed() && policy_hash.is_passed());
    let replay = policy
        .map(|policy| replay::check(capsule, policy, bundle.filter(|_| chain.is_passed())))
        .transpose()?;
    let amount = replay.as_ref().map(|replay| replay.amount);
    let replay = replay
        .map_or_else(|| POLICY_REPLAY.skipped("It needs the signed request and policy."), |it| it.check);
    let keys = signer::signing_keys(bundle, receipt_key.as_ref());

    let reach =
        unsigned::Reach { receipt: receipt_key.is_some() || bundle.is_some(), replay: replay.is_passed() };
    let checks = vec![
        well_formed(format),
        request_hash,
        policy_hash,
        signature,
        chain,
        link,
        replay,
        signer::check(&keys, Some(capsule), trust),
    ];
    let mut findings =
        with_signers(summary::describe(receipt, Some(capsule), bundle), format, checks, &keys, context);
    match context.wanted {
        Wanted::AuditEntry(entry_of) => findings.entry = entry_of(capsule, &keys),
        Wanted::Explanation(explain) => {
            findings.explanation = explain(&findings, Some(capsule), bundle, amount)
        }
        Wanted::Report => {}
    }
    // An audit shows no unsigned list, and the reference's logs would make it quadratic.
    if !matches!(context.wanted, Wanted::AuditEntry(_)) {
        findings.unsigned = unsigned::of_capsule(capsule, &reach);
    }
    Ok(findings)
}

/// A supplied bundle fills in for an absent one, and must agree with one that is there.
fn take_supplied_bundles<'t>(capsule: &mut Capsule<'t>, context: &Context<'t>) -> Result<(), Fault> {
    let signature = capsule.outer.decision.receipt.signature.signature_hex;
    let is_of_this_receipt =
        |json: &Json<'_>| json.text("/receipt/signature/signature_hex") == Some(signature);
    for supplied in context.supplied(looks_like_bundle, is_of_this_receipt) {
        let supplied = read_bundle(&supplied.json).map_err(|fault| fault.under(SEGMENT))?;
        match &capsule.bundle {
            Some(used) => {
                chain::require_same_decision(&supplied, used).map_err(|fault| fault.under(used.path))?
            }
            None => capsule.bundle = Some(supplied),
        }
    }
    Ok(())
}

fn check_bundle(json: &Json<'_>, context: &Context<'_>) -> Findings {
    let bundle: &Bundle<'_> = &match read_bundle(json) {
        Ok(bundle) => bundle,
        Err(fault) => {
            return malformed(BUNDLE_V1, fault, &[RECEIPT_SIGNATURE, AUDIT_CHAIN, AUDIT_EVENT_LINK, SIGNER]);
        }
    };
    let (signature, receipt_key) = receipt::check(&bundle.receipt, "/receipt", Some(bundle), context.trust);
    let keys = signer::signing_keys(Some(bundle), None);
    let checks = vec![
        well_formed(BUNDLE_V1),
        signature,
        chain::check(bundle, receipt_key.as_ref(), context.seen),
        link::check(bundle, None),
        signer::check(&keys, None, context.trust),
    ];
    let mut findings = with_signers(
        summary::describe(&bundle.receipt, None, Some(bundle)),
        BUNDLE_V1,
        checks,
        &keys,
        context,
    );
    findings.unsigned = unsigned::of_bundle(bundle);
    if let Wanted::Explanation(explain) = context.wanted {
        findings.explanation = explain(&findings, None, Some(bundle), None);
    }
    findings
}

fn well_formed(format: &str) -> Check {
    STRUCTURAL
        .passed("Every value has its proper form, and every copy equals its original.")
        .with("Schema", format)
}

fn with_signers(
    described: Findings,
    format: &'static str,
    checks: Vec<Check>,
    keys: &[SigningKey],
    context: &Context<'_>,
) -> Findings {
    let signers = match keys {
        [receipt, audit] if receipt.key == audit.key => {
            vec![context.trust.signer("receipt and audit", receipt.key)]
        }
        _ => keys.iter().map(|signing| context.trust.signer(signing.role, signing.key)).collect(),
    };
    Findings { format, checks, signers, ..described }
}

//! Runs the checks on a capsule or a bare bundle, and keeps what they found.

use super::{
    AUDIT_CHAIN, AUDIT_EVENT_LINK, BUNDLE, POLICY_HASH, POLICY_REPLAY, RECEIPT_SIGNATURE, REQUEST_HASH,
    bundle::{BUNDLE_V1, Bundle, Receipt},
    chain,
    edits::{self, Edit},
    envelope::{RECEIPT, SEGMENT},
    execution::{self, Execution, seller::SellerEvidence},
    hashes, link,
    metadata::OUR_RULES,
    receipt,
    replay::{self, Replayed},
    signer,
    structure::{Capsule, read_bundle},
};
use crate::{
    check::{Check, Fault, SIGNER, STRUCTURAL},
    formats::{
        Context,
        evidence::{Evidence, Subject},
    },
    json::Json,
    key::Key,
    source::Unreadable,
    time::Time,
    trust::{Holder, Signer, SigningKey, Trust, vouched},
};

const NO_BUNDLE: &str =
    "The capsule holds no audit chain. Ask the issuer for its audit bundle, and supply it too.";

/// What the checks found in a capsule, or in a bundle on its own.
pub(crate) struct SignedDecision<'t> {
    pub receipt: Receipt<'t>,
    pub capsule: Option<Capsule<'t>>,
    bare_bundle: Option<Bundle<'t>>,
    /// The receipt key and then the audit key, as far as they are known.
    pub keys: Vec<Key>,
    /// Whether a key was found to check the receipt under.
    pub has_receipt_key: bool,
    pub chain_holds: bool,
    /// `None` unless replay passed.
    pub replayed: Option<Replayed>,
    /// The reading of the amount that replay used.
    pub amount_as_read: Option<f64>,
    /// The signed execution events, oldest first.
    pub history: Vec<(Time, Execution)>,
    /// The values that differ from a signed copy.
    pub edits: Vec<Edit>,
    pub seller: Vec<SellerEvidence>,
    /// Who vouches for it, if its key is revoked.
    pub voucher: Option<Holder>,
}

impl<'t> SignedDecision<'t> {
    pub fn bundle(&self) -> Option<&Bundle<'t>> {
        self.capsule.as_ref().and_then(|capsule| capsule.bundle.as_ref()).or(self.bare_bundle.as_ref())
    }
}

pub(super) fn capsule<'t>(
    json: &'t Json<'t>,
    format: &'static str,
    context: &Context<'t>,
) -> Result<Evidence<'t>, Unreadable> {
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
            return Ok(Evidence::malformed(format, fault, &later));
        }
    };
    let request_hash = hashes::check_request(&capsule);
    let policy_hash = hashes::check_policy(&mut capsule, context);
    let supplied = take_supplied_bundles(&mut capsule, context);
    let receipt = capsule.outer.decision.receipt.clone();
    let bundle = capsule.bundle.as_ref();

    let (signature, receipt_key) = receipt::check(&receipt, RECEIPT, bundle, context.trust);
    let chain = match (supplied, bundle) {
        (Err(fault), _) => AUDIT_CHAIN.failed(fault),
        (Ok(()), None) => AUDIT_CHAIN.lacking(NO_BUNDLE),
        (Ok(()), Some(bundle)) => {
            let is_same_receipt = bundle.receipt.normal_form() == receipt.normal_form();
            chain::check(bundle, receipt_key.as_ref().filter(|_| is_same_receipt), context.seen)
        }
    };
    let link = bundle
        .map_or_else(|| AUDIT_EVENT_LINK.lacking(NO_BUNDLE), |bundle| link::check(bundle, Some(&capsule)));
    let verified_chain = bundle.filter(|_| chain.is_passed());
    if let Some(newer) =
        verified_chain.and_then(|it| it.audit_event.event.rules_version()).filter(|it| *it > OUR_RULES)
    {
        return Err(Unreadable::NewerVersion(format!("rules {newer}")));
    }
    let review = capsule.review().filter(|_| request_hash.is_passed() && policy_hash.is_passed());
    let replay = review.map(|review| replay::check(&capsule, &review, verified_chain)).transpose()?;
    let keys = signer::signing_keys(bundle, receipt_key.as_ref());
    let voucher = signer::voucher(&keys, &capsule, context);
    let signer =
        voucher.as_ref().map_or_else(|| signer::check(&keys, Some(&capsule), context.trust), vouched);
    let mut signers = signers(&keys, context.trust);
    for signer in signers.iter_mut().filter(|_| voucher.is_some()) {
        signer.confirmed_as = voucher.as_ref().map(Holder::to_string);
    }

    let sealed = bundle.filter(|bundle| bundle.is_sealed());
    let history = sealed.and_then(|bundle| execution::history(&capsule, bundle).ok()).unwrap_or_default();
    let edited = verified_chain.filter(|bundle| bundle.is_sealed() && link.is_failed());
    #[cfg(feature = "x402")]
    let seller = crate::formats::x402::beside_capsule::of(&capsule, &history, &keys, context.trust);
    #[cfg(not(feature = "x402"))]
    let seller = vec![];
    let decision = SignedDecision {
        seller,
        edits: edited.map_or_default(|bundle| edits::find(&capsule, bundle, request_hash.is_failed())),
        keys: keys.iter().map(|signing| signing.key).collect(),
        has_receipt_key: receipt_key.is_some() || bundle.is_some(),
        chain_holds: chain.is_passed(),
        replayed: replay.as_ref().and_then(|replay| replay.replayed),
        amount_as_read: replay.as_ref().map(|replay| replay.amount),
        capsule: Some(capsule),
        bare_bundle: None,
        receipt,
        history,
        voucher,
    };
    let replay = replay
        .map_or_else(|| POLICY_REPLAY.skipped("It needs the signed request and policy."), |it| it.check);
    Ok(Evidence {
        format,
        checks: vec![well_formed(format), request_hash, policy_hash, signature, chain, link, replay, signer],
        signers,
        subject: Subject::Decision(Box::new(decision)),
    })
}

/// A supplied bundle fills in for an absent one, and must agree with one that is there.
fn take_supplied_bundles<'t>(capsule: &mut Capsule<'t>, context: &Context<'t>) -> Result<(), Fault> {
    for part in context.parts_of(BUNDLE) {
        let supplied = read_bundle(&part.json).map_err(|fault| fault.under(SEGMENT).blaming(part.name))?;
        match &capsule.bundle {
            Some(used) => {
                chain::require_same_decision(&supplied, used).map_err(|fault| fault.under(used.path))?
            }
            None => {
                chain::require_of_receipt(&supplied, &capsule.outer.decision.receipt)?;
                capsule.bundle = Some(supplied);
            }
        }
    }
    Ok(())
}

pub(super) fn bundle<'t>(json: &'t Json<'t>, context: &Context<'t>) -> Evidence<'t> {
    let bundle = match read_bundle(json) {
        Ok(bundle) => bundle,
        Err(fault) => {
            return Evidence::malformed(
                BUNDLE_V1,
                fault,
                &[RECEIPT_SIGNATURE, AUDIT_CHAIN, AUDIT_EVENT_LINK, SIGNER],
            );
        }
    };
    let (signature, receipt_key) = receipt::check(&bundle.receipt, "/receipt", Some(&bundle), context.trust);
    let keys = signer::signing_keys(Some(&bundle), None);
    let chain = chain::check(&bundle, receipt_key.as_ref(), context.seen);
    let link = link::check(&bundle, None);
    let decision = SignedDecision {
        receipt: bundle.receipt.clone(),
        capsule: None,
        bare_bundle: Some(bundle),
        keys: keys.iter().map(|signing| signing.key).collect(),
        has_receipt_key: true,
        chain_holds: chain.is_passed(),
        replayed: None,
        amount_as_read: None,
        history: vec![],
        edits: vec![],
        voucher: None,
        seller: vec![],
    };
    Evidence {
        format: BUNDLE_V1,
        checks: vec![
            well_formed(BUNDLE_V1),
            signature,
            chain,
            link,
            signer::check(&keys, None, context.trust),
        ],
        signers: signers(&keys, context.trust),
        subject: Subject::Decision(Box::new(decision)),
    }
}

fn well_formed(format: &str) -> Check {
    STRUCTURAL
        .passed("Every value has its proper form, and every copy equals its original.")
        .with("Schema", format)
}

fn signers(keys: &[SigningKey], trust: &Trust) -> Vec<Signer> {
    match keys {
        [receipt, audit] if receipt.key == audit.key => vec![trust.signer("receipt and audit", receipt.key)],
        _ => keys.iter().map(|signing| trust.signer(signing.role, signing.key)).collect(),
    }
}

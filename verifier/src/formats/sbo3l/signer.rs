//! The `signer` check of a capsule or bundle, which has a receipt key and an audit key.

use super::{
    bundle::{AUDIT_KEY, Bundle, RECEIPT_KEY},
    envelope::RECEIPT,
    structure::Capsule,
};
use crate::{
    Key, Trust,
    check::{Check, Fault, Requirement, SIGNER},
    crypto::{ed25519::StrongKey, from_hex},
    formats::Context,
    text::clip,
    trust::{Holder, SigningKey, confirmed, unconfirmed},
};

const KEY_RECORD: &str = "/agent/records/sbo3l:pubkey";
const OTHER_RECORD: Requirement = Requirement(
    "signer.record_mismatch",
    "The agent's own key record names another key than the one that signed. Ask the issuer which is theirs.",
);

/// The receipt key, and then the audit key, as far as they are known.
pub(super) fn signing_keys(bundle: Option<&Bundle<'_>>, receipt_key: Option<&StrongKey>) -> Vec<SigningKey> {
    let signing = |role, bytes, path| SigningKey { role, key: Key::Ed25519(bytes), path };
    let Some(bundle) = bundle else {
        return receipt_key
            .iter()
            .map(|key| signing("receipt", *key.bytes(), format!("{RECEIPT}/signature")))
            .collect();
    };
    [("receipt", bundle.keys.receipt, RECEIPT_KEY), ("audit", bundle.keys.audit, AUDIT_KEY)]
        .into_iter()
        .map_while(|(role, hex, path)| Some(signing(role, from_hex(hex)?, [bundle.path, path].concat())))
        .collect()
}

/// Who vouches for a sealed capsule under a revoked key.
pub(super) fn voucher(keys: &[SigningKey], capsule: &Capsule<'_>, context: &Context<'_>) -> Option<Holder> {
    let key = keys.first().map(|signing| signing.key).filter(|key| context.trust.is_revoked(*key))?;
    let bundle = capsule.bundle.as_ref().filter(|bundle| bundle.is_sealed())?;
    let version = (bundle.receipt.hash(), bundle.chain.last()?.event_hash.parse().ok()?);
    context.trust.voucher(key, &version, context.vouchers)
}

pub(super) fn check(keys: &[SigningKey], capsule: Option<&Capsule<'_>>, trust: &Trust) -> Check {
    let check = trust.check_revoked(keys).unwrap_or_else(|| match keys {
        [] => SIGNER.skipped("There is no key to confirm."),
        [receipt, rest @ ..] => match require_plausible(receipt, capsule, trust) {
            Err(fault) => SIGNER.failed(fault),
            Ok(()) => confirm(receipt, rest.first(), capsule, trust),
        },
    });
    keys.iter()
        .zip(["Receipt key", "Audit key"])
        .fold(check, |check, (it, label)| check.with(label, &it.key.to_string()))
}

fn require_plausible(
    receipt: &SigningKey,
    capsule: Option<&Capsule<'_>>,
    trust: &Trust,
) -> Result<(), Fault> {
    trust.require_expected(receipt)?;
    let record =
        capsule.and_then(|capsule| capsule.json.text(KEY_RECORD)?.parse::<Key>().ok()).unwrap_or(receipt.key);
    OTHER_RECORD.same(KEY_RECORD, &receipt.key.to_string(), &record.to_string())
}

fn confirm(
    receipt: &SigningKey,
    audit: Option<&SigningKey>,
    capsule: Option<&Capsule<'_>>,
    trust: &Trust,
) -> Check {
    if trust.holder_of(&[receipt.key]).is_none() {
        let name = capsule.and_then(|capsule| capsule.outer.agent.ens_name.as_deref());
        let lookup = name.filter(|_| !crate::trust::is_demo_key(&receipt.key)).map(|name| {
            let name = clip(name, 80);
            format!(
                " If you know \"{name}\" to be the issuer, look up that ENS name's sbo3l:pubkey text record."
            )
        });
        return SIGNER.skipped(&(unconfirmed(receipt) + &lookup.unwrap_or_default()));
    }
    let Some(audit) = audit else {
        return SIGNER.skipped(
            "You trust the receipt key, but without the audit bundle there is no audit key to confirm.",
        );
    };
    match trust.holder_of(&[receipt.key, audit.key]) {
        Some(holder) => confirmed(&holder),
        None if trust.holder_of(&[audit.key]).is_some() => SIGNER.skipped(
            "You trust the receipt key and the audit key, but not as one signer. Give both as expected keys, or \
             keep both under one name.",
        ),
        None => SIGNER.skipped(&format!("You trust the receipt key, but it does not vouch for the chain. {}", unconfirmed(audit))),
    }
}

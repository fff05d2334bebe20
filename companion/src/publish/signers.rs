//! The site's list of signers. A key is never taken from a capsule.

use anyhow::{Result, ensure};
use capsule_verifier::{Key, KnownSigners};

use crate::{args::Publish, files, home::Home, ledger::Ledger, terminal};

/// `is_new` says that the site has no proof yet.
pub fn updated(mut signers: KnownSigners, args: &Publish, is_new: bool, home: &Home) -> Result<KnownSigners> {
    let given = files::read_keys(&args.issuer)?;
    let own = home.own_signer(KnownSigners::UNNAMED)?;
    let is_listed = |key: &Key| signers.name_of(&[*key]).is_some() || signers.is_revoked(*key);
    let keys: Vec<Key> = match given.is_empty() {
        true => own_keys_to_list(home, is_listed, is_new && signers.iter().len() == 0)?,
        false => given.iter().map(|given| given.key).collect(),
    };
    let also_revoked: Vec<Key> = given.iter().flat_map(|given| given.also_revoked()).copied().collect();
    ensure!(
        !keys.iter().any(|key| also_revoked.contains(key)),
        "the list revokes a key that you gave. Leave that key out"
    );
    let replaced: Vec<Key> = given.iter().flat_map(|given| given.revoked_keys()).copied().collect();
    let present = name_of_issuer(&signers, &[&keys[..], &replaced].concat());
    let name = args.name.clone().or(present.clone()).unwrap_or(KnownSigners::UNNAMED.into());
    if let Some(present) = present {
        signers.rename(&present, &name);
    }
    for key in keys {
        match own.is_revoked(key) || signers.is_revoked(key) {
            true => signers.revoke_of(&name, key),
            false => signers.add(&name, key)?,
        }
    }
    replaced.into_iter().for_each(|key| signers.revoke_of(&name, key));
    let listed = home.listed_signers()?;
    let revoked_at_home = listed.revoked().chain(own.revoked()).map(|(_, key)| key);
    also_revoked.into_iter().for_each(|key| signers.revoke(key));
    for key in revoked_at_home {
        if signers.name_of(&[key]).is_some() {
            signers.revoke(key);
        }
    }
    ensure!(
        signers.iter().len() > 0 || !is_new,
        "give the issuer's public key with --key, or publish where the key is"
    );
    Ok(signers)
}

/// All of the issuer's keys, but for one that the ledger shows before a listed one: that was taken off the site.
fn own_keys_to_list(home: &Home, is_listed: impl Fn(&Key) -> bool, is_first_run: bool) -> Result<Vec<Key>> {
    let mut own = home.own_keys()?;
    if !is_first_run && !own.iter().any(&is_listed) {
        if let Some(key) = own.last() {
            let remedy = format!("this site does not list your key. To add it, give --key {key}");
            terminal::complain("warning", &remedy);
        }
        return Ok(vec![]);
    }
    if !own.iter().all(&is_listed) {
        let in_order = Ledger::signers_in(home)?;
        let earlier = &in_order[..in_order.iter().rposition(&is_listed).unwrap_or_default()];
        let signer = home.own_signer(KnownSigners::UNNAMED)?;
        own.retain(|key| is_listed(key) || signer.is_revoked(*key) || !earlier.contains(key));
    }
    Ok(own)
}

/// The signer that holds or held one of these keys, or else the site's first.
fn name_of_issuer(signers: &KnownSigners, keys: &[Key]) -> Option<String> {
    let held = signers.iter().flat_map(|(name, keys)| keys.iter().map(move |key| (name, *key)));
    let holder = held.chain(signers.revoked()).find(|(_, key)| keys.contains(key)).map(|(name, _)| name);
    holder.or(signers.iter().next().map(|(name, _)| name)).map(Into::into)
}

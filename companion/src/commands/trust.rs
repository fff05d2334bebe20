//! `capsule trust`.

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Key, KnownSigners,
    text::{clip, count},
};

use crate::{
    args::{Keys, Trust},
    exit::Exit,
    files,
    home::Home,
    ledger::Ledger,
    node::{Node, ens},
    own_keys::OWN_KEY_NAME,
    terminal::{self, PLAIN, RED, Screen, cell},
};

pub fn run(args: Trust, home: &Home) -> Result<Exit> {
    let done = match args {
        Trust::List { json } => {
            // "Your own key" would be a lie in anyone else's list, so it is not exported.
            let signers = if json { home.listed_signers()? } else { home.known_signers()? };
            return list(&signers, json).map(|()| Exit::Success);
        }
        Trust::Add { name, listed, keys: Keys { keys, key_files } } => {
            let keys = files::read_keys(&Keys { keys: [listed, keys].concat(), key_files })?;
            ensure!(!keys.is_empty(), "give the signer's key after the name, or with --key-file");
            take_from_list(home, |signers| Ok(signers.add_expected(&name, &keys)?))?;
            format!("Added {} to {}.", count(keys.len(), "key"), name.trim())
        }
        Trust::Remove { name } => {
            ensure!(
                home.change_signers(|signers| Ok(signers.remove(&name)))?,
                "{}",
                match name.as_str() {
                    OWN_KEY_NAME => "your own key is trusted for as long as it is in CAPSULE_HOME".into(),
                    _ => format!("\"{name}\" is not a known signer or key. See `capsule trust list`"),
                }
            );
            format!("Removed {name}.")
        }
        Trust::Revoke { name } => {
            let keys = home.change_signers(|signers| revoke(signers, name.trim()))?;
            format!("Revoked {}. Proofs under a revoked key are incomplete from now on.", count(keys, "key"))
        }
        Trust::Import { file } => {
            let mut imported =
                files::with_source(&file, |source| Ok(KnownSigners::parse(source.faithful_text()?)?))?;
            // Keys under that name are handed out and published as the user's.
            imported.rename(OWN_KEY_NAME, KnownSigners::UNNAMED);
            take_from_list(home, |signers| {
                signers.import(&imported);
                Ok(())
            })?;
            let names: Vec<&str> = imported.iter().map(|(name, _)| name).collect();
            format!("Imported {}: {}.", count(names.len(), "signer"), clip(&names.join(", "), 200))
        }
        Trust::Ens { name, rpc, resolver } => {
            let name = ens::normalise(&name)?;
            let (key, chain) = ens::signer_key(&Node::new(&rpc)?, resolver, &name)?;
            let others = home.change_signers(|signers| {
                signers.add(&name, key)?;
                Ok(signers
                    .iter()
                    .filter(|(known, _)| *known == name)
                    .map(|(_, keys)| keys.len() - 1)
                    .sum::<usize>())
            })?;
            if others > 0 {
                let earlier = count(others, "earlier key");
                terminal::complain(
                    "warning",
                    &format!(
                        "{name} also keeps {earlier}. Revoke a leaked one with `capsule trust revoke KEY`"
                    ),
                );
            }
            format!("Added {key} to {name}, from its record on chain {chain}.")
        }
    };
    super::log::keys::adopt_revocations(home)?;
    Screen::default().line(PLAIN, &done).print().map(|()| Exit::Success)
}

/// What someone else's list does to the known signers is shown, and revoking the user's own key is left to the user.
fn take_from_list(home: &Home, change: impl FnOnce(&mut KnownSigners) -> Result<()>) -> Result<()> {
    home.change_signers(|signers| {
        let before = signers.clone();
        change(signers)?;
        let revoked = signers.revoked().map(|(_, key)| key);
        let newly_revoked: Vec<Key> = revoked.filter(|key| !before.is_revoked(*key)).collect();
        require_none_own(&newly_revoked, home)?;
        for effect in signers.side_effects(&before) {
            terminal::complain("warning", &effect);
        }
        Ok(())
    })
}

fn require_none_own(revoked: &[Key], home: &Home) -> Result<()> {
    if revoked.is_empty() {
        return Ok(());
    }
    let own = home.own_signer(OWN_KEY_NAME)?;
    let mut own_keys = home.own_keys()?.into_iter().chain(Ledger::signers_in(home)?);
    if let Some(key) = own_keys.find(|key| revoked.contains(key) && !own.is_revoked(*key)) {
        bail!(
            "this list revokes your own key {key}. If it has leaked, run `capsule trust revoke {key}` first"
        );
    }
    Ok(())
}

fn revoke(signers: &mut KnownSigners, name: &str) -> Result<usize> {
    let of_signer = signers.iter().find(|(known, _)| *known == name).map(|(_, keys)| keys.to_vec());
    let keys = of_signer.or_else(|| Some(vec![name.parse::<Key>().ok()?]));
    let keys = keys.with_context(|| {
        format!("\"{name}\" is neither a known signer nor a key. See `capsule trust list`")
    })?;
    keys.iter().for_each(|key| signers.revoke(*key));
    Ok(keys.len())
}

fn list(signers: &KnownSigners, as_json: bool) -> Result<()> {
    if as_json {
        let text = signers.to_json();
        return terminal::print_raw(
            &text
                .lines()
                .map(|line| format!("{}\n", capsule_verifier::text::visible(line)))
                .collect::<String>(),
        );
    }
    let rows = signers.iter().flat_map(|(name, keys)| {
        keys.iter().map(move |key| vec![cell(PLAIN, name), cell(PLAIN, key.to_string())])
    });
    let rows = rows.chain(
        signers
            .revoked()
            .map(|(name, key)| vec![cell(PLAIN, name), cell(PLAIN, key.to_string()), cell(RED, "revoked")]),
    );
    match signers.iter().len() {
        0 => Screen::default()
            .line(PLAIN, "No known signers. Add one with `capsule trust add NAME KEY`.")
            .print(),
        _ => Screen::default().table("", &rows.collect::<Vec<_>>()).print(),
    }
}

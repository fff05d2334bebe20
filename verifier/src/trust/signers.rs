//! The list of known signers, in the one format that the command line, the page and a site share.

use serde::Deserialize;

use super::is_demo_key;
use crate::{
    json::{Json, object},
    key::{ExpectedKey, Key, KeyError},
    source::Unreadable,
    text::abbreviate,
};

const FORMAT: &str = "capsule.signers.v1";
/// Holds a revoked key that no signer of the list held.
const NOBODY: &str = "an unknown signer";

#[derive(Clone, Debug, PartialEq)]
struct KnownSigner {
    name: String,
    keys: Vec<Key>,
    /// They are not in `keys`, so that a reader which does not know this member stops trusting them too.
    revoked: Vec<Key>,
}

impl KnownSigner {
    fn all_keys(&self) -> impl Iterator<Item = &Key> {
        self.revoked.iter().chain(&self.keys)
    }
}

/// Named signers. Each name occurs once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownSigners(Vec<KnownSigner>);

/// A list of signers that cannot be read or changed so.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SignersError {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("This is not a list of signers in the format {FORMAT} ({0}).")]
    Shape(String),
    #[error("A key of \"{0}\" cannot be read. {1}")]
    Key(String, KeyError),
    #[error("A signer needs a name.")]
    NoName,
    #[error("This is one of SBO3L's demo keys. Its secret is public, so it can never confirm a signer.")]
    DemoKey,
    #[error("This key has been revoked, and cannot be trusted again.")]
    Revoked,
}

impl KnownSigners {
    /// What a site calls its issuer until that gives a name.
    pub const UNNAMED: &str = "the publisher";

    /// Reads a `signers.json`.
    pub fn parse(text: &str) -> Result<Self, SignersError> {
        #[derive(Deserialize)]
        struct Listed<'a> {
            name: &'a str,
            #[serde(borrow)]
            keys: Vec<&'a str>,
            #[serde(default)]
            revoked: Vec<Key>,
        }
        let json = Json::parse(text).map_err(Unreadable::from)?;
        match json.text("/format") {
            Some(FORMAT) => {}
            Some(other) if other.starts_with("capsule.signers.") => {
                Err(Unreadable::NewerVersion(other.into()))?
            }
            _ => Err(SignersError::Shape("its \"format\" member does not say so".into()))?,
        }
        let listed: Vec<Listed<'_>> =
            json.typed("/signers").map_err(|e| SignersError::Shape(e.to_string()))?;
        let mut signers = Self::default();
        for Listed { name, keys, .. } in &listed {
            for key in keys {
                signers.add(name, key.parse().map_err(|error| SignersError::Key((*name).into(), error))?)?;
            }
        }
        for Listed { name, revoked, .. } in &listed {
            revoked.iter().for_each(|key| signers.revoke_of(name, *key));
        }
        Ok(signers)
    }

    /// The text of a `signers.json`.
    pub fn to_json(&self) -> String {
        let signers = self.0.iter().map(|signer| {
            let list = |keys: &[Key]| keys.iter().map(|key| Json::from(key.to_string())).collect::<Vec<_>>();
            let revoked = (!signer.revoked.is_empty()).then(|| list(&signer.revoked));
            object! { "name": signer.name.as_str(), "keys": list(&signer.keys), "revoked": revoked }
                .without_nulls()
        });
        object! { "format": FORMAT, "signers": signers.collect::<Vec<_>>() }.to_pretty()
    }

    /// Adds a key to the signer `name`, who may be new.
    pub fn add(&mut self, name: &str, key: Key) -> Result<(), SignersError> {
        let name = name.trim();
        if name.is_empty() {
            return Err(SignersError::NoName);
        } else if is_demo_key(&key) {
            return Err(SignersError::DemoKey);
        } else if self.is_revoked(key) {
            return Err(SignersError::Revoked);
        }
        self.insert(name, key);
        Ok(())
    }

    /// Adds these keys to one signer, with any revocations that came with them.
    pub fn add_expected(&mut self, name: &str, keys: &[ExpectedKey]) -> Result<(), SignersError> {
        keys.iter().try_for_each(|expected| self.add(name, expected.key))?;
        keys.iter().flat_map(ExpectedKey::revoked_keys).for_each(|key| self.revoke_of(name, *key));
        keys.iter().flat_map(ExpectedKey::also_revoked).for_each(|key| self.revoke(*key));
        Ok(())
    }

    /// Gives a signer another name, and so joins it to any that has that name.
    pub fn rename(&mut self, old: &str, new: &str) {
        let mut renamed = std::mem::take(self);
        renamed
            .0
            .iter_mut()
            .filter(|signer| signer.name == old)
            .for_each(|signer| signer.name = new.trim().into());
        self.merge(&renamed);
    }

    fn named(&mut self, name: &str) -> &mut KnownSigner {
        let place = self.0.iter().position(|signer| signer.name == name).unwrap_or_else(|| {
            self.0.push(KnownSigner { name: name.into(), keys: vec![], revoked: vec![] });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    fn insert(&mut self, name: &str, key: Key) {
        if !self.is_revoked(key) && !self.named(name).keys.contains(&key) {
            self.named(name).keys.push(key);
        }
    }

    /// Adds every key and revocation of another list. A key that either has revoked stays so.
    pub fn merge(&mut self, other: &Self) {
        for signer in &other.0 {
            for key in &signer.keys {
                match self.is_revoked(*key) {
                    true => self.revoke_of(&signer.name, *key),
                    false => self.insert(&signer.name, *key),
                }
            }
            signer.revoked.iter().for_each(|key| self.revoke_of(&signer.name, *key));
        }
    }

    /// Merges someone else's list. Two sites that give no name are two signers, unless they share a key.
    /// Anyone can copy a public key into a list, so that never gives one the name of another signer.
    pub fn import(&mut self, other: &Self) {
        let mut other = other.clone();
        for signer in other.0.iter_mut().filter(|signer| signer.name == Self::UNNAMED) {
            let known = self
                .0
                .iter()
                .filter(|known| known.name.starts_with(Self::UNNAMED))
                .find(|known| known.all_keys().any(|key| signer.all_keys().any(|it| it == key)));
            let by_key = signer
                .all_keys()
                .next()
                .map(|key| format!("{} with the key {}", Self::UNNAMED, abbreviate(&key.to_string())));
            signer.name = known.map(|known| known.name.clone()).or(by_key).unwrap_or(Self::UNNAMED.into());
        }
        self.merge(&other);
    }

    /// Someone else's list can name any key. This says what taking one did to the signers that were known `before`.
    pub fn side_effects(&self, before: &Self) -> Vec<String> {
        let mut effects = vec![];
        for (name, keys) in before.iter() {
            let revoked = keys.iter().filter(|key| self.is_revoked(**key));
            effects.extend(revoked.map(|key| format!("The key {key} of {name} is now revoked.")));
        }
        for (name, keys) in self.iter() {
            let had = before.iter().find(|(known, _)| *known == name).map_or_default(|(_, keys)| keys);
            let holders =
                keys.iter().filter(|key| !had.contains(key)).filter_map(|key| before.name_of(&[*key]));
            effects.extend(holders.map(|holder| {
                format!(
                    "{name} now holds a key of {holder}, so an audit may take them for one issuer. If they are two, remove {name}."
                )
            }));
        }
        effects.dedup();
        effects
    }

    /// Stops trusting a key for good, under every name.
    pub fn revoke(&mut self, key: Key) {
        let holder = self.name_of(&[key]).unwrap_or(NOBODY).to_owned();
        if !self.is_revoked(key) {
            self.revoke_of(&holder, key);
        }
    }

    /// Revokes a key as this signer's, so that the signer's other keys can vouch for what it signed.
    pub fn revoke_of(&mut self, name: &str, key: Key) {
        self.named(name.trim()).keys.push(key);
        for signer in self.0.iter_mut().filter(|signer| signer.keys.contains(&key)) {
            signer.keys.retain(|held| *held != key);
            if !signer.revoked.contains(&key) {
                signer.revoked.push(key);
            }
        }
    }

    /// Whether any signer's entry revokes it.
    pub fn is_revoked(&self, key: Key) -> bool {
        self.revoked().any(|(_, revoked)| revoked == key)
    }

    /// Each revoked key, with its signer's name.
    pub fn revoked(&self) -> impl Iterator<Item = (&str, Key)> {
        self.0.iter().flat_map(|signer| signer.revoked.iter().map(|key| (&*signer.name, *key)))
    }

    pub(super) fn successors(&self, revoked: Key) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |it| it.revoked.contains(&revoked)).flat_map(|it| it.keys.iter().copied())
    }

    /// Removes the keys of the signer of this name, or else this key from every signer. `false` if there is neither.
    /// Revocations stay.
    pub fn remove(&mut self, name_or_key: &str) -> bool {
        let before = self.clone();
        self.retain_keys(|name, _| name != name_or_key.trim());
        if let (true, Ok(key)) = (*self == before, name_or_key.parse::<Key>()) {
            self.retain_keys(|_, held| held != key);
        }
        *self != before
    }

    /// Takes these keys from one signer, and the signer too if nothing of it is left.
    pub fn remove_keys(&mut self, name: &str, keys: &[Key]) {
        self.retain_keys(|holder, key| holder != name || !keys.contains(&key));
    }

    fn retain_keys(&mut self, keeps: impl Fn(&str, Key) -> bool) {
        for KnownSigner { name, keys, .. } in &mut self.0 {
            keys.retain(|key| keeps(name, *key));
        }
        self.0.retain(|signer| !signer.keys.is_empty() || !signer.revoked.is_empty());
    }

    /// Each signer's name and unrevoked keys, in the order in which they were added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &[Key])> {
        self.0.iter().map(|signer| (&*signer.name, &*signer.keys))
    }

    /// The signer with the most keys among those that hold every key of this one.
    pub(super) fn widest(&self, name: &str) -> Option<&str> {
        let (_, own) = self.iter().find(|(known, _)| *known == name)?;
        let wider =
            self.iter().filter(|(_, keys)| !own.is_empty() && own.iter().all(|key| keys.contains(key)));
        wider.min_by_key(|(_, keys)| std::cmp::Reverse(keys.len())).map(|(name, _)| name)
    }

    /// The first signer that holds all of these keys.
    pub fn name_of(&self, keys: &[Key]) -> Option<&str> {
        self.iter().find(|(_, held)| keys.iter().all(|key| held.contains(key))).map(|(name, _)| name)
    }
}

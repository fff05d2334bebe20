//! The list of known signers, in the one format that the command line, the page and a site share.

use serde::Deserialize;

use super::is_demo_key;
use crate::{
    json::{Json, object},
    key::{Key, KeyError},
    source::Unreadable,
};

const FORMAT: &str = "capsule.signers.v1";

#[derive(Clone, Debug, PartialEq)]
struct KnownSigner {
    name: String,
    keys: Vec<Key>,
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
}

impl KnownSigners {
    /// Reads a `signers.json`.
    pub fn parse(text: &str) -> Result<Self, SignersError> {
        #[derive(Deserialize)]
        struct Listed<'a> {
            name: &'a str,
            #[serde(borrow)]
            keys: Vec<&'a str>,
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
        for Listed { name, keys } in listed {
            for key in keys {
                signers.add(name, key.parse().map_err(|error| SignersError::Key(name.into(), error))?)?;
            }
        }
        Ok(signers)
    }

    /// The text of a `signers.json`.
    pub fn to_json(&self) -> String {
        let signers = self.0.iter().map(|signer| {
            let keys: Vec<Json<'_>> = signer.keys.iter().map(|key| key.to_string().into()).collect();
            object! { "name": signer.name.as_str(), "keys": keys }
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
        }
        self.insert(name, key);
        Ok(())
    }

    fn insert(&mut self, name: &str, key: Key) {
        match self.0.iter_mut().find(|signer| signer.name == name) {
            Some(signer) if signer.keys.contains(&key) => {}
            Some(signer) => signer.keys.push(key),
            None => self.0.push(KnownSigner { name: name.into(), keys: vec![key] }),
        }
    }

    /// Adds every key of another list.
    pub fn merge(&mut self, other: &Self) {
        for signer in &other.0 {
            signer.keys.iter().for_each(|key| self.insert(&signer.name, *key));
        }
    }

    /// Removes the signer of this name, or else this key from every signer. `false` if there is neither.
    pub fn remove(&mut self, name_or_key: &str) -> bool {
        let before = self.clone();
        self.0.retain(|signer| signer.name != name_or_key.trim());
        if let (true, Ok(key)) = (*self == before, name_or_key.parse::<Key>()) {
            self.0.iter_mut().for_each(|signer| signer.keys.retain(|held| *held != key));
            self.0.retain(|signer| !signer.keys.is_empty());
        }
        *self != before
    }

    /// Takes these keys from one signer, and the signer too if none is left.
    pub fn remove_keys(&mut self, name: &str, keys: &[Key]) {
        self.0
            .iter_mut()
            .filter(|signer| signer.name == name)
            .for_each(|signer| signer.keys.retain(|key| !keys.contains(key)));
        self.0.retain(|signer| !signer.keys.is_empty());
    }

    /// Each signer's name and keys, in the order in which they were added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &[Key])> {
        self.0.iter().map(|signer| (&*signer.name, &*signer.keys))
    }

    /// The first signer that holds all of these keys.
    pub fn name_of(&self, keys: &[Key]) -> Option<&str> {
        self.iter().find(|(_, held)| keys.iter().all(|key| held.contains(key))).map(|(name, _)| name)
    }
}

//! The issuer's signing key, and those that it has replaced.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Result, anyhow, ensure};
use capsule_verifier::{Key, KnownSigners, internals::LedgerEvent, issue::Issuer};
use ed25519_dalek::{
    SigningKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes, spki::der::pem::LineEnding},
};

use crate::{
    files,
    home::{self, Home},
    output, terminal,
};

pub const OWN_KEY_NAME: &str = "your own key";
const EARLIER_KEYS: &str = "earlier-keys.json";

/// Without the public half, this is the form of PKCS#8 that OpenSSL reads.
fn pem(secret_key: [u8; 32]) -> Result<String> {
    let pem = KeypairBytes { secret_key, public_key: None }.to_pkcs8_pem(LineEnding::LF);
    Ok(pem.map_err(|error| anyhow!("{error}"))?.to_string())
}

/// The one line of a key file that holds the secret.
pub fn pem_body(seed: [u8; 32]) -> Result<String> {
    Ok(pem(seed)?.lines().nth(1).unwrap_or_default().into())
}

fn read_seed(path: &std::path::Path) -> Result<[u8; 32]> {
    let key = SigningKey::from_pkcs8_pem(files::read_text(path)?.trim());
    Ok(key.map_err(|_| anyhow!("{} is not an Ed25519 private key in PKCS#8 PEM", path.display()))?.to_bytes())
}

impl Home {
    pub fn key_path(&self) -> PathBuf {
        self.0.join("key.pem")
    }

    fn retired_path(&self, key: Key) -> PathBuf {
        self.0.join(format!("retired-{key}.pem"))
    }

    pub fn create_key(&self) -> Result<()> {
        output::write_secret(&self.key_path(), pem(home::random()?)?.as_bytes())
    }

    pub fn seed(&self) -> Result<[u8; 32]> {
        ensure!(self.key_path().exists(), "there is no key in {}. Run `capsule init`", self.0.display());
        read_seed(&self.key_path())
    }

    /// The earlier keys whose secrets are in the folder, however they came there.
    fn retired_keys(&self) -> Result<Vec<Key>> {
        let mut keys = vec![];
        for entry in fs::read_dir(&self.0)? {
            let name = entry?.file_name();
            let key = name.to_str().and_then(|name| name.strip_circumfix("retired-", ".pem"));
            keys.extend(key.and_then(|key| key.parse::<Key>().ok()));
        }
        keys.sort();
        Ok(keys)
    }

    /// Every secret that is kept here.
    pub fn seeds(&self) -> Result<Vec<[u8; 32]>> {
        if !self.0.exists() {
            return Ok(vec![]);
        }
        let paths = self.retired_keys()?.into_iter().map(|key| self.retired_path(key));
        paths.chain([self.key_path()]).filter(|path| path.exists()).map(|path| read_seed(&path)).collect()
    }

    pub fn issuer(&self) -> Result<Issuer> {
        let issuer = Issuer::from_seed(&self.seed()?);
        let is_revoked =
            self.earlier_keys()?.is_revoked(issuer.key()) || self.listed_signers()?.is_revoked(issuer.key());
        ensure!(!is_revoked, "your key has been revoked. Run `capsule key rotate --leaked`");
        Ok(issuer)
    }

    /// The issuer that may add to a payment which this key began. One key signs all of a capsule.
    pub fn issuer_with(&self, key: &str) -> Result<Issuer> {
        let key: Key = key.parse()?;
        let retired = self.retired_path(key);
        let issuer = Issuer::from_seed(&if retired.exists() { read_seed(&retired)? } else { self.seed()? });
        ensure!(
            issuer.key() == key,
            "the payment was begun under the earlier key {key}, and only that key can add to it"
        );
        Ok(issuer)
    }

    fn earlier_keys(&self) -> Result<KnownSigners> {
        home::read_signers(&self.0.join(EARLIER_KEYS))
    }

    /// Revoked or not.
    pub fn earlier_key_list(&self) -> Result<Vec<Key>> {
        let earlier = self.earlier_keys()?;
        let kept = earlier.iter().flat_map(|(_, keys)| keys.iter().copied());
        Ok(earlier.revoked().map(|(_, key)| key).chain(kept).collect())
    }

    /// Takes the changes of key that a restored ledger records, oldest first. Each names the key that signed it.
    /// A revocation always counts, and an earlier key only on the word of one's own.
    pub fn recall_rotations(&self, events: &[(Key, LedgerEvent)]) -> Result<()> {
        let before = self.earlier_keys()?;
        let mut own = self.own_keys()?;
        let mut recalled = vec![];
        for (signer, event) in events.iter().rev() {
            let Some((key, is_revoked)) = event.replaced_key() else { continue };
            let is_by_own = own.contains(signer);
            if is_revoked || (is_by_own && !own.contains(&key)) {
                recalled.push((key, is_revoked));
            }
            own.extend(is_by_own.then_some(key));
        }
        let mut earlier = before.clone();
        for (key, is_revoked) in recalled.into_iter().rev() {
            match is_revoked || earlier.is_revoked(key) {
                true => earlier.revoke_of(OWN_KEY_NAME, key),
                false => earlier.add(OWN_KEY_NAME, key)?,
            }
        }
        if earlier == before {
            return Ok(());
        }
        output::write_secret_over(&self.0.join(EARLIER_KEYS), earlier.to_json().as_bytes())
    }

    /// Hands on as one's own each revocation that the user has made of an own key, or of one that signed the ledger.
    /// That grants no trust. Gives the retired keys that are revoked with them.
    pub fn adopt_revocations(&self, ledger_signers: &[Key]) -> Result<Vec<Key>> {
        let listed = self.listed_signers()?;
        let mut earlier = self.earlier_keys()?;
        let mut adopted = [ledger_signers, &self.own_keys()?].concat();
        adopted.retain(|key| listed.is_revoked(*key) && !earlier.is_revoked(*key));
        if adopted.is_empty() {
            return Ok(vec![]);
        }
        // Whoever took such a key from this folder could take the retired ones too.
        let mut exposed = self.retired_keys()?;
        exposed.retain(|key| !earlier.is_revoked(*key) && !adopted.contains(key));
        adopted.iter().chain(&exposed).for_each(|key| earlier.revoke_of(OWN_KEY_NAME, *key));
        output::write_secret_over(&self.0.join(EARLIER_KEYS), earlier.to_json().as_bytes())?;
        Ok(exposed)
    }

    /// Those that were lost, which the user lists under [`OWN_KEY_NAME`], the earlier ones, and last the present one.
    pub fn own_keys(&self) -> Result<Vec<Key>> {
        let present = self.key_path().exists().then(|| self.seed()).transpose()?;
        let mut kept = self.earlier_key_list()?;
        kept.extend(present.map(|seed| Issuer::from_seed(&seed).key()));
        let listed = self.listed_signers()?;
        let held = listed.iter().flat_map(|(name, keys)| keys.iter().map(move |key| (name, *key)));
        let lost =
            listed.revoked().chain(held).filter(|(name, key)| *name == OWN_KEY_NAME && !kept.contains(key));
        Ok([lost.map(|(_, key)| key).collect(), kept].concat())
    }

    /// Those, as one signer of this name.
    pub fn own_signer(&self, name: &str) -> Result<KnownSigners> {
        let earlier = self.earlier_keys()?;
        let listed = self.listed_signers()?;
        let mut own = KnownSigners::default();
        for key in self.own_keys()? {
            match earlier.is_revoked(key) || listed.is_revoked(key) {
                true => own.revoke_of(name, key),
                false => own.add(name, key)?,
            }
        }
        Ok(own)
    }

    /// The signers that the user has added, and the issuer's own keys.
    pub fn known_signers(&self) -> Result<KnownSigners> {
        let listed = self.listed_signers()?;
        let own = self.own_signer(OWN_KEY_NAME).unwrap_or_else(|error| {
            terminal::complain("warning", &format!("your own key is not trusted: {error:#}"));
            KnownSigners::default()
        });
        // The first name that holds a key is the one that counts. Several keys of one's own must stay under one.
        let has_several = own.iter().any(|(_, keys)| keys.len() > 1) || own.revoked().next().is_some();
        let (mut first, second) = if has_several { (own, listed) } else { (listed, own) };
        first.merge(&second);
        Ok(first)
    }

    /// Gives the old key. Each step is whole or not done, and the old secret is safe before the new one takes its
    /// place, so a crash loses no key and running it again finishes the job.
    pub fn replace_key(&self, leaked: &BTreeSet<Key>) -> Result<Key> {
        let seed = self.seed()?;
        let old = Issuer::from_seed(&seed).key();
        output::write_secret_over(&self.retired_path(old), pem(seed)?.as_bytes())?;
        let mut earlier = self.earlier_keys()?;
        if leaked.contains(&old) || earlier.is_revoked(old) {
            earlier.revoke_of(OWN_KEY_NAME, old);
        } else {
            earlier.add(OWN_KEY_NAME, old)?;
        }
        leaked.iter().for_each(|key| earlier.revoke_of(OWN_KEY_NAME, *key));
        output::write_secret_over(&self.0.join(EARLIER_KEYS), earlier.to_json().as_bytes())?;
        output::write_secret_over(&self.key_path(), pem(home::random()?)?.as_bytes())?;
        Ok(old)
    }

    pub fn forget_secret(&self, key: Key) -> Result<()> {
        let path = self.retired_path(key);
        if path.exists() {
            fs::remove_file(path)?;
        }
        Ok(())
    }
}

//! `CAPSULE_HOME`: the key, the policy, the ledger and the known signers.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use capsule_verifier::{
    KnownSigners, Time,
    issue::{Issuer, Moment},
};
use ed25519_dalek::{
    SigningKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes, spki::der::pem::LineEnding},
};

use crate::{files, output, terminal};

pub const OWN_KEY_NAME: &str = "your own key";
const POLICY_NAMES: [&str; 3] = ["policy.json", "policy.yaml", "policy.yml"];

pub struct Home(pub PathBuf);

impl Home {
    pub fn locate() -> Result<Self> {
        let chosen = env::var_os("CAPSULE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::data_local_dir()?.join("capsule")));
        folder.map(Self).context("this user has no data folder. Set CAPSULE_HOME")
    }

    /// Makes the folder, for its owner alone.
    pub fn create(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0).with_context(|| format!("cannot make {}", self.0.display()))
    }

    pub fn key_path(&self) -> PathBuf {
        self.0.join("key.pem")
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.0.join("ledger.sqlite")
    }

    /// The one policy file that is there, or where the starter policy goes.
    pub fn policy_path(&self) -> Result<PathBuf> {
        let mut present = POLICY_NAMES.iter().map(|name| self.0.join(name)).filter(|path| path.exists());
        match (present.next(), present.next()) {
            (Some(one), Some(other)) => {
                bail!("there are two policies, {} and {}. Remove one", one.display(), other.display())
            }
            (one, _) => Ok(one.unwrap_or_else(|| self.0.join(POLICY_NAMES[0]))),
        }
    }

    pub fn create_key(&self) -> Result<()> {
        // Without the public half, this is the form of PKCS#8 that OpenSSL reads.
        let pem = KeypairBytes { secret_key: random()?, public_key: None }.to_pkcs8_pem(LineEnding::LF);
        output::write_secret(&self.key_path(), pem.map_err(|error| anyhow!("{error}"))?.as_bytes())
    }

    pub fn seed(&self) -> Result<[u8; 32]> {
        let path = self.key_path();
        ensure!(path.exists(), "there is no key in {}. Run `capsule init`", self.0.display());
        let key = SigningKey::from_pkcs8_pem(files::read_text(&path)?.trim());
        Ok(key
            .map_err(|_| anyhow!("{} is not an Ed25519 private key in PKCS#8 PEM", path.display()))?
            .to_bytes())
    }

    pub fn issuer(&self) -> Result<Issuer> {
        Ok(Issuer::from_seed(&self.seed()?))
    }

    /// The issuer that may add to a payment which this key began. One key signs all of a capsule.
    pub fn issuer_with(&self, key: &str) -> Result<Issuer> {
        let issuer = self.issuer()?;
        ensure!(
            issuer.key().to_string() == key,
            "the payment was begun under the earlier key {key}, and only that key can add to it"
        );
        Ok(issuer)
    }

    /// The signers that the user has added.
    pub fn listed_signers(&self) -> Result<KnownSigners> {
        read_signers(&self.0.join("signers.json"))
    }

    /// Those, and the issuer's own key.
    pub fn known_signers(&self) -> Result<KnownSigners> {
        let mut signers = self.listed_signers()?;
        if self.key_path().exists() {
            let added = self.issuer().and_then(|issuer| Ok(signers.add(OWN_KEY_NAME, issuer.key())?));
            added.unwrap_or_else(|error| {
                terminal::complain("warning", &format!("your own key is not trusted: {error:#}"))
            });
        }
        Ok(signers)
    }

    /// Held until it is dropped, so that two changes at once to the file that it is named for both last.
    pub fn lock(&self, name: &str) -> Result<fs::File> {
        self.create()?;
        output::lock(&self.0.join(name).with_extension("lock"))
    }

    pub fn change_signers<T>(&self, change: impl FnOnce(&mut KnownSigners) -> Result<T>) -> Result<T> {
        let _lock = self.lock("signers")?;
        let mut signers = self.listed_signers()?;
        let result = change(&mut signers)?;
        output::replace(&self.0.join("signers.json"), signers.to_json().as_bytes())?;
        Ok(result)
    }
}

/// A `signers.json`; an absent one is empty.
pub fn read_signers(path: &Path) -> Result<KnownSigners> {
    match path.exists() {
        true => files::with_source(path, |source| Ok(KnownSigners::parse(source.faithful_text()?)?)),
        false => Ok(KnownSigners::default()),
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).context("the system's random source failed")?;
    Ok(bytes)
}

pub fn moment() -> Result<Moment> {
    let millis = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis().try_into()?;
    Ok(Moment {
        now: Time::from_unix_millis(millis).context("the clock is out of range")?,
        random: random()?,
    })
}

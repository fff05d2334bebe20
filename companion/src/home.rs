//! `CAPSULE_HOME`: the key, the policy, the ledger and the known signers.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, bail};
use capsule_verifier::{KnownSigners, Time, issue::Moment};

use crate::{files, output};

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

    /// Where a link leads, since SQLite keeps its log beside the real file.
    pub fn ledger_path(&self) -> PathBuf {
        let path = self.0.join("ledger.sqlite");
        if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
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

    /// The signers that the user has added.
    pub fn listed_signers(&self) -> Result<KnownSigners> {
        read_signers(&self.0.join("signers.json"))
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

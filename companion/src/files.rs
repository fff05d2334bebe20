//! Reading what the user names: files, standard input, keys, policies and supplied files.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, anyhow};
use capsule_verifier::{
    ExpectedKey, Source, Supplied, Unreadable,
    input::decode,
    internals::{HEAD_BYTES, size_limit},
    issue::Policy,
};

use crate::args::Keys;

/// Reading so much costs less than judging by the start whether to go on.
const SMALL_BYTES: usize = 2 << 20;

/// A file's bytes, or standard input's for `-`. It stops as soon as the input is known to be past its limit.
pub fn read(path: &Path) -> Result<Vec<u8>, Unreadable> {
    let inaccessible = |error: io::Error| Unreadable::Inaccessible(error.to_string());
    let (mut reader, length): (Box<dyn Read>, usize) = if path == Path::new("-") {
        (Box::new(io::stdin().lock()), 0)
    } else {
        let file = File::open(path).map_err(inaccessible)?;
        let length = file.metadata().map_err(inaccessible)?.len();
        (Box::new(file), length.try_into().unwrap_or(usize::MAX))
    };
    let mut bytes = Vec::with_capacity(length.min(SMALL_BYTES));
    reader.by_ref().take(SMALL_BYTES as u64).read_to_end(&mut bytes).map_err(inaccessible)?;
    if bytes.len() < SMALL_BYTES {
        return Ok(bytes);
    }
    let limit = size_limit(&bytes[..HEAD_BYTES])?;
    if length > limit {
        return Err(Unreadable::TooLarge(limit));
    }
    bytes.reserve_exact(if length > SMALL_BYTES { length } else { limit } + 1 - SMALL_BYTES);
    reader.take((limit + 1 - SMALL_BYTES) as u64).read_to_end(&mut bytes).map_err(inaccessible)?;
    if bytes.len() > limit { Err(Unreadable::TooLarge(limit)) } else { Ok(bytes) }
}

/// Reads and decodes a file for `take`, and names the file in any error.
pub fn with_source<T>(path: &Path, take: impl FnOnce(&Source<'_>) -> Result<T>) -> Result<T> {
    let name = path.to_string_lossy();
    let taken =
        read(path).map_err(Into::into).and_then(|bytes| take(&Source::new(&name, &bytes, &decode(&bytes))));
    taken.with_context(|| name.to_string())
}

pub fn read_text(path: &Path) -> Result<String> {
    with_source(path, |source| Ok(source.faithful_text()?.into()))
}

pub fn read_keys(Keys { keys, key_files }: &Keys) -> Result<Vec<ExpectedKey>> {
    let given = keys.iter().map(|text| {
        ExpectedKey::parse_all(text).map_err(|error| match Path::new(text).is_file() {
            true => anyhow!("{text} is a file. Give it with --key-file"),
            false => anyhow!("--key: {error}"),
        })
    });
    let in_files =
        key_files.iter().map(|path| with_source(path, |source| Ok(ExpectedKey::parse_all(source.text())?)));
    Ok(given.chain(in_files).collect::<Result<Vec<_>>>()?.concat())
}

pub fn read_policy(path: &Path) -> Result<Policy> {
    with_source(path, |source| Ok(Policy::parse(source.faithful_text()?)?))
}

pub fn read_policy_hash(path: &Path) -> Result<String> {
    with_source(path, |source| Ok(Policy::parse_accepted(source.faithful_text()?)?.hash().into()))
}

pub fn read_supplied(path: &Path) -> Result<Supplied> {
    with_source(path, |source| Ok(Supplied::new(source)?))
}

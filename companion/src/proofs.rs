//! Finds the proofs under the paths that the user names, and visits them on every core.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, bail, ensure};
use capsule_verifier::{
    Source, Verifier,
    input::decode,
    internals::{Derived, Found, Gathering, PassedOver, Piece, Place, is_clutter, split},
};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::files;

/// Larger files and proofs are taken one at a time, so that memory does not grow with the number of cores.
const LARGE_BYTES: usize = 2 << 20;

pub fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    ensure!(!paths.is_empty(), "name a file or a folder, or - for standard input");
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in
            walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy()))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => found.push(entry.into_path()),
                Ok(_) => {}
                // Reading it fails in turn, and gives it a report of its own.
                Err(error) => found.extend(error.path().map(PathBuf::from)),
            }
        }
    }
    ensure!(!found.is_empty(), "found no proof: there is no file in {}", paths[0].display());
    Ok(found)
}

pub fn visit(files: &[PathBuf], visitor: &(dyn Fn(Place, Found<'_>) + Sync)) {
    let among_several = files.len() > 1;
    let large_proof = Mutex::new(());
    let visit_file = |file: usize, path: &Path, on_every_core: bool| {
        let name = path.to_string_lossy();
        let bytes = match files::read(path) {
            Ok(bytes) => bytes,
            Err(why) => return visitor((file, 0), Err((&name, why))),
        };
        let text = decode(&bytes);
        let mut pieces =
            split(&Source::new(&name, &bytes, &text).among_several(among_several)).enumerate().peekable();
        let visit_piece = |(index, piece): (usize, Piece<'_>)| {
            let _turn = (piece.size() > LARGE_BYTES).then(|| large_proof.lock());
            piece.visit(&mut |found| visitor((file, index), found));
        };
        // One capsule is the usual case, and starting threads would take longer than verifying it.
        let first = pieces.next();
        if on_every_core && pieces.peek().is_some() {
            first.into_iter().chain(pieces).par_bridge().for_each(visit_piece);
        } else {
            first.into_iter().chain(pieces).for_each(visit_piece);
        }
    };
    let is_small =
        |path: &PathBuf| among_several && path.metadata().is_ok_and(|it| it.len() <= LARGE_BYTES as u64);
    let (small, large): (Vec<_>, Vec<_>) = files.iter().enumerate().partition(|(_, path)| is_small(path));
    if !small.is_empty() {
        small.into_par_iter().with_max_len(1).for_each(|(file, path)| visit_file(file, path, false));
    }
    large.into_iter().for_each(|(file, path)| visit_file(file, path, true));
}

/// Each proof's result, in the user's order, and the files that are no proofs. `seen` is called for each piece.
pub fn gather<T: Derived + Send>(
    files: &[PathBuf],
    verifier: &Verifier,
    seen: impl Fn(Place) + Sync,
) -> Result<(Vec<T>, Vec<PassedOver>)> {
    let gathering = Mutex::new(Gathering::default());
    visit(files, &|place, found| {
        let sorted = verifier.sort(found);
        gathering.lock().unwrap_or_else(PoisonError::into_inner).add(verifier, place, sorted);
        seen(place);
    });
    let (gathered, passed_over) =
        gathering.into_inner().unwrap_or_else(PoisonError::into_inner).finish(verifier);
    if let (true, Some(PassedOver { file, what, .. })) = (gathered.is_empty(), passed_over.first()) {
        bail!("found no proof among these files. {file} is {what}");
    }
    Ok((gathered.into_iter().map(|it| it.result).collect(), passed_over))
}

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

use crate::{files, terminal};

/// Larger files and proofs are taken one at a time, on one thread: each thread keeps the memory that it has used.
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

type Visitor<'a> = &'a (dyn Fn(Place, Found<'_>) + Sync);

pub fn visit(files: &[PathBuf], visitor: Visitor<'_>) {
    let among_several = files.len() > 1;
    let is_small_file =
        |path: &PathBuf| among_several && path.metadata().is_ok_and(|it| it.len() <= LARGE_BYTES as u64);
    let (small, mut large): (Vec<_>, Vec<_>) =
        files.iter().enumerate().partition(|(_, path)| is_small_file(path));
    if !small.is_empty() {
        // A small ZIP may hold a large proof, and then waits with the large files.
        let waits = |(file, path): &(usize, &PathBuf)| {
            let mut waits = false;
            with_pieces(*file, path, among_several, visitor, |pieces| {
                waits = pieces.iter().any(is_large);
                pieces.into_iter().filter(|_| !waits).for_each(|piece| visit_piece(*file, piece, visitor));
            });
            waits
        };
        large.extend(small.into_par_iter().with_max_len(1).filter(waits).collect::<Vec<_>>());
    }
    for (file, path) in large {
        with_pieces(file, path, among_several, visitor, |pieces| {
            // One capsule is the usual case, and starting threads would take longer than verifying it.
            let is_alone = pieces.len() == 1;
            let (here, on_every_core): (Vec<_>, Vec<_>) =
                pieces.into_iter().partition(|piece| is_alone || is_large(piece));
            here.into_iter().for_each(|piece| visit_piece(file, piece, visitor));
            if !on_every_core.is_empty() {
                on_every_core
                    .into_par_iter()
                    .with_max_len(1)
                    .for_each(|piece| visit_piece(file, piece, visitor));
            }
        });
    }
}

fn with_pieces(
    file: usize,
    path: &Path,
    among_several: bool,
    visitor: Visitor<'_>,
    take: impl FnOnce(Vec<(usize, Piece<'_>)>),
) {
    let name = path.to_string_lossy();
    match files::read(path) {
        Ok(bytes) => take(
            split(&Source::new(&name, &bytes, &decode(&bytes)).among_several(among_several))
                .enumerate()
                .collect(),
        ),
        Err(why) => visitor((file, 0), Err((&name, why))),
    }
}

fn is_large((_, piece): &(usize, Piece<'_>)) -> bool {
    piece.size() > LARGE_BYTES
}

fn visit_piece(file: usize, (index, piece): (usize, Piece<'_>), visitor: Visitor<'_>) {
    piece.visit(&mut |found| visitor((file, index), found));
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
    let why = match gathered.len() {
        1 => "holds something that this proof cannot use, so that was not checked",
        _ => {
            "holds something that matches none of these proofs. To hold one proof to it, name that proof alone"
        }
    };
    for file in verifier.unused_files() {
        terminal::complain("not used", &format!("{} {why}", file.name()));
    }
    for list in verifier.partly_used_lists() {
        let why = "also holds receipts that name none of these proofs as they are written, so those were not checked";
        terminal::complain("not used", &format!("{} {why}", list.name()));
    }
    Ok((gathered.into_iter().map(|it| it.result).collect(), passed_over))
}

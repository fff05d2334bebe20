//! Finds the proofs under the paths that the user names, and visits them on every core.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use capsule_verifier::{
    Report, Source,
    input::{Part, decode, is_clutter, split},
};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::files;

/// A proof, or the report on what could not be read.
pub type Found<'a> = Result<&'a Source<'a>, Report>;

/// The file, then the part of it, in which a proof was found. Sorting by it restores the user's order.
pub type Order = (usize, usize);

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

pub fn visit(files: &[PathBuf], visitor: &(dyn Fn(Order, Found<'_>) + Sync)) {
    let among_several = files.len() > 1;
    let visit_file = |(file, path): (usize, &PathBuf)| {
        let name = path.to_string_lossy();
        let bytes = match files::read(path) {
            Ok(bytes) => bytes,
            Err(why) => return visitor((file, 0), Err(Report::unreadable(&name, &why))),
        };
        let text = decode(&bytes);
        let mut parts =
            split(&Source::new(&name, &bytes, &text).among_several(among_several)).enumerate().peekable();
        let visit_part =
            |(part, content): (usize, Part<'_>)| content.visit(&mut |found| visitor((file, part), found));
        // One capsule is the usual case, and starting threads would take longer than verifying it.
        let first = parts.next();
        if among_several || parts.peek().is_none() {
            first.into_iter().chain(parts).for_each(visit_part);
        } else {
            first.into_iter().chain(parts).par_bridge().for_each(visit_part);
        }
    };
    if among_several {
        files.par_iter().enumerate().with_max_len(1).for_each(visit_file)
    } else {
        files.iter().enumerate().for_each(visit_file)
    }
}

/// What `make` gives for each proof, in the user's order.
pub fn map<T: Send>(files: &[PathBuf], make: impl Fn(Found<'_>) -> T + Sync) -> Vec<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    visit(files, &|order, found| drop(sender.send((order, make(found)))));
    let mut made: Vec<(Order, T)> = receiver.try_iter().collect();
    made.sort_by_key(|(order, _)| *order);
    made.into_iter().map(|(_, it)| it).collect()
}

//! The files of a set that need each other. They wait here until all are seen, so their order does not matter.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    diagnose::PassedOver,
    open::open,
    pairing::{Pool, folder_of},
    sorting::Role,
};
use crate::{
    formats::{PartKind, Supplied, Want, buries_proof},
    limits,
    source::{Origin, Source, Unreadable, decode},
};

/// Where a proof was found: the number of its file, and of the piece in that.
pub type Place = (usize, usize);

/// A copy of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    /// Its name.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
    /// How it was found.
    pub origin: Origin,
    /// Where.
    pub place: Place,
}

impl Held {
    /// Copies a file.
    pub fn of(file: &Source<'_>) -> Self {
        Self {
            name: file.name.to_string(),
            bytes: file.bytes.into(),
            origin: file.origin,
            place: Place::default(),
        }
    }

    /// Lends it as a source.
    pub fn with_source<T>(&self, read: impl FnOnce(&Source<'_>) -> T) -> T {
        read(&Source::new(&self.name, &self.bytes, &decode(&self.bytes)).with_origin(self.origin))
    }
}

/// Held files, with their roles.
#[derive(Default)]
pub(crate) struct Pile {
    files: Vec<(Held, Role)>,
    bytes: usize,
    has_needy_proof: bool,
}

/// What a pile comes to.
#[derive(Default)]
pub(crate) struct Paired {
    /// Each proof, and the files that go with it.
    pub proofs: Vec<(Held, Vec<Supplied>)>,
    /// The files that go with none.
    pub passed_over: Vec<PassedOver>,
    /// The files that could not be paired, and why.
    pub refused: Vec<(Place, String, Unreadable)>,
}

impl Pile {
    /// Takes a file. Past the limit it gives back the bundles, which can be checked on their own.
    #[must_use]
    pub fn add(&mut self, file: Held) -> Vec<Held> {
        let role = file.with_source(Role::of);
        self.has_needy_proof |= role == Role::NeedsParts;
        self.bytes += file.bytes.len();
        self.files.push((file, role));
        if self.bytes <= limits::HELD_BYTES {
            return vec![];
        }
        self.files.drain(..).filter(|(_, role)| *role == Role::ProofOrPart).map(|(file, _)| file).collect()
    }

    /// Gives each proof the files that it matches. A file that matches none goes with the one proof in its folder
    /// that lacks such a part, whose report then blames the file.
    pub fn pair(mut self) -> Paired {
        let mut paired = Paired::default();
        if self.bytes > limits::HELD_BYTES && self.has_needy_proof {
            paired.refused.push(((usize::MAX, 0), "the set".into(), Unreadable::TooMuchToPair));
        }
        self.files.sort_by(|(a, _), (b, _)| (&a.name, &a.bytes).cmp(&(&b.name, &b.bytes)));
        let (needy, others): (Vec<_>, Vec<_>) =
            self.files.into_iter().partition(|(_, role)| *role == Role::NeedsParts);
        let mut parts = vec![];
        let mut places = vec![];
        let mut also_proofs = vec![];
        for (file, role) in others {
            match file.with_source(Supplied::new) {
                Ok(part) => {
                    parts.push(part);
                    places.push(file.place);
                    also_proofs.push((role == Role::ProofOrPart).then_some(file));
                }
                Err(why) => paired.refused.push((file.place, file.name, why)),
            }
        }
        let pool = Pool::new(parts);
        let needy: Vec<Held> = needy.into_iter().map(|(file, _)| file).collect();
        let stand_ins = stand_ins(&needy, &pool, &also_proofs);
        let chosen: Vec<_> = needy.iter().map(|proof| select(proof, &pool, &stand_ins)).collect();

        let mut used = BTreeSet::new();
        for (proof, chosen) in needy.into_iter().zip(chosen) {
            used.extend(chosen.iter().copied());
            paired.proofs.push((proof, chosen.into_iter().map(|index| pool.files[index].clone()).collect()));
        }
        let mut beside = lesser_parts(&pool, &also_proofs, &mut used);
        for (index, (part, as_proof)) in pool.files.iter().zip(also_proofs).enumerate() {
            match as_proof {
                _ if used.contains(&index) => {}
                Some(proof) => paired.proofs.push((proof, beside.remove(&index).unwrap_or_default())),
                None if buries_proof(part.text()) => {
                    paired.refused.push((places[index], part.name().into(), Unreadable::BuriedProof));
                }
                None => {
                    let what = format!("{} that none of these proofs needs", part.kind().name);
                    paired.passed_over.push(PassedOver { file: part.name().into(), what });
                }
            }
        }
        paired
    }
}

/// A file in the proof's own folder goes before a match that belongs to another folder's proof, so that two jobs do
/// not change each other's verdicts. It does not go before any other match.
fn select(proof: &Held, pool: &Pool, stand_ins: &StandIns<'_>) -> Vec<usize> {
    let stand_in = |want: &Want| {
        let file = stand_ins.files.get(&(folder_of(&proof.name), want.kind)).copied();
        file.filter(|_| want.is_lacking && !pool.has_fitting_outside(want, &stand_ins.folders_with_proofs))
    };
    proof.with_source(|source| {
        open(source).map_or_default(|opened| pool.select(&proof.name, &opened, &[], stand_in))
    })
}

/// A proof that completes no other may still have parts of its own, as a checkout has its receipt.
fn lesser_parts(
    pool: &Pool,
    also_proofs: &[Option<Held>],
    used: &mut BTreeSet<usize>,
) -> BTreeMap<usize, Vec<Supplied>> {
    let mut beside = BTreeMap::new();
    let has_several_kinds = pool.files.windows(2).any(|pair| pair[0].kind() != pair[1].kind());
    for (index, proof) in also_proofs.iter().enumerate().filter(|_| has_several_kinds) {
        let Some(proof) = proof.as_ref().filter(|_| !used.contains(&index)) else { continue };
        let chosen =
            proof.with_source(|source| open(source).map(|it| pool.select(&proof.name, &it, &[], |_| None)));
        // A file that has gathered others would take them with it.
        let is_free =
            |part: &usize| *part != index && also_proofs[*part].is_some() && !beside.contains_key(part);
        let chosen: Vec<usize> = chosen.unwrap_or_default().into_iter().filter(is_free).collect();
        if !chosen.is_empty() {
            beside.insert(index, chosen.iter().map(|part| pool.files[*part].clone()).collect());
            used.extend(chosen);
        }
    }
    beside
}

struct StandIns<'a> {
    /// By folder and kind: the one such file in a folder where one proof lacks such a part.
    files: BTreeMap<(&'a str, PartKind), usize>,
    folders_with_proofs: BTreeSet<&'a str>,
}

fn stand_ins<'a>(needy: &'a [Held], pool: &'a Pool, also_proofs: &[Option<Held>]) -> StandIns<'a> {
    let mut lacking: BTreeMap<(&str, PartKind), usize> = BTreeMap::new();
    for proof in needy.iter().filter(|_| !pool.files.is_empty()) {
        let wants =
            proof.with_source(|source| open(source).map_or_default(|it| it.format.wants(&it.content, &[])));
        for want in wants.iter().filter(|want| want.is_lacking) {
            *lacking.entry((folder_of(&proof.name), want.kind)).or_default() += 1;
        }
    }
    let mut candidates: BTreeMap<(&str, PartKind), Vec<usize>> = BTreeMap::new();
    for (index, part) in pool.files.iter().enumerate().filter(|(index, _)| also_proofs[*index].is_none()) {
        candidates.entry((folder_of(part.name()), part.kind())).or_default().push(index);
    }
    candidates.retain(|place, files| files.len() == 1 && lacking.get(place) == Some(&1));
    StandIns {
        files: candidates.into_iter().map(|(place, files)| (place, files[0])).collect(),
        folders_with_proofs: needy.iter().map(|proof| folder_of(&proof.name)).collect(),
    }
}

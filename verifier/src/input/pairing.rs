//! Which of many files go with one proof.

use std::collections::{BTreeMap, BTreeSet};

use super::open::Opened;
use crate::{
    crypto::Sha256,
    formats::{PartId, PartKind, Supplied, Want, WhenSeveral},
};

/// A proof takes so many different files of one id, which is more than any format accepts.
const MOST_OTHERS: usize = 16;
/// Asking whether a proof takes a file may cost a signature check.
const MOST_TRIED: usize = 16;

/// Files that proofs may refer to.
#[derive(Default)]
pub(crate) struct Pool {
    pub files: Vec<Supplied>,
    by_id: BTreeMap<(Option<PartKind>, PartId), Vec<usize>>,
    is_named_by_user: bool,
    /// How many of the files, from the first, were given as they are. The rest were taken out of lists.
    pub whole: usize,
    /// For each of the rest, the list that it is from.
    lists: Vec<Supplied>,
}

pub(super) fn folder_of(name: &str) -> &str {
    name.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder)
}

impl Pool {
    /// Of the files that lie among the proofs.
    pub fn new(files: Vec<Supplied>) -> Self {
        Self { whole: files.len(), files, ..Self::default() }.indexed()
    }

    /// Of the files that the user gave as parts.
    pub fn named_by_user(mut files: Vec<Supplied>) -> Self {
        let entries =
            files.iter().flat_map(|list| list.listed().iter().map(|part| (part.clone(), list.clone())));
        let (listed, lists): (Vec<_>, _) = entries.unzip();
        files.retain(|file| !file.is_only_a_list());
        let whole = files.len();
        files.extend(listed);
        Self { files, whole, lists, is_named_by_user: true, ..Self::default() }.indexed()
    }

    /// The files, as they were given, of which nothing is at these places. Copies of one file count as one.
    pub fn all_but(&self, places: &BTreeSet<usize>) -> Vec<&Supplied> {
        let given: Vec<&Supplied> = self.files[..self.whole].iter().chain(&self.lists).collect();
        // A list's other contents are used only with the whole file.
        let used = places.iter().filter(|place| **place < self.whole || given[**place].is_only_a_list());
        let mut seen: BTreeSet<Sha256> = used.map(|place| given[*place].hash()).collect();
        given.into_iter().filter(|file| seen.insert(file.hash())).collect()
    }

    /// The lists that have a part at these places, and also one that is at none.
    pub fn lists_beyond(&self, places: &BTreeSet<usize>) -> Vec<&Supplied> {
        let taken: BTreeSet<Sha256> = places.iter().map(|place| self.files[*place].hash()).collect();
        let mut in_use: BTreeSet<Sha256> =
            places.range(self.whole..).map(|place| self.lists[place - self.whole].hash()).collect();
        let left = self.files[self.whole..]
            .iter()
            .zip(&self.lists)
            .filter(|(part, _)| !taken.contains(&part.hash()));
        left.map(|(_, list)| list).filter(|list| in_use.remove(&list.hash())).collect()
    }

    fn indexed(mut self) -> Self {
        for (index, file) in self.files.iter().enumerate() {
            for id in file.ids() {
                let key = self.key(file.kind(), *id);
                self.by_id.entry(key).or_default().push(index);
            }
        }
        self
    }

    /// A file that the user names gets no report of its own, so it counts whatever else it holds beside the part.
    fn key(&self, kind: PartKind, id: PartId) -> (Option<PartKind>, PartId) {
        let is_of_any_kind = self.is_named_by_user && kind.when_several.takes_all();
        ((!is_of_any_kind).then_some(kind), id)
    }

    /// The places of the files that this proof, or one `beside` it, refers to. `stand_in` may name one for a part that none here is.
    pub fn select(
        &self,
        name: &str,
        proof: &Opened<'_>,
        beside: &[Supplied],
        stand_in: impl Fn(&Want) -> Option<usize>,
    ) -> Vec<usize> {
        let mut chosen: Vec<usize> = vec![];
        let takes = |index: &usize| proof.format.takes(&proof.content, &self.files[*index]);
        // A second round finds the parts that only another part names.
        for is_last_round in [false, true].into_iter().filter(|_| !self.files.is_empty()) {
            let found = chosen.iter().map(|index| &self.files[*index]).chain(beside);
            let found: Vec<_> = found.filter_map(|file| file.open(&mut 0).ok()).collect();
            for want in proof.format.wants(&proof.content, &found) {
                let is_open = want.kind.when_several.takes_all()
                    || chosen.iter().all(|index| self.files[*index].kind() != want.kind);
                if is_open && (want.id.is_some() || is_last_round) {
                    let files = (self.fitting(&want, name, true, takes))
                        .or_else(|| Some(vec![stand_in(&want).filter(takes)?]))
                        .or_else(|| self.fitting(&want, name, false, takes));
                    let new: Vec<usize> =
                        files.into_iter().flatten().filter(|it| !chosen.contains(it)).collect();
                    chosen.extend(new);
                }
            }
        }
        chosen
    }

    /// Whether a file fits that lies in none of these folders.
    pub fn has_fitting_outside(&self, want: &Want, folders: &BTreeSet<&str>) -> bool {
        let mut fitting =
            want.id.and_then(|id| self.by_id.get(&self.key(want.kind, id))).into_iter().flatten();
        fitting.any(|index| !folders.contains(folder_of(self.files[*index].name())))
    }

    /// Files of one job usually share a folder, so those count first.
    fn fitting(
        &self,
        want: &Want,
        proof_name: &str,
        in_own_folder: bool,
        takes: impl Fn(&usize) -> bool,
    ) -> Option<Vec<usize>> {
        let all = self.by_id.get(&self.key(want.kind, want.id?))?.iter().copied();
        let is_near = |index: &usize| folder_of(self.files[*index].name()) == folder_of(proof_name);
        let is_anywhere = !in_own_folder
            || want.kind.when_several == WhenSeveral::AllFromAnyFolder
            || (self.is_named_by_user && want.kind.when_several.takes_all());
        let mut fitting = all.filter(|index| is_anywhere || is_near(index));
        let first = fitting.by_ref().take(MOST_TRIED).find(&takes)?;
        let mut seen = BTreeSet::from([self.files[first].hash()]);
        let mut differing = fitting.filter(|other| seen.insert(self.files[*other].hash()));
        match want.kind.when_several {
            WhenSeveral::Any => Some(vec![first]),
            WhenSeveral::Neither => differing.next().is_none().then(|| vec![first]),
            WhenSeveral::All | WhenSeveral::AllFromAnyFolder => {
                Some([first].into_iter().chain(differing.take(MOST_OTHERS).filter(takes)).collect())
            }
        }
    }
}

//! The way in: what the user trusts and supplies, applied to one proof after another.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use super::{Expectation, Report, explain::Explanation, outline::Outline};
use crate::{
    check::Verdict,
    crypto::ed25519::SeenSignatures,
    formats::{Context, Supplied, evidence::Evidence, statement::STATEMENT},
    input::{
        open::{Opened, open},
        pairing::Pool,
        sorting::{Role, Sorted, sort},
        split::Found,
    },
    source::{Source, Unreadable},
    trust::{Trust, Vouchers},
};

/// Verifies proofs. A report depends on nothing but the proof, the trust and the supplied files.
#[derive(Default)]
pub struct Verifier {
    trust: Trust,
    supplied: Pool,
    /// The places of the supplied files that some proof has taken.
    used: Mutex<BTreeSet<usize>>,
    vouchers: Vouchers,
    expectations: Vec<Expectation>,
    seen: SeenSignatures,
}

/// One file after its checks. Every kind of result is derived from this.
pub struct Checked<'a> {
    pub(crate) name: &'a str,
    /// Unless it could not be read whole.
    pub(crate) bytes: Option<&'a [u8]>,
    pub(crate) evidence: Result<&'a Evidence<'a>, Unreadable>,
    pub(crate) trust: &'a Trust,
    pub(super) expectations: &'a [Expectation],
    role: Role,
}

/// A kind of result.
pub trait Derived {
    /// Derives it.
    fn from_checked(checked: &Checked<'_>) -> Self;
}

impl Derived for (Report, Outline, Explanation) {
    fn from_checked(checked: &Checked<'_>) -> Self {
        let report = Report::from_checked(checked);
        let outline = Outline::new(&report, checked.evidence.as_ref().ok().copied());
        (report, outline, Explanation::from_checked(checked))
    }
}

/// What a verified statement lists. Any other file vouches for nothing.
impl Derived for Vouchers {
    fn from_checked(checked: &Checked<'_>) -> Self {
        let verified =
            checked.evidence.as_ref().ok().filter(|it| Verdict::of(&it.checks) == Verdict::Verified);
        let Some(signed) = verified.and_then(|evidence| evidence.statement()) else { return Self::default() };
        let listed = signed.statement.capsules.iter();
        Self(listed.map(|it| ((it.receipt_hash, it.last_event), vec![signed.key])).collect())
    }
}

/// Any result, and what the file is for.
impl<T: Derived> Derived for (T, Role) {
    fn from_checked(checked: &Checked<'_>) -> Self {
        (T::from_checked(checked), checked.role)
    }
}

impl Derived for (Report, Outline) {
    fn from_checked(checked: &Checked<'_>) -> Self {
        let report = Report::from_checked(checked);
        let outline = Outline::new(&report, checked.evidence.as_ref().ok().copied());
        (report, outline)
    }
}

impl Verifier {
    /// A verifier that accepts what `trust` says, and has these files for proofs that refer to them.
    pub fn new(trust: Trust, supplied: Vec<Supplied>) -> Self {
        let (statements, supplied): (Vec<_>, _) =
            supplied.into_iter().partition(|file| file.kind() == STATEMENT);
        let mut verifier = Self { trust, supplied: Pool::named_by_user(supplied), ..Self::default() };
        for statement in statements {
            verifier.add_vouchers(verifier.check(&Source::from_text("", statement.text()), &[]));
        }
        verifier
    }

    /// Also holds each proof to these, in its report's `expected`.
    #[must_use]
    pub fn expecting(self, expectations: Vec<Expectation>) -> Self {
        Self { expectations, ..self }
    }

    /// Lets these count for the proofs that follow.
    #[doc(hidden)]
    pub fn add_vouchers(&mut self, vouchers: Vouchers) {
        for (version, keys) in vouchers.0 {
            self.vouchers.0.entry(version).or_default().extend(keys);
        }
    }

    /// The supplied files that none of the proofs so far has matched.
    pub fn unused_files(&self) -> Vec<&Supplied> {
        self.supplied.all_but(&self.used.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The supplied lists of which the proofs so far have matched only a part.
    #[doc(hidden)]
    pub fn partly_used_lists(&self) -> Vec<&Supplied> {
        self.supplied.lists_beyond(&self.used.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Marks the supplied files that this proof names as used, and verifies nothing. Gives the kinds that it lacks.
    #[doc(hidden)]
    pub fn match_supplied(&self, proof: &Source<'_>) -> Vec<&'static str> {
        let opened = open(proof);
        let (Role::NeedsParts | Role::ProofOrPart, Ok(opened)) = (Role::of_opened(&opened), &opened) else {
            return vec![];
        };
        self.files_for(&proof.clone().among_several(true), opened, &[]);
        let wants = opened.format.wants(&opened.content, &[]);
        wants.iter().filter(|want| want.is_lacking).map(|want| want.kind.name).collect()
    }

    /// The report on one proof. For a file that may hold several, see [`crate::input::for_each_proof`].
    pub fn verify(&self, proof: &Source<'_>) -> Report {
        self.check(proof, &[])
    }

    /// Any kind of result on one proof. `beside` are the files that were found to go with it.
    #[doc(hidden)]
    pub fn check<T: Derived>(&self, proof: &Source<'_>, beside: &[Supplied]) -> T {
        self.check_opened(proof, open(proof), beside)
    }

    /// Checks one of several files at once, unless it must wait for the others or is no proof.
    #[doc(hidden)]
    pub fn sort<T: Derived>(&self, found: Found<'_>) -> Sorted<T> {
        match found {
            Ok(file) => sort(file, |opened| self.check_opened(file, opened, &[])),
            Err((name, why)) => Sorted::Done(self.refuse(name, why)),
        }
    }

    /// The result on a file that could not even be handed to the verifier.
    #[doc(hidden)]
    pub fn refuse<T: Derived>(&self, name: &str, why: Unreadable) -> T {
        T::from_checked(&Checked {
            name,
            bytes: None,
            evidence: Err(why),
            trust: &self.trust,
            expectations: &self.expectations,
            role: Role::NoProof,
        })
    }

    /// Whether a file of this kind was supplied, and so goes before one that lies beside a proof.
    #[doc(hidden)]
    pub fn is_supplied_with(&self, kind_name: &str) -> bool {
        self.supplied.files.iter().any(|file| file.kind_name() == kind_name)
    }

    fn check_opened<T: Derived>(
        &self,
        proof: &Source<'_>,
        opened: Result<Opened<'_>, Unreadable>,
        beside: &[Supplied],
    ) -> T {
        let role = Role::of_opened(&opened);
        let derive = |evidence: Result<&Evidence<'_>, Unreadable>| {
            T::from_checked(&Checked {
                name: &proof.name,
                bytes: Some(proof.bytes),
                evidence,
                trust: &self.trust,
                expectations: &self.expectations,
                role,
            })
        };
        let derived = opened.and_then(|opened| {
            let mut values = opened.values;
            let files = self.files_for(proof, &opened, beside);
            let parts: Vec<_> = files.iter().map(|file| file.open(&mut values)).collect::<Result<_, _>>()?;
            let seen = proof.origin.among_several.then_some(&self.seen);
            let context =
                Context { source: proof, trust: &self.trust, vouchers: &self.vouchers, parts: &parts, seen };
            Ok(derive(Ok(&opened.format.verify(&opened.content, &context)?)))
        });
        derived.unwrap_or_else(|why| derive(Err(why)))
    }

    /// Among several proofs, a supplied file applies only where it matches, as a part out of a list always does. It goes
    /// before one that lay beside them.
    fn files_for<'a>(
        &'a self,
        proof: &Source<'_>,
        opened: &Opened<'_>,
        beside: &'a [Supplied],
    ) -> Vec<&'a Supplied> {
        let pool = &self.supplied;
        let matching = |known: &[Supplied]| pool.select(&proof.name, opened, known, |_| None);
        let chosen: Vec<usize> = match proof.origin.among_several {
            true => matching(beside),
            false if pool.whole == pool.files.len() => (0..pool.whole).collect(),
            false => {
                let listed =
                    matching(&pool.files[..pool.whole]).into_iter().filter(|index| *index >= pool.whole);
                (0..pool.whole).chain(listed).collect()
            }
        };
        let is_of_its_format = |index: &usize| {
            pool.files[*index].open(&mut 0).is_ok_and(|part| opened.format.part_kind(&part.json).is_some())
        };
        let used =
            chosen.iter().copied().filter(|index| proof.origin.among_several || is_of_its_format(index));
        self.used.lock().unwrap_or_else(PoisonError::into_inner).extend(used);
        let mut files: Vec<&Supplied> = chosen.into_iter().map(|index| &pool.files[index]).collect();
        let others: Vec<_> =
            beside.iter().filter(|other| files.iter().all(|file| !file.replaces(other))).collect();
        files.extend(others);
        files
    }
}

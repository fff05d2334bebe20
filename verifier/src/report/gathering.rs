//! The results on several files. They do not depend on how the files were wrapped, or in which order they came.

use super::{Verifier, verifier::Derived};
use crate::{
    formats::Supplied,
    input::{
        diagnose::PassedOver,
        pile::{Held, Pile, Place},
        sorting::Sorted,
    },
};

/// Takes what [`Verifier::sort`] gives, from any thread and in any order.
pub struct Gathering<T> {
    results: Vec<Gathered<T>>,
    passed_over: Vec<PassedOver>,
    pile: Pile,
}

/// One proof's result.
#[non_exhaustive]
pub struct Gathered<T> {
    /// Where the proof was found.
    pub place: Place,
    /// The result.
    pub result: T,
    /// The files that went with it.
    pub beside: Vec<Supplied>,
}

impl<T> Default for Gathering<T> {
    fn default() -> Self {
        Self { results: vec![], passed_over: vec![], pile: Pile::default() }
    }
}

impl<T: Derived> Gathering<T> {
    /// Takes one more file.
    pub fn add(&mut self, verifier: &Verifier, place: Place, sorted: Sorted<T>) {
        match sorted {
            Sorted::Done(result) => self.results.push(Gathered { place, result, beside: vec![] }),
            Sorted::PassedOver(file) => self.passed_over.push(file),
            Sorted::Held(file) => {
                for proof in self.pile.add(Held { place, ..file }) {
                    self.check(verifier, &proof, vec![]);
                }
            }
        }
    }

    /// Pairs the files that waited. The results are in the order of their places.
    pub fn finish(mut self, verifier: &Verifier) -> (Vec<Gathered<T>>, Vec<PassedOver>) {
        let paired = std::mem::take(&mut self.pile).pair();
        for (proof, beside) in paired.proofs {
            self.check(verifier, &proof, beside);
        }
        for (place, name, why) in paired.refused {
            self.results.push(Gathered { place, result: verifier.refuse(&name, why), beside: vec![] });
        }
        self.passed_over.extend(paired.passed_over);
        self.passed_over.sort();
        self.results.sort_by_key(|gathered| gathered.place);
        (self.results, self.passed_over)
    }

    fn check(&mut self, verifier: &Verifier, proof: &Held, beside: Vec<Supplied>) {
        let result = proof.with_source(|source| verifier.check(source, &beside));
        self.results.push(Gathered { place: proof.place, result, beside });
    }
}

//! What one of several files is for.

use super::{
    diagnose::{self, PassedOver},
    open::{Opened, open},
    pile::Held,
};
use crate::{
    formats::buries_proof,
    source::{Source, Unreadable},
};

/// What became of one of several files.
#[cfg_attr(feature = "workers", derive(serde::Serialize, serde::Deserialize))]
pub enum Sorted<T> {
    /// It needs no other file, so its result is final.
    Done(T),
    /// It needs other files or may be needed by one, so it waits until all are seen.
    Held(Held),
    /// It is plainly no proof.
    PassedOver(PassedOver),
}

/// What a file is, by its content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A proof that holds all it needs.
    Proof,
    /// A proof that refers to files which it does not hold.
    NeedsParts,
    /// A proof on its own, and also what completes another: an audit bundle.
    ProofOrPart,
    /// A proof that speaks of other proofs, so that only an audit does it justice: a statement.
    ProofOfSet,
    /// A file that a proof refers to.
    Part,
    /// Public keys, or a list of signers.
    Keys,
    /// Anything else.
    NoProof,
}

impl Role {
    /// Tells by the content.
    pub fn of(file: &Source<'_>) -> Self {
        Self::of_opened(&open(file))
    }

    pub(crate) fn of_opened(opened: &Result<Opened<'_>, Unreadable>) -> Self {
        match opened {
            Ok(Opened { format, .. }) if format.is_about_a_set() => Self::ProofOfSet,
            Ok(Opened { format, content, .. })
                if format.wants(content, &[]).iter().any(|want| want.is_lacking) =>
            {
                Self::NeedsParts
            }
            Ok(opened) if opened.may_complete_another() => Self::ProofOrPart,
            Ok(_) => Self::Proof,
            Err(Unreadable::Supporting(_)) => Self::Part,
            Err(Unreadable::Key) => Self::Keys,
            Err(_) => Self::NoProof,
        }
    }
}

/// Sorts a file. One that needs no other is handed to `finish`, opened already.
pub(crate) fn sort<'a, T>(
    file: &Source<'a>,
    finish: impl FnOnce(Result<Opened<'a>, Unreadable>) -> T,
) -> Sorted<T> {
    let opened = open(file);
    if !file.origin.among_several {
        return Sorted::Done(finish(opened));
    }
    match Role::of_opened(&opened) {
        Role::NeedsParts | Role::ProofOrPart | Role::Part => Sorted::Held(Held::of(file)),
        Role::Proof | Role::ProofOfSet | Role::Keys | Role::NoProof => {
            let passed_over = opened.as_ref().err().and_then(|why| diagnose::passed_over(file, why));
            // A program may carry a sample.
            let is_text = || diagnose::other_file(file.bytes).is_none();
            match passed_over {
                Some(_) if is_text() && buries_proof(file.text) => {
                    Sorted::Done(finish(Err(Unreadable::BuriedProof)))
                }
                Some(file) => Sorted::PassedOver(file),
                None => Sorted::Done(finish(opened)),
            }
        }
    }
}

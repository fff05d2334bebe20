//! Says what a file is for, so that the page knows where to put it.

use std::collections::BTreeSet;

use capsule_messages::{Identified, proof::Standing};
use capsule_verifier::{
    Source, Supplied, Trust, Verifier,
    internals::{Found, Role, split},
};

use super::{Received, proof};

pub fn file(file: &Received) -> Identified {
    file.lend(|found| found.map_or_else(|(_, why)| Identified::Unreadable(why.to_string()), source))
}

pub fn takes(shown: &[Received], new: &[Received], is_one_proof: bool) -> bool {
    let as_part = |file: &Received| file.lend(|found| Supplied::new(found.ok()?).ok());
    let verifier = Verifier::new(Trust::default(), new.iter().filter_map(as_part).collect());
    let mut lacking = BTreeSet::new();
    let mut note_wants =
        |found: Found<'_>| lacking.extend(found.map_or_default(|it| verifier.match_supplied(it)));
    for file in shown {
        file.lend(|found| found.into_iter().flat_map(split).for_each(|piece| piece.visit(&mut note_wants)));
    }
    // The wrong file for a proof that waits must fail that proof, or its own verdict could pass for the proof's.
    let is_awaited = |kind| {
        is_one_proof
            && lacking.contains(kind)
            && shown.iter().filter_map(as_part).all(|it| it.kind_name() != kind)
    };
    verifier.unused_files().iter().all(|file| is_awaited(file.kind_name()))
}

fn source(file: &Source<'_>) -> Identified {
    let role = Role::of(file);
    match (role, Supplied::new(file)) {
        (Role::Keys, _) => Identified::Keys(file.text().into()),
        (Role::Part | Role::ProofOrPart, Ok(part)) => {
            let is_proof_too = role == Role::ProofOrPart;
            Identified::Part {
                kind: part.kind_name().into(),
                is_proof_too,
                replaces: !part.is_irreplaceable(),
                is_kept: !is_proof_too || part.is_audit_bundle(),
            }
        }
        (Role::NoProof, _) if proof::link_in(file.bytes()).is_none() && !proof::holds_several(file) => {
            Identified::Unreadable(Verifier::default().verify(file).reason.clone())
        }
        (Role::NeedsParts, _) => Identified::Proof(Standing::NeedsParts),
        _ => Identified::Proof(Standing::Alone),
    }
}

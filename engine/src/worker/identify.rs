//! Says what a file is for, so that the page knows where to put it.

use capsule_messages::{Identified, proof::Standing};
use capsule_verifier::{Source, Supplied, Verifier, internals::Role};

use super::{Received, proof};

pub fn file(file: &Received) -> Identified {
    file.lend(|found| found.map_or_else(|(_, why)| Identified::Unreadable(why.to_string()), source))
}

fn source(file: &Source<'_>) -> Identified {
    let role = Role::of(file);
    match (role, Supplied::new(file)) {
        (Role::Keys, _) => Identified::Keys(file.text().into()),
        (Role::Part | Role::ProofOrPart, Ok(part)) => {
            let is_proof_too = role == Role::ProofOrPart;
            let is_kept = !is_proof_too || part.is_audit_bundle();
            Identified::Part { kind: part.kind_name().into(), is_proof_too, is_kept }
        }
        (Role::NoProof, _) if proof::link_in(file.bytes()).is_none() && !proof::holds_several(file) => {
            Identified::Unreadable(Verifier::default().verify(file).reason.clone())
        }
        (Role::NeedsParts, _) => Identified::Proof(Standing::NeedsParts { takes_bundle: true }),
        _ => Identified::Proof(Standing::Alone),
    }
}

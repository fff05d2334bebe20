//! What the fuzz targets share.

use capsule_verifier::{
    Report, Status, Supplied, Trust, Verdict, Verifier,
    audit::Audit,
    input::for_each_proof,
    internals::{Explanation, Json, Outline},
};

/// Runs a file through everything that reads proofs. With no trust given, nothing may come out verified.
pub fn check(bytes: &[u8], supplied: Vec<Supplied>) {
    let verifier = Verifier::new(Trust::default(), supplied);
    let mut audit = Audit::default();
    for_each_proof::<Report>("fuzz", bytes, false, &mut |found| {
        let Ok(proof) = found else { return };
        let (report, ..): (Report, Outline, Explanation) = verifier.check(proof, &[]);
        assert_ne!(report.verdict, Verdict::Verified);
        assert_eq!(
            report.verdict == Verdict::Failed,
            report.checks.iter().any(|check| check.status == Status::Failed)
        );
        assert!(Json::parse(&report.to_json()).is_ok());
        audit.add(verifier.examine(proof));
    });
    audit.finish().to_csv();
}

/// The input's pieces, for targets that need several files.
pub fn pieces(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0)
}

/// A target that differs from the others only in the seeds that `scripts/fuzz.sh` gives it.
#[macro_export]
macro_rules! seeded_target {
    () => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $crate::check(bytes, vec![]));
    };
}

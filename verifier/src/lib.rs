//! Verifies AI-agent payment proofs offline: SBO3L Passport capsules, and the receipts of six other projects.
//!
//! The crate is pure: it has no file, network, clock or random source. A [`Report`] is a function of the
//! proof, the [`Supplied`] files and the [`Trust`], so it is the same natively and in WebAssembly.
//!
//! ```
//! use capsule_verifier::{ExpectedKey, Source, Trust, Verdict, Verifier};
//!
//! # let read = |name| std::fs::read_to_string(format!("../fixtures/samples/{name}")).unwrap();
//! # let (capsule_text, issuer_key) = (read("allowed.json"), read("sample-key.txt"));
//! let capsule = Source::from_text("capsule.json", &capsule_text);
//!
//! // Anyone can sign a capsule, so without a key from outside it is no more than intact.
//! assert_eq!(Verifier::default().verify(&capsule).verdict, Verdict::Intact);
//!
//! let trust = Trust { expected: ExpectedKey::parse_all(&issuer_key)?, ..Trust::default() };
//! let report = Verifier::new(trust, vec![]).verify(&capsule);
//! assert_eq!(report.verdict, Verdict::Verified);
//! assert_eq!(report.payment().unwrap().amount_usd.as_deref(), Some("0.25"));
//! # Ok::<(), capsule_verifier::KeyError>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | verify one proof | [`Verifier`] |
//! | read a file that may be UTF-16, a ZIP or a list of proofs | [`input`] |
//! | find replays, forks and passed caps across many capsules | [`audit`] |
//! | decide requests and sign capsules | [`issue`] |

pub mod audit;
pub mod input;
pub mod issue;
pub mod limits;
pub mod text;

mod capsule;
mod chains;
mod check;
mod crypto;
mod formats;
mod json;
mod key;
mod policy;
mod report;
mod request;
mod signers;
mod time;
mod trust;
mod unreadable;
mod verdict;
mod verifier;

pub use capsule::{
    ChainEvent, Explanation, Payment, Step,
    execution::{Execution, ExecutionState, Transfer},
};
pub use check::{Check, Fact, Status};
pub use input::{Source, Supplied};
pub use json::{Json, child_pointer};
pub use key::{ExpectedKey, Key, KeyError};
pub use policy::{
    Decision,
    explain::{CapUse, RuleResult, RuleTrace},
};
pub use report::{Report, Signer, Summary};
pub use signers::{KnownSigner, KnownSigners, SignersError};
pub use time::Time;
pub use trust::{Root, RootError, Trust};
pub use unreadable::Unreadable;
pub use verdict::Verdict;
pub use verifier::Verifier;

/// The version that reports name.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

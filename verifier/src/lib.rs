//! Verifies AI-agent payment proofs offline: SBO3L Passport capsules, x402, AP2, and the receipts of six other projects.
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
//! | find replays, forks and exceeded caps across many capsules | [`audit`] |
//! | decide requests and sign capsules | [`issue`] |

// Without `internals`, and without some formats, parts of the crate have no caller.
#![cfg_attr(
    not(all(feature = "internals", feature = "all-formats", feature = "issue")),
    allow(dead_code, unused_imports, unused_macros)
)]

pub mod audit;
pub mod input;
#[cfg(feature = "issue")]
pub mod issue;
pub mod limits;
pub mod text;

mod check;
mod crypto;
mod formats;
mod json;
mod key;
mod policy;
mod read_only;
mod report;
mod source;
mod time;
mod trust;
#[cfg(test)]
mod typescript;

pub use check::{Check, Fact, Fault, Status, Verdict};
pub use crypto::{Sha256, address::Address};
pub use formats::Supplied;
pub use formats::sbo3l::execution::{
    Authorization, Execution, ExecutionState, Paid, Share, Transfer, seller::SellerEvidence,
};
pub use formats::statement::model::{Period, Sums};
pub use key::{ExpectedKey, Key, KeyError};
pub use policy::{Decision, asset::MoneyKind, terms::Terms};
pub use report::{Compared, Expectation, ExpectationError, Payment, Report, Step, Summary, Verifier};
pub use source::{Source, Unreadable};
pub use time::Time;
pub use trust::{KnownSigners, Root, Signer, SignersError, Trust};

/// What this project's own command and page need beyond the documented interface. It changes without notice.
#[cfg(feature = "internals")]
pub mod internals {
    pub use crate::{
        audit::{
            budgets::{Bar, Series},
            index::{Index, IndexRow},
            report::AuditFields,
        },
        formats::{sbo3l::version::is_later_version, statement::FORMAT as STATEMENT_FORMAT},
        input::{
            diagnose::PassedOver,
            link,
            pile::{Held, Place},
            sorting::{Role, Sorted},
            split::{Found, HEAD_BYTES, Piece, extracts, is_clutter, size_limit, split},
        },
        json::{Json, child_pointer},
        policy::{
            asset::Units,
            explain::{CapUse, RuleResult, RuleTrace},
            starter::{STARTER_POLICY, STARTER_REQUEST},
        },
        report::{
            ReportFields,
            explain::{ChainEvent, Explanation},
            gathering::{Gathered, Gathering},
            outline::{Outline, OutlineRow, Section, SectionKind, Tone},
            verifier::Derived,
        },
        source::Origin,
        trust::Vouchers,
    };
    #[cfg(feature = "issue")]
    pub use crate::{
        issue::{
            case::RulingFields,
            head::LedgerEvent,
            plain::{plain_url, shows_credential},
            progress::{NamedBy, OperatorsPart},
            statement::Draft,
            stored::Booked,
        },
        policy::{
            budget::{Cap, Scope},
            chain::Chain,
            spending::{Bucket, Spend},
        },
    };
}

/// The version that reports name.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

//! Decides requests and signs sealed capsules, with the types and the engine that verify them.
//!
//! The caller brings the key, the clock, randomness, earlier spending and the ledger's head, and stores
//! what comes back.
//!
//! ```
//! use capsule_verifier::{Decision, Time, issue::*};
//!
//! let moment = Moment { now: Time::parse("2026-11-03T09:00:00Z").unwrap(), random: [42; 16] };
//! let request = Request::parse(STARTER_REQUEST, &moment)?;
//! let case = Case::new(request, Policy::parse(STARTER_POLICY)?, &moment);
//!
//! let issuer = Issuer::from_seed(&[1; 32]);
//! let mut writer = issuer.writer(moment, Head::new("my-ledger"))?;
//! let decided = writer.decide(&case, None, &Tally::default())?;
//!
//! let (capsule, _report) = decided.capsule.unwrap();
//! assert_eq!(issuer.key().inspect(&capsule)?.decision, Decision::Allow);
//! assert_eq!(writer.into_events().len(), 2);
//! # Ok::<(), IssueError>(())
//! ```

pub(crate) mod case;
mod documents;
mod error;
pub(crate) mod head;
pub(crate) mod plain;
pub(crate) mod progress;
mod signing;
pub(crate) mod statement;
pub(crate) mod stored;
mod wire;
mod writer;
mod x402;

pub use case::{Answer, Case, Reply, Ruling};
pub use documents::{Policy, Request};
pub use error::IssueError;
pub use head::Head;
pub use writer::{Decided, Issuer, Writer};
pub use x402::{Purchase, seller_evidence};

pub use crate::policy::{
    spending::{Spending, Tally},
    starter::{STARTER_POLICY, STARTER_REQUEST},
};
use crate::{Time, crypto::Sha256};

/// The time and the randomness of one operation.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The clock.
    pub now: Time,
    /// Fresh random bytes, from which ids and a missing nonce are made.
    pub random: [u8; 16],
}

impl Moment {
    /// A ULID that differs for each `purpose`.
    fn ulid(&self, purpose: &str) -> String {
        let digest = Sha256::of(&[&self.random, purpose.as_bytes()].concat()).0;
        let random = u128::from_be_bytes(digest.first_chunk().copied().unwrap_or_default());
        format!("{}", ulid::Ulid::from_parts(self.now.unix_millis().unsigned_abs(), random))
    }
}

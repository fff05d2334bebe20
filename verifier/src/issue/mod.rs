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
//! let mut case = Case::new(request, Policy::parse(STARTER_POLICY)?, &moment);
//!
//! let issuer = Issuer::from_seed(&[1; 32]);
//! let mut writer = issuer.writer(moment, Head::default());
//! let ruling = case.rule(moment.now, &Spending::new())?;
//! writer.receive(&mut case);
//! let capsule = writer.decide(&case, &ruling)?;
//!
//! assert_eq!(issuer.key().inspect(&capsule)?.payment.decision, Decision::Allow);
//! assert_eq!(writer.into_events().len(), 2);
//! # Ok::<(), IssueError>(())
//! ```

mod case;
mod documents;
mod error;
mod stored;
mod wire;
mod writer;

pub use case::{Case, Ruling, Spending};
pub use documents::{Policy, Request};
pub use error::IssueError;
pub use stored::{Booked, Head, LedgerEvent};
pub use writer::{Answer, Issuer, Writer};

use crate::{Time, crypto::Sha256};
pub use crate::{
    chains::Chain,
    policy::budget::{Bucket, Cap, Scope},
};

/// A small policy to start from.
pub const STARTER_POLICY: &str = include_str!("starter-policy.json");
/// A request that the starter policy allows.
pub const STARTER_REQUEST: &str = include_str!("starter-request.json");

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

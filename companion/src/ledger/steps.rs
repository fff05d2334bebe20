//! The steps that the command line and the gate share. Each signs its events and stores them, and commits nothing.

use anyhow::{Result, bail, ensure};
use capsule_verifier::{
    Decision, Execution, Key,
    internals::Booked,
    issue::{Case, Decided, IssueError, Issuer, Moment, Request},
};

use super::{Books, Stored};
use crate::home::{self, Home};

/// An allowed payment's row and its verified capsule.
pub struct Allowed {
    pub stored: Stored,
    pub capsule: String,
    pub booked: Booked,
}

impl Books<'_> {
    pub fn require_new_nonce(&self, request: &Request) -> Result<()> {
        let Some(Stored { id, nonce, time, .. }) = self.payment_with_nonce(request.nonce())? else {
            return Ok(());
        };
        let problem = format!("the nonce {nonce} was used by {id} at {time}, so this request is a replay");
        bail!(IssueError::Invalid { path: "/nonce".into(), problem })
    }

    pub fn decide_new(
        &self,
        case: &Case,
        policy_path: Option<&str>,
        issuer: &Issuer,
        moment: Moment,
    ) -> Result<Decided> {
        self.require_new_nonce(&case.request)?;
        let mut writer = issuer.writer(moment, self.head()?)?;
        let decided = writer.decide(case, None, self)?;
        let number = self.add_payment(case, policy_path, issuer.key(), writer.now())?;
        self.add_decision(number, &decided, writer)?;
        Ok(decided)
    }

    pub fn allowed(&self, id: &str) -> Result<Allowed> {
        let stored = self.payment(id)?;
        let outcome = stored.outcome.past_tense();
        ensure!(
            stored.outcome == Decision::Allow,
            "only an allowed payment can be executed, and {id} was {outcome}"
        );
        let capsule = self.capsule(&stored)?;
        let booked = stored.signer.parse::<Key>()?.inspect(&capsule)?;
        Ok(Allowed { stored, capsule, booked })
    }

    /// Gives the capsule's new text.
    pub fn add_execution(&self, allowed: &Allowed, execution: &Execution, home: &Home) -> Result<String> {
        let Allowed { stored, capsule, booked } = allowed;
        let issuer = home.issuer_with(&stored.signer)?;
        let mut writer = issuer.writer(home::moment()?, self.head()?)?;
        let (capsule, recorded) = writer.record(capsule, execution)?;
        self.set_execution(stored.number, execution, &capsule)?;
        for (_, excess) in recorded.spends.iter().skip(booked.spends.len()) {
            self.add_spend(excess)?;
        }
        if execution.state.is_ending() {
            self.close_authorization(stored)?;
        }
        self.add_events(stored.number, &writer.into_events())?;
        Ok(capsule)
    }
}

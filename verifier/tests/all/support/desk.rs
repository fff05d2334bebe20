//! An issuer whose ledger is held in memory.

use capsule_verifier::{
    Time,
    issue::{
        Case, Decided, Head, IssueError, Issuer, Moment, Policy, Request, STARTER_POLICY, STARTER_REQUEST,
        Tally,
    },
};
use serde_json::Value;

use super::with;

pub const NOON: &str = "2026-11-03T12:00:00Z";

pub fn changed(document: &Value, changes: &[(&str, Value)]) -> Value {
    changes.iter().fold(document.clone(), |copy, (pointer, value)| with(&copy, pointer, Some(value.clone())))
}

pub fn request(changes: &[(&str, Value)]) -> Value {
    changed(&serde_json::from_str(STARTER_REQUEST).unwrap(), changes)
}

pub fn policy(changes: &[(&str, Value)]) -> Value {
    changed(&serde_json::from_str(STARTER_POLICY).unwrap(), changes)
}

#[derive(Clone)]
pub struct Desk {
    pub seed: u8,
    pub policy: Value,
    pub clock: Time,
    pub head: Head,
    pub tally: Tally,
}

impl Desk {
    pub fn new(policy: Value) -> Self {
        Self {
            seed: 1,
            policy,
            clock: Time::parse(NOON).unwrap(),
            head: Head::new("ledger"),
            tally: Tally::default(),
        }
    }

    pub fn issuer(&self) -> Issuer {
        Issuer::from_seed(&[self.seed; 32])
    }

    pub fn moment(&self) -> Moment {
        Moment { now: self.clock, random: [self.head.index as u8 ^ (self.seed << 5); 16] }
    }

    pub fn decide(&mut self, request: &Value) -> Result<Decided, IssueError> {
        let (moment, issuer) = (self.moment(), self.issuer());
        let request = Request::parse(&request.to_string(), &moment)?;
        let case = Case::new(request, Policy::parse(&self.policy.to_string())?, &moment);
        let mut writer = issuer.writer(moment, self.head.clone())?;
        let decided = writer.decide(&case, None, &self.tally)?;
        decided.ruling.spend.iter().for_each(|spend| self.tally.add(spend));
        self.head = Head::after("ledger", &writer.into_events().pop().unwrap().json)?;
        Ok(decided)
    }

    pub fn capsule(&mut self, request: &Value) -> String {
        self.decide(request).unwrap().capsule.unwrap().0
    }

    /// The decision's name, or "refused".
    pub fn outcome(&mut self, request: &Value) -> &'static str {
        self.decide(request).map_or("refused", |decided| decided.ruling.decision.name())
    }

    pub fn correct_clock(&mut self) {
        let event = self.issuer().correct_clock(self.moment(), self.head.clone()).unwrap();
        self.tally.correct_clock(event.time);
        self.head = Head::after("ledger", &event.json).unwrap();
    }
}

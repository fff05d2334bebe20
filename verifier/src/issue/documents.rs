//! A request and a policy as an issuer takes them in: checked whole before anything is decided.

use super::{Cap, IssueError, Moment};
use crate::{
    Time,
    json::Json,
    policy::{self, normal_form},
    request,
};

/// A missing expiry is this many seconds away: long enough for a person to answer.
const DEFAULT_LIFETIME: i32 = 24 * 60 * 60;

fn parse(text: &str) -> Result<Json<'_>, IssueError> {
    let json = Json::parse(text.trim_start_matches('\u{feff}'))?;
    match json.repeated_member() {
        Some(path) => Err(IssueError::Invalid { path, problem: "this name occurs twice".into() }),
        None => Ok(json),
    }
}

/// A valid payment request.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) model: request::Request,
    pub(super) json: Json<'static>,
    pub(super) hash: String,
    submitted_hash: String,
}

impl Request {
    /// Reads a request, and fills in a missing nonce and expiry.
    pub fn parse(text: &str, moment: &Moment) -> Result<Self, IssueError> {
        let mut json = parse(text)?.into_owned();
        let submitted_hash = json.hash().hex();
        if json.at("/nonce").is_null() {
            json.set("nonce", moment.ulid("nonce"));
        }
        if json.at("/expiry").is_null() {
            json.set("expiry", moment.now.plus_seconds(DEFAULT_LIFETIME).to_string());
        }
        Ok(Self { submitted_hash, ..Self::from_json(json)? })
    }

    /// Reads a request that lacks nothing, such as a stored one.
    pub fn parse_complete(text: &str) -> Result<Self, IssueError> {
        Self::from_json(parse(text)?.into_owned())
    }

    pub(super) fn from_json(json: Json<'static>) -> Result<Self, IssueError> {
        let hash = json.hash().hex();
        Ok(Self { model: request::Request::read(&json)?, json, submitted_hash: hash.clone(), hash })
    }

    /// The hash of the request as it came, by which a retry is recognised.
    pub fn submitted_hash(&self) -> &str {
        &self.submitted_hash
    }

    /// Its canonical text.
    pub fn to_json(&self) -> String {
        self.json.canonical()
    }

    /// Who asks.
    pub fn agent(&self) -> &str {
        &self.model.agent_id
    }

    /// What makes it unique.
    pub fn nonce(&self) -> &str {
        &self.model.nonce
    }

    /// The amount as written.
    pub fn amount_usd(&self) -> &str {
        &self.model.amount.value
    }

    /// The recipient's address in lower case, or else the endpoint's host.
    pub fn payee(&self) -> String {
        self.model.payee()
    }

    /// The chain's name.
    pub fn chain(&self) -> &str {
        &self.model.chain
    }

    /// Until when it can be allowed.
    pub fn expiry(&self) -> Time {
        self.model.expiry
    }

    /// Whether this transfer is in the requested token, as far as its name tells. A named contract settles it.
    pub fn seems_paid_in(&self, transfer: &crate::Transfer) -> bool {
        let asked = &*self.model.token;
        match (&transfer.token_contract, &transfer.token_symbol) {
            (None, _) => !asked.contains("USD"),
            // A bridged or wrapped token adds to the name: USDC.e, WETH.
            (Some(_), Some(symbol)) if self.model.to.token_contract.is_none() => {
                symbol.to_uppercase().contains(asked)
            }
            (Some(_), _) => true,
        }
    }

    /// Whether this transfer could be the payment that is asked for, and if not, why.
    pub fn accepts(&self, transfer: &crate::Transfer) -> Result<(), IssueError> {
        let refusal =
            |crate::check::Fault(fault)| format!("expected {}, found {}", fault.expected, fault.found);
        transfer.require_authorised(&self.model).map_err(|fault| IssueError::Unsound(refusal(fault)))
    }
}

/// A policy in normal form, each of whose rules parses and names only values that exist.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(super) model: policy::Policy,
    pub(super) json: Json<'static>,
    hash: String,
}

impl Policy {
    /// Reads a policy from JSON.
    pub fn parse(text: &str) -> Result<Self, IssueError> {
        let mut written = parse(text)?;
        let policy = Self::from_json(&written)?;
        // The normal form drops every null, but most are typing mistakes: YAML reads `{ status: active, paused }`
        // and `{ freeze_all }` so. Only a whole section may be left empty.
        for section in ["/budgets", "/providers", "/recipients", "/emergency", "/emergency/paused_agents"] {
            if let Some(empty) = written.at_mut(section).filter(|value| value.is_null()) {
                *empty = policy.json.at(section).clone();
            }
        }
        written.typed::<policy::Policy>("")?;
        policy.model.lint()?;
        Ok(policy)
    }

    /// Reads a policy that was accepted before, without holding it to checks that may have grown since.
    pub fn parse_accepted(text: &str) -> Result<Self, IssueError> {
        Self::from_json(&parse(text)?)
    }

    fn from_json(written: &Json<'_>) -> Result<Self, IssueError> {
        let json = normal_form(written).into_owned();
        Ok(Self { model: json.typed("")?, hash: json.hash().hex(), json })
    }

    /// The hash that receipts name.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Its canonical text.
    pub fn to_json(&self) -> String {
        self.json.canonical()
    }

    /// Every cap as it stands at `time`. One that holds for each provider alike has an empty key.
    pub fn caps(&self, time: Time) -> Vec<Cap> {
        self.model.all_caps(time).unwrap_or_default()
    }
}

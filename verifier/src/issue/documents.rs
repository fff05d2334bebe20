//! A request and a policy as an issuer takes them in: checked whole before anything is decided.

use super::{IssueError, Moment, plain};
use crate::{
    Address, Terms, Time,
    json::{Json, object},
    policy::{
        Rulebook, Rules, asset::AMOUNT_DECIMALS, budget::Cap, chain::Chain, normal_form,
        request::PaymentRequest,
    },
};

/// A missing expiry is this many seconds away: long enough for a person to answer.
pub(super) const DEFAULT_LIFETIME: i32 = 24 * 60 * 60;

pub(super) fn parse(text: &str) -> Result<Json<'_>, IssueError> {
    let json = Json::parse(text.trim_start_matches('\u{feff}'))?;
    match json.repeated_member() {
        Some(path) => Err(IssueError::Invalid { path, problem: "this name occurs twice".into() }),
        None => Ok(json),
    }
}

/// A valid payment request.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) model: PaymentRequest,
    pub(super) json: Json<'static>,
    pub(super) hash: String,
    pub(super) submitted_hash: String,
    /// The one wallet that may pay, if the terms are to name one.
    pub(super) payer: Option<Address>,
}

impl Request {
    /// Reads a request. It fills in a missing nonce and expiry, spells chains and URLs plainly, and takes the
    /// credentials out of the URLs.
    pub fn parse(text: &str, moment: &Moment) -> Result<Self, IssueError> {
        let json = parse(text)?.into_owned();
        let submitted_hash = json.hash().hex();
        Ok(Self { submitted_hash, ..Self::completed(json, moment)? })
    }

    /// Reads a request from an agent whose name is known. It need not name itself, and may name no other.
    pub fn parse_from(agent: &str, text: &str, moment: &Moment) -> Result<Self, IssueError> {
        let mut json = parse(text)?.into_owned();
        if json.text("/agent_id").is_some_and(|named| named != agent) {
            return Err(IssueError::Invalid {
                path: "/agent_id".into(),
                problem: format!("expected {agent}"),
            });
        }
        json.set("agent_id", agent.to_owned());
        Self::completed(json, moment)
    }

    pub(super) fn completed(mut json: Json<'static>, moment: &Moment) -> Result<Self, IssueError> {
        if json.at("/nonce").is_null() {
            json.set("nonce", moment.ulid("nonce"));
        }
        if json.at("/expiry").is_null() {
            json.set("expiry", moment.now.plus_seconds(DEFAULT_LIFETIME).to_string());
        }
        plain::make_plain(&mut json)?;
        Self::from_json(json)
    }

    /// Reads a stored request, and changes nothing in it.
    pub fn parse_complete(text: &str) -> Result<Self, IssueError> {
        Self::from_json(parse(text)?.into_owned())
    }

    pub(super) fn from_json(json: Json<'static>) -> Result<Self, IssueError> {
        let hash = json.hash().hex();
        Ok(Self {
            model: PaymentRequest::read(&json)?,
            json,
            submitted_hash: hash.clone(),
            hash,
            payer: None,
        })
    }

    /// The hash of the request as it came, secrets and all, by which a retry is recognised.
    pub fn submitted_hash(&self) -> &str {
        &self.submitted_hash
    }

    /// The hash of who pays what for which address. A retry with a fresh challenge, nonce or expiry has the same.
    pub fn purchase_hash(&self) -> String {
        let request = &self.model;
        let challenge = request.x402_payload.as_ref();
        let amount = challenge.map_or(&request.amount.value, |challenge| &challenge.amount);
        let purchase = object! {
            "agent": self.agent(),
            "task": self.task(),
            "method": request.to.method.as_deref(),
            "url": self.url(),
            "chain": &*request.chain,
            "token": &*request.token,
            "amount": amount.scaled(AMOUNT_DECIMALS).map(|scaled| scaled.to_string()),
            "is_in_tokens": challenge.is_some(),
            "payee": self.payee(),
            "payer": self.payer.map(|payer| payer.to_string()),
        };
        purchase.hash().hex()
    }

    /// Its canonical text.
    pub fn to_json(&self) -> String {
        self.json.canonical()
    }

    /// Who asks.
    pub fn agent(&self) -> &str {
        &self.model.agent_id
    }

    /// What for.
    pub fn task(&self) -> &str {
        &self.model.task_id
    }

    /// The endpoint, or for a plain transfer the provider's address.
    pub fn url(&self) -> &str {
        self.model.url()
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

    /// The chain to pay on.
    pub fn chain(&self) -> Chain {
        Chain::of(&self.model.chain)
    }

    /// Until when it can be allowed: its own expiry, or its challenge's if that is earlier.
    pub fn expiry(&self) -> Time {
        self.model.deadline()
    }

    /// Whether one of its URLs holds a credential, as a request that was stored before they were taken out may.
    pub fn holds_credential(&self) -> bool {
        self.json.holds(|value| value.as_str().is_some_and(plain::holds_credential))
    }
}

/// A policy in normal form, each of whose entries can take effect.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(super) model: Rulebook,
    pub(super) json: Json<'static>,
    hash: String,
}

impl Policy {
    /// Reads a policy from JSON or YAML.
    pub fn parse(text: &str) -> Result<Self, IssueError> {
        let text = crate::policy::yaml::as_json(text)?;
        let mut written = parse(&text)?;
        let policy = Self::from_json(&written)?;
        // The normal form drops every null, but most are typing mistakes: YAML reads `{ status: active, paused }`
        // and `{ freeze_all }` so. Only a whole section may be left empty.
        for list in
            ["/budgets", "/providers", "/recipients", "/assets", "/payers", "/emergency/paused_agents"]
        {
            if let Some(empty) = written.at_mut(list).filter(|value| value.is_null()) {
                *empty = vec![].into();
            }
        }
        if written.at("/emergency").is_null() {
            written = written.without("emergency");
        }
        written.typed::<Rulebook>("")?;
        policy.model.lint()?;
        Ok(policy)
    }

    /// Reads a policy that was accepted before, without holding it to checks that may have grown since.
    pub fn parse_accepted(text: &str) -> Result<Self, IssueError> {
        Self::from_json(&parse(&crate::policy::yaml::as_json(text)?)?)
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

    /// Every cap as it stands at `time`. One that holds for each provider alike is there for each of
    /// `paid_providers`, which are keys of spending buckets.
    pub fn caps(&self, time: Time, paid_providers: &[String]) -> Vec<Cap> {
        self.model.all_caps(time, paid_providers).unwrap_or_default()
    }

    /// Whether it has an entry for this agent.
    pub fn lists_agent(&self, agent: &str) -> bool {
        self.model.agent_named(agent).is_some()
    }

    /// Whether `freeze_all` is set.
    pub fn is_frozen(&self) -> bool {
        self.model.is_frozen()
    }

    /// The issuer's wallets on this chain.
    pub fn payers(&self, chain: &Chain) -> Vec<Address> {
        self.model.payers_on(chain)
    }

    /// The terms that this policy's assets give a request.
    pub fn terms(&self, request: &Request) -> Result<Terms, IssueError> {
        Ok(self.model.terms(&request.model, None)?)
    }

    /// The deny code of a freeze, a pause or a denial that stands against this request, whatever the rules say.
    pub fn stops(&self, request: &Request) -> Option<&'static str> {
        self.model.review(&request.model, Rules::Ours).refusal()
    }
}

//! The bearer tokens by which the gate knows each agent. Only their hashes are kept.
//!
//! They are not in the ledger, so that restoring a backup brings no withdrawn token back.

use alloy_primitives::hex;
use anyhow::{Result, ensure};
use capsule_verifier::Time;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    files,
    home::{self, Home},
    output,
};

const FILE: &str = "tokens.json";
const FORMAT: &str = "capsule.tokens.v1";
const ID_DIGITS: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    format: String,
    pub tokens: Vec<Token>,
}

#[derive(Serialize, Deserialize)]
pub struct Token {
    pub agent: String,
    pub added: Time,
    sha256: String,
}

impl Token {
    pub fn id(&self) -> &str {
        self.sha256.get(..ID_DIGITS).unwrap_or_default()
    }
}

fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

impl Tokens {
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.0.join(FILE);
        if !path.exists() {
            return Ok(Self { format: FORMAT.into(), tokens: vec![] });
        }
        files::with_source(&path, |source| {
            let tokens: Self = serde_json::from_str(source.faithful_text()?)?;
            ensure!(tokens.format == FORMAT, "its format is {}. Get a newer `capsule`", tokens.format);
            Ok(tokens)
        })
    }

    pub fn change<T>(home: &Home, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = home.lock(FILE)?;
        let mut tokens = Self::read(home)?;
        let result = change(&mut tokens)?;
        output::replace(&home.0.join(FILE), &serde_json::to_vec_pretty(&tokens)?)?;
        Ok(result)
    }

    /// Gives the new token, which is kept nowhere.
    pub fn add(&mut self, agent: &str) -> Result<String> {
        let token = format!("capsule_{}", hex::encode(home::random::<32>()?));
        self.tokens.push(Token { agent: agent.into(), added: home::moment()?.now, sha256: hash(&token) });
        Ok(token)
    }

    /// Takes an agent, a token's id or the token itself, and gives how many tokens went.
    pub fn remove(&mut self, name: &str) -> usize {
        let is_named =
            |token: &mut Token| token.agent == name || token.id() == name || token.sha256 == hash(name);
        self.tokens.extract_if(.., is_named).count()
    }

    pub fn agent_with(&self, token: &str) -> Option<&str> {
        let sha256 = hash(token);
        self.tokens.iter().find(|kept| kept.sha256 == sha256).map(|kept| &*kept.agent)
    }
}

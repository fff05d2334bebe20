//! What a seller signs: an offer or a receipt, in EIP-712 or as a JWS.

use serde::Deserialize;

use super::terms::{self, Terms};
use crate::{
    check::Fault,
    crypto::{address::bytes_from_0x, ethereum::recover_any_v},
    formats::{
        eip712::{self, Field},
        jws::Jws,
        placed::Placed,
        progress::Stop,
    },
    json::{Json, object},
    key::Key,
    policy::chain::Chain,
    source::Unreadable,
    trust::Trust,
};

const OFFER: [Field; 8] = [
    ("uint256", "version"),
    ("string", "resourceUrl"),
    ("string", "scheme"),
    ("string", "network"),
    ("string", "asset"),
    ("string", "payTo"),
    ("string", "amount"),
    ("uint256", "validUntil"),
];
const RECEIPT: [Field; 6] = [
    ("uint256", "version"),
    ("string", "network"),
    ("string", "resourceUrl"),
    ("string", "payer"),
    ("uint256", "issuedAt"),
    ("string", "transaction"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Offer,
    Receipt,
    /// On its own, where its members tell which it is.
    Alone,
}

pub(super) enum Content {
    Offer { terms: Terms, valid_until: u64 },
    Receipt { payer: String, issued_at: u64, transaction: Option<String> },
}

/// Who signed an item.
pub(super) enum Signer {
    /// The signature holds under this key, which the item or the user names.
    Named(Key),
    /// An EIP-712 signature gives an address whatever was changed, so this one proves nothing until it is recognised.
    Recovered(Key),
    /// With the remedy.
    Unknown(&'static str),
    Wrong(Fault),
}

pub(super) struct Item {
    pub path: String,
    pub url: String,
    pub network: Chain,
    pub content: Content,
    pub signer: Signer,
    pub signed_pointers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt<'a> {
    payer: &'a str,
    issued_at: u64,
    transaction: Option<&'a str>,
}

impl Item {
    pub fn read(item: &Placed<'_>, place: Place, trust: &Trust) -> Result<Self, Stop> {
        let signature: &str = item.child("/signature").model()?;
        let mut signed_pointers = vec![item.pointer("/format"), item.pointer("/signature")];
        let jws = match item.json.text("/format") {
            Some("jws") => Some(Jws::read(signature, &item.path, &mut 0)?),
            Some("eip712") => None,
            _ => return Err(item.wrong("/format", "eip712 or jws").into()),
        };
        item.require(
            jws.is_none() || item.json.get("payload").is_none(),
            "/payload",
            "no payload beside a JWS",
        )?;
        let payload = jws.as_ref().map_or_else(|| item.child("/payload"), Jws::payload);
        let content = content(&payload, place)?;
        let signer = match &jws {
            Some(jws) => signer_of_jws(jws, trust)?,
            None => {
                let (name, fields) = content.typed();
                signed_pointers
                    .extend(fields.iter().map(|(_, member)| payload.pointer(&format!("/{member}"))));
                recover(name, fields, &payload, &item.child("/signature"))?
            }
        };
        Ok(Self {
            path: item.path.clone(),
            url: payload.child("/resourceUrl").model()?,
            network: terms::network(payload.child("/network").model()?),
            content,
            signer,
            signed_pointers,
        })
    }

    pub fn key(&self) -> Option<Key> {
        if let Signer::Named(key) | Signer::Recovered(key) = self.signer { Some(key) } else { None }
    }

    pub fn terms(&self) -> Option<&Terms> {
        if let Content::Offer { terms, .. } = &self.content { Some(terms) } else { None }
    }

    pub fn payer(&self) -> Option<&str> {
        if let Content::Receipt { payer, .. } = &self.content { Some(payer) } else { None }
    }

    pub fn transaction(&self) -> Option<&str> {
        if let Content::Receipt { transaction, .. } = &self.content { transaction.as_deref() } else { None }
    }
}

impl Content {
    fn typed(&self) -> (&'static str, &'static [Field]) {
        match self {
            Self::Offer { .. } => ("Offer", &OFFER),
            Self::Receipt { .. } => ("Receipt", &RECEIPT),
        }
    }
}

/// Offers cost nothing to obtain, so one must never pass in a receipt's place.
fn content(payload: &Placed<'_>, place: Place) -> Result<Content, Stop> {
    match payload.child("/version").model()? {
        1_u64 => {}
        other => return Err(Unreadable::NewerVersion(format!("x402 offer or receipt {other}")).into()),
    }
    if place == Place::Offer || (place == Place::Alone && payload.json.get("scheme").is_some()) {
        payload.child("/amount").model::<&str>()?;
        let valid_until = payload.child("/validUntil").model::<Option<u64>>()?.unwrap_or_default();
        return Ok(Content::Offer { terms: Terms::read(payload)?, valid_until });
    }
    let Receipt { payer, issued_at, transaction } = payload.model()?;
    // Another spelling of an address would get round the rule that the payer is not the seller.
    if payload.json.text("/network").is_some_and(|name| terms::network(name).id().is_some()) {
        payload.child("/payer").model::<crate::Address>()?;
    }
    let transaction = transaction.filter(|hash| !hash.is_empty()).map(Into::into);
    Ok(Content::Receipt { payer: terms::account(payer), issued_at, transaction })
}

fn recover(
    name: &str,
    fields: &[Field],
    payload: &Placed<'_>,
    signature: &Placed<'_>,
) -> Result<Signer, Fault> {
    let mut message = payload.json.clone();
    for (member, absent) in [("validUntil", Json::from(0)), ("transaction", Json::from(""))] {
        if message.get(member).is_none() {
            message.set(member, absent);
        }
    }
    // The chain id is 1 whatever the network.
    let domain = object! { "name": format!("x402 {}", name.to_lowercase()), "version": "1", "chainId": 1 };
    let message = eip712::struct_hash(name, fields, &message).map_err(|error| error.under(&payload.path))?;
    let digest = eip712::digest(&eip712::partial_domain_hash(&domain)?, &message);
    let text: &str = signature.model()?;
    let bytes = bytes_from_0x(text).ok_or_else(|| signature.wrong("", "0x and hex"))?;
    Ok(match recover_any_v(&digest, &bytes) {
        Some(address) => Signer::Recovered(Key::Address(address.0)),
        None if bytes.len() != 65 => {
            Signer::Unknown("The seller's signature is a contract wallet's, which only the chain can judge.")
        }
        None => Signer::Wrong(Fault::bad_signature(
            "signature.invalid",
            &signature.path,
            "the seller's item",
            "the seller",
            text,
        )),
    })
}

fn signer_of_jws(jws: &Jws<'_>, trust: &Trust) -> Result<Signer, Fault> {
    let kid = jws.kid().ok_or_else(|| jws.header().wrong("/kid", "the key's id"))?;
    if !["ES256", "ES256K", "EdDSA"].contains(&jws.algorithm()?) {
        return Ok(Signer::Unknown(
            "The seller signs with an algorithm other than ES256, ES256K and EdDSA, which cannot be checked here.",
        ));
    }
    let wrong = |key: &str| Signer::Wrong(jws.bad_signature("the seller's offer or receipt", key));
    if kid.starts_with("did:key:") || kid.starts_with("did:jwk:") {
        let key: Key =
            kid.parse().map_err(|_| jws.header().wrong("/kid", "a public key on the curve of alg"))?;
        return Ok(if jws.holds_under(&key) { Signer::Named(key) } else { wrong(&key.to_string()) });
    }
    Ok(match trust.candidates(None).into_iter().find(|key| jws.holds_under(key)) {
        Some(key) => Signer::Named(key),
        None if trust.expected.is_empty() => Signer::Unknown(trust.no_key_fits()),
        None => wrong(&trust.expected_keys()),
    })
}

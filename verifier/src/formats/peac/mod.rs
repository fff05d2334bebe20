//! PEAC's signed records and their bundles.

mod bundle;
mod claims;
mod jws;
mod registry;

use serde::Deserialize;

use self::jws::Jws;
use super::{
    Content, Context, Format,
    evidence::{CheckedClaim, Claim, Evidence},
    placed::{Loose, Placed, Shown},
    signatures::Signatures,
};
use crate::{
    check::{CheckName, Fact, Fault},
    source::Unreadable,
    time::Time,
};

const CLAIMS: CheckName = CheckName::new("claims", "Claims");

/// What is shown of a record of either wire version, whether or not it keeps the rules.
#[derive(Deserialize)]
struct Summary {
    iss: Shown,
    kind: Shown,
    r#type: Shown,
    sub: Shown,
    jti: Shown,
    occurred_at: Shown,
    iat: Shown,
    exp: Shown,
    extensions: Loose<Extensions>,
}

#[derive(Default, Deserialize)]
struct Extensions {
    #[serde(rename = "org.peacprotocol/access")]
    access: Loose<Option<claims::Access>>,
    #[serde(rename = "org.peacprotocol/commerce")]
    commerce: Loose<Option<claims::Commerce>>,
}

pub(super) struct Peac;

impl Format for Peac {
    fn recognises(&self, content: &Content<'_>) -> bool {
        match content {
            Content::Text(text) => jws::is_record(text),
            Content::Archive(files) => bundle::version(files).is_some(),
            Content::Document(_) | Content::Log(_) => false,
        }
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        match content {
            Content::Text(text) => Ok(Evidence::of_claim("peac.record", check_record(text, context))),
            Content::Archive(files) => bundle::check(files, context),
            Content::Document(_) | Content::Log(_) => Err(Unreadable::OtherJson),
        }
    }
}

fn check_record(text: &str, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
    let record = Jws::read(text, "", &mut 0)?;
    let mut signatures = Signatures::new(context.trust);
    signatures.verify_issuer(&record.signed, record.kid.as_deref(), None);
    let payload = Placed { path: "/payload".into(), json: &record.payload };
    let mut claim = payload.model::<Summary>()?.describe(record.is_wire_2);
    let mut checks = vec![];
    if record.is_wire_2 {
        checks.push(
            CLAIMS
                .judged(claims::check(&payload, &mut claim.notes), "The claims keep the rules of Wire 0.2."),
        );
    } else {
        claim
            .notes
            .push("This is a Wire 0.1 record: its signature is checked, and its claims are not.".into());
    }
    Ok(signatures.complete(checks, claim))
}

impl Summary {
    fn describe(&self, is_wire_2: bool) -> Claim {
        let time =
            |seconds: &Shown| Some(Time::from_unix_seconds(seconds.value()?.parse().ok()?)?.readable());
        let access = self.extensions.access.as_ref();
        let commerce = self.extensions.commerce.as_ref();
        let amount = commerce.map(claims::Commerce::amount);
        let expiry = time(&self.exp);
        let facts = Fact::present([
            ("Issuer", self.iss.value()),
            ("Type", self.r#type.value()),
            ("Amount", amount.as_deref()),
            ("Payment rail", commerce.map(|it| &*it.payment_rail)),
            ("Payment event", commerce.and_then(|it| it.event.0.as_deref())),
            ("Subject", self.sub.value()),
            ("Resource", access.map(|it| &*it.resource)),
            ("Decision", access.map(|it| &*it.decision)),
            ("Occurred", self.occurred_at.value()),
            ("Record id", self.jti.value()),
            ("Expires", expiry.as_deref()),
        ]);
        let what =
            if is_wire_2 { format!("{} of the type {}", self.kind, self.r#type) } else { "a receipt".into() };
        let amount = amount.map_or_default(|amount| format!(", for {amount},"));
        let issued = time(&self.iat).unwrap_or_else(|| self.iat.to_string());
        Claim {
            clause: format!("the issuer {} recorded {what}{amount} on {issued}", self.iss),
            facts,
            ..Claim::default()
        }
    }
}

//! PEAC's signed records and their bundles.

mod bundle;
mod claims;
mod jws;

use self::jws::Jws;
use super::{
    CheckArchive, Context, Format, Outcome,
    receipts::{Placed, Signatures, findings},
};
use crate::{
    Time,
    check::{Fact, Fault, Kind},
    input::Packed,
    report::Findings,
};

const CLAIMS: Kind = Kind { id: "claims", title: "Claims" };

pub(super) struct Peac;

impl Format for Peac {
    fn text(&self, text: &str, context: &Context<'_>) -> Option<Outcome> {
        jws::is_record(text).then(|| Ok(findings("peac.record", || check_record(text, context))))
    }

    fn archive_of(&self, files: &[Packed<'_>]) -> Option<CheckArchive> {
        bundle::version(files).map(|_| bundle::check as CheckArchive)
    }
}

fn check_record(text: &str, context: &Context<'_>) -> Result<Findings, Fault> {
    let (record, mut signatures) = (Jws::read(text, "", &mut 0)?, Signatures::new(context.trust));
    signatures.verify_issuer(&record.signed, record.header.text("/kid"), None);
    let payload = Placed { path: "/payload".into(), json: &record.payload };
    let (mut checks, mut notes) = (vec![], vec![]);
    if record.is_wire_2 {
        checks.push(
            CLAIMS.judged(claims::check(&payload, &mut notes), "The claims keep the rules of Wire 0.2."),
        );
    } else {
        notes.push("This is a Wire 0.1 record: its signature is checked, and its claims are not.".into());
    }
    let time =
        |pointer| record.payload.at(pointer).as_u64().and_then(Time::from_unix_seconds).map(Time::readable);
    let table = [
        ("Issuer", "/iss"),
        ("Type", "/type"),
        ("Subject", "/sub"),
        ("Resource", "/extensions/org.peacprotocol~1access/resource"),
        ("Decision", "/extensions/org.peacprotocol~1access/decision"),
        ("Occurred", "/occurred_at"),
        ("Record id", "/jti"),
    ];
    let mut facts = Fact::pick(&record.payload, &table);
    facts.extend(time("/exp").map(|expiry| Fact::new("Expires", &expiry)));
    let what = if record.is_wire_2 {
        format!("{} of the type {}", payload.shown("/kind"), payload.shown("/type"))
    } else {
        "a receipt".into()
    };
    let issued = time("/iat").unwrap_or_else(|| payload.shown("/iat"));
    let claim = Some(format!("the issuer {} recorded {what} on {issued}", payload.shown("/iss")));
    Ok(signatures.complete(Findings { checks, claim, facts, notes, ..Findings::default() }))
}

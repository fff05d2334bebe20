//! An issuer's signed statement of one period, or its list of one payee's capsules.
//!
//! This shows only that the statement is as it was signed. Whether it is true takes its capsules, and an audit.

pub(crate) mod model;

use serde::Deserialize;

use self::model::Statement;
use super::{
    Content, Context, Format, PartKind, WhenSeveral,
    evidence::Particulars,
    evidence::{Claim, Evidence, Subject},
    sbo3l::bundle::{SignedEvent, strong_key},
};
use crate::{
    check::{
        CheckName, Fact, Fault, Requirement, SIGNER, STRUCTURAL, require_exact_integers,
        require_unique_members,
    },
    crypto::{Sha256, from_hex},
    json::{AnyObject, Json, ShapeError},
    key::Key,
    source::Unreadable,
    text::count,
    trust::SigningKey,
};

/// A statement's `format`.
pub const FORMAT: &str = "capsule.statement.v1";
const FAMILY: &str = "capsule.statement.v";
pub(crate) const STATEMENT: PartKind = PartKind { name: "a statement", when_several: WhenSeveral::Neither };
const SIGNATURE: CheckName = CheckName::new("signature", "Signature");
const EVENTS: CheckName = CheckName::new("events", "Events");
const MALFORMED: &str = "statement.malformed";
const BAD_EVENT: Requirement =
    Requirement("statement.bad_event", "An event in the statement is not as its key signed it.");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
struct Document<'t> {
    format: &'t str,
    statement: Statement,
    #[serde(borrow)]
    events: Vec<KeyedEvent<'t>>,
    key: &'t str,
    signature: super::sbo3l::envelope::SignatureHex,
}

/// A ledger outlives its keys, so each event names its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
struct KeyedEvent<'t> {
    key: &'t str,
    signed: AnyObject,
}

pub(crate) struct SignedStatement<'t> {
    pub statement: Statement,
    /// The ledger's events that none of its capsules holds.
    pub events: Vec<SignedEvent<'t>>,
    pub key: Key,
    pub claim: Claim,
}

pub(super) struct Statements;

fn version<'j>(json: &'j Json<'_>) -> Option<&'j str> {
    json.text("/format").filter(|format| format.starts_with(FAMILY))
}

impl Format for Statements {
    fn recognises(&self, content: &Content<'_>) -> bool {
        matches!(content, Content::Document(json) if version(json).is_some())
    }

    fn is_about_a_set(&self) -> bool {
        true
    }

    fn part_kind(&self, json: &Json<'_>) -> Option<PartKind> {
        version(json).map(|_| STATEMENT)
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let Content::Document(json) = content else { return Err(Unreadable::OtherJson) };
        if let Some(newer) = version(json).filter(|version| *version != FORMAT) {
            return Err(Unreadable::NewerVersion(newer.into()));
        }
        let malformed = |fault| Evidence::malformed(FORMAT, fault, &[SIGNATURE, EVENTS, SIGNER]);
        Ok(check(json, context).unwrap_or_else(malformed))
    }
}

/// What the issuer signs: all but the signature.
pub(crate) fn signed_bytes(document: &Json<'_>) -> Vec<u8> {
    document.clone().without("signature").canonical_bytes()
}

fn check<'t>(json: &'t Json<'t>, context: &Context<'t>) -> Result<Evidence<'t>, Fault> {
    require_unique_members(MALFORMED, json)?;
    require_exact_integers(MALFORMED, json)?;
    let malformed = |error: ShapeError| Fault::malformed(MALFORMED, error);
    let document: Document<'_> = json.typed("").map_err(malformed)?;
    let statement = document.statement;
    let is_whole =
        statement.payee.is_none() == statement.after.is_some() && statement.period.from < statement.period.to;
    if !is_whole {
        return Err(malformed(ShapeError::new(
            "/statement",
            "a period, and its last event or a payee",
            &Json::Null,
        )));
    }
    let read_event = |(index, keyed): (usize, &'t Json<'t>)| {
        SignedEvent::read(keyed.at("/signed"))
            .map_err(|error| malformed(error.under(&format!("/events/{index}/signed"))))
    };
    let events: Vec<_> =
        json.at("/events").items().iter().enumerate().map(read_event).collect::<Result<_, _>>()?;

    let strong = strong_key(document.key, "/key")?;
    let signature =
        match from_hex(&document.signature).is_some_and(|it| strong.signed(&signed_bytes(json), &it)) {
            true => SIGNATURE.passed("The statement is unchanged since it was signed."),
            false => SIGNATURE.failed(Fault::bad_signature(
                "statement.bad_signature",
                "/signature",
                "the statement",
                document.key,
                &document.signature,
            )),
        };
    let mut keyed = document.events.iter().zip(&events).enumerate();
    let events_hold = keyed.try_for_each(|(index, (keyed, signed))| {
        require_signed(signed, keyed.key).map_err(|fault| fault.under(&format!("/events/{index}")))
    });
    let signing = SigningKey { role: "statement", key: Key::Ed25519(*strong.bytes()), path: "/key".into() };
    Ok(Evidence {
        format: FORMAT,
        checks: vec![
            STRUCTURAL.passed("Every value has its proper form."),
            signature,
            EVENTS.judged(events_hold, "Each event in it is as it was signed."),
            context.trust.check_signers(std::slice::from_ref(&signing)),
        ],
        signers: vec![context.trust.signer(signing.role, signing.key)],
        subject: Subject::Statement(Box::new(SignedStatement {
            claim: describe(&statement),
            key: signing.key,
            statement,
            events,
        })),
    })
}

fn require_signed(signed: &SignedEvent<'_>, key: &str) -> Result<(), Fault> {
    let message = signed.event.signed_form().canonical_bytes();
    BAD_EVENT.same("/signed/event_hash", &Sha256::of(&message).hex(), signed.event_hash)?;
    let holds = signed.signature.holds(&strong_key(key, "/key")?, &message);
    BAD_EVENT.require(
        holds,
        "/signed/signature",
        &format!("a signature by {key}"),
        signed.signature.signature_hex,
    )
}

fn describe(statement: &Statement) -> Claim {
    let capsules = count(statement.capsules.len(), "capsule");
    let period = statement.period_name();
    let (clause, note) = match statement.payee {
        Some(payee) => (
            format!("the issuer lists {capsules} as all of those for {payee} in {period}"),
            "That no other capsule for this payee exists is the issuer's own claim. Nothing here can show it.",
        ),
        None => (
            format!("the issuer lists {capsules} for {period}"),
            "On its own, this shows only who signed the list. Audit it with its capsules to see whether it is complete.",
        ),
    };
    let facts = Fact::present([
        ("Ledger", Some(statement.ledger.clone())),
        ("Totals", Some(statement.totals.describe())),
        ("Waiting for a person", Some(statement.pending.len().to_string())),
        ("Closing event", statement.after.map(|after| after.hash.hex())),
        ("Made", Some(statement.issued_at.readable())),
    ]);
    let payee = statement.payee.iter().map(ToString::to_string).collect();
    let particulars = Particulars { payee, ..Particulars::default() };
    Claim { clause, facts, particulars, notes: vec![note.into()], ..Claim::default() }
}

//! A chain of mandates: each link is signed by the key that the one before it names, and is bound to it.

use std::collections::BTreeSet;

use super::{
    disclosures::{Rebuilt, rebuild},
    keys::Keys,
    mandate::{Mandate, Role},
    tokens::{self, Token, hash},
};
use crate::{
    check::{Fault, Requirement},
    formats::{
        jws::Jws,
        placed::Placed,
        progress::{Progress, Stop},
    },
    json::Json,
    key::Key,
    source::Unreadable,
};

const MOST_LINKS: usize = 16;
/// The signers' clocks may differ by this many seconds.
const CLOCK_ALLOWANCE: f64 = 300.0;

const NO_HOLDER: Requirement =
    Requirement("ap2.no_holder_key", "A mandate follows one that names no key which may sign it.");
const NOT_BOUND: Requirement = Requirement(
    "ap2.not_bound",
    "A mandate was signed for another mandate than the one before it, or a disclosure of that one was removed.",
);
const TOO_EARLY: Requirement = Requirement(
    "ap2.before_start",
    "By its own signer's clock, a mandate was signed before an earlier one became valid.",
);
const TOO_LATE: Requirement = Requirement(
    "ap2.after_expiry",
    "By its own signer's clock, a mandate was signed after an earlier one had expired.",
);
const OUT_OF_ORDER: Requirement = Requirement(
    "ap2.out_of_order",
    "A chain is a credential, open mandates and at most one closed one, in that order and all of one kind.",
);

pub(super) struct Link<'a> {
    /// The hashes that other tokens name it by: of its JWT alone, and of all of it.
    pub references: [String; 2],
    text: &'a str,
    jws: Jws<'a>,
    pub payload: Json<'static>,
    /// Only a last link may have several, and one whose content is withheld has none.
    pub mandates: Vec<Mandate>,
    mandate_digests: BTreeSet<String>,
    pub withholds: bool,
    /// The key under which its signature holds.
    pub signer: Option<Key>,
}

pub(super) struct Chain<'a>(pub Vec<Link<'a>>);

/// What reading a proof's chains adds to.
#[derive(Default)]
pub(super) struct Tally {
    pub binding: Progress,
    pub disclosed: Progress,
    pub values: usize,
}

impl<'a> Link<'a> {
    fn read(text: &'a str, path: &str, is_root: bool, tally: &mut Tally) -> Result<Self, Stop> {
        let jws = Jws::read(tokens::jwt_of(text), path, &mut tally.values)?;
        jws.algorithm()?;
        let references = [hash(tokens::jwt_of(text)), hash(text)];
        if jws.payload.get("_sd_alg").is_some_and(|name| name.as_str() != Some("sha-256")) {
            tally
                .disclosed
                .lack("Its disclosures use another hash than SHA-256, which cannot be checked here.");
            return Ok(Self {
                references,
                text,
                payload: jws.payload.clone(),
                jws,
                mandates: vec![],
                mandate_digests: BTreeSet::new(),
                withholds: true,
                signer: None,
            });
        }
        let disclosures: Vec<&str> = text.split_terminator('~').skip(1).collect();
        let Rebuilt { payload, withheld, mandate_digests } =
            rebuild(&jws.payload, &disclosures, path, &mut tally.values)?;
        let below = |parent: &str| -> Vec<String> {
            let rest = withheld.iter().filter_map(|pointer| pointer.strip_prefix(parent));
            rest.filter(|rest| rest.is_empty() || rest.starts_with('/')).map(Into::into).collect()
        };
        let placed = Placed { path: jws.payload().path, json: &payload };
        let mut mandates = vec![];
        if is_root && payload.get("delegate_payload").is_none() {
            mandates.push(Mandate::of_root(
                payload.clone(),
                placed.path.clone(),
                below(""),
                &mut tally.disclosed,
            )?);
        }
        let contents = placed.child("/delegate_payload").items();
        Stop::unless_at_most(contents.len(), MOST_LINKS, "mandates in one link")?;
        for (index, content) in contents.into_iter().enumerate() {
            let withheld = below(&format!("/delegate_payload/{index}"));
            mandates.push(Mandate::read(
                content.json.clone().into_owned(),
                content.path,
                withheld,
                &mut tally.disclosed,
            )?);
        }
        if mandates.is_empty() {
            tally.disclosed.lack("A mandate is withheld whole. Ask for the chain with all its disclosures.");
        }
        if is_root && ["sd_hash", "issuer_jwt_hash"].iter().any(|name| payload.get(name).is_some()) {
            tally
                .binding
                .lack("The first mandate here follows one that is missing. Ask for the whole chain.");
        }
        if payload.get("delegate_payload").is_some() && payload.get("constraints").is_some() {
            tally.disclosed.lack("A link has limits outside its mandate, which cannot be checked here.");
        }
        let may_hide = |name| withheld.iter().any(String::is_empty) && payload.at(name).is_null();
        // A credential names its type. A root with none may be an open mandate whose content is withheld.
        if is_root && may_hide("/delegate_payload") && may_hide("/vct") {
            tally
                .disclosed
                .lack("The first link may withhold a mandate. Ask for the chain with all its disclosures.");
        }
        if may_hide("/exp") && mandates.iter().any(|mandate| matches!(mandate.role, Role::Open(_))) {
            tally.disclosed.lack("A value that comes with an open mandate is withheld, and it may be the expiry. Ask for the chain with all its disclosures.");
        }
        Ok(Self {
            references,
            text,
            jws,
            payload,
            mandates,
            mandate_digests,
            withholds: !withheld.is_empty(),
            signer: None,
        })
    }

    /// An edit that leaves a mandate valid must not part it from its receipt.
    pub fn names_in_receipts(&self) -> Vec<String> {
        tokens::respellings(self.text).iter().map(|text| hash(text)).collect()
    }

    fn check_signature_after(&mut self, previous: &Self, keys: &mut Keys<'_>, tally: &mut Tally) {
        let before = previous.mandates.first();
        match before.and_then(Mandate::holder_key) {
            Some(key) => self.signer = keys.check_delegated(&self.jws, key),
            None if before.is_none_or(|it| !it.withheld.is_empty()) => {
                tally.disclosed.lack("The key that may sign a later mandate is withheld. Ask for the chain with all its disclosures.");
            }
            None if before.is_some_and(|it| it.json.at("/cnf/jwk").is_object())
                && self.jws.header().json.text("/alg") != Some("ES256") =>
            {
                tally.binding.lack(
                    "A mandate is signed by another algorithm than ES256, which cannot be checked here.",
                );
            }
            None => {
                let path = before.map_or_default(|it| it.placed().pointer("/cnf/jwk"));
                tally.binding.fail(NO_HOLDER.broken(&path, "a P-256 key", "none"));
            }
        }
    }

    fn require_bound_to(&self, previous: &Self) -> Result<(), Fault> {
        let header = self.jws.header();
        let names_holder = match header.json.text("/typ") {
            Some("kb+sd-jwt+kb" | "kb-sd-jwt+kb") => true,
            Some("kb+sd-jwt" | "kb-sd-jwt") => false,
            _ => return Err(header.wrong("/typ", "kb+sd-jwt or kb+sd-jwt+kb")),
        };
        let has_holder = |mandate: &Mandate| !mandate.json.at("/cnf").is_null();
        let may_hide_it = |mandate: &Mandate| names_holder && mandate.withheld.iter().any(String::is_empty);
        let is_fitting = self.mandates.iter().all(|it| has_holder(it) == names_holder || may_hide_it(it));
        header.require(is_fitting, "/typ", "kb+sd-jwt+kb if the mandate names a key, and else kb+sd-jwt")?;
        let payload = self.placed();
        match (payload.json.get("sd_hash"), payload.json.get("issuer_jwt_hash")) {
            (Some(named), None) => {
                NOT_BOUND.same(&payload.pointer("/sd_hash"), &previous.references[1], &named.describe())
            }
            (None, Some(named)) => NOT_BOUND.same(
                &payload.pointer("/issuer_jwt_hash"),
                &previous.references[0],
                &named.describe(),
            ),
            _ => Err(payload.wrong("/sd_hash", "either sd_hash or issuer_jwt_hash")),
        }
    }

    fn placed(&self) -> Placed<'_> {
        Placed { path: self.jws.payload().path, json: &self.payload }
    }

    fn require_in_time(&self, earlier: &[Self]) -> Result<(), Fault> {
        let issued = self.placed().child("/iat");
        let mut times = vec![(issued.model::<u64>()?, issued.path)];
        let of_mandates = self.mandates.iter().map(|mandate| mandate.placed().child("/iat"));
        times.extend(of_mandates.filter_map(|time| Some((time.json.as_u64()?, time.path))));
        let (earliest, earliest_path) = times.iter().min().cloned().unwrap_or_default();
        let (issued_at, path) = times.into_iter().max().unwrap_or_default();
        let holders =
            earlier.iter().flat_map(|link| link.mandates.iter().map(Mandate::placed).chain([link.placed()]));
        for holder in holders {
            if let Some(expiry) = holder.child("/exp").model::<Option<f64>>()? {
                let is_in_time = issued_at as f64 <= expiry + CLOCK_ALLOWANCE;
                TOO_LATE.require(
                    is_in_time,
                    &path,
                    &format!("at most 300 after {}", holder.json.at("/exp").describe()),
                    &issued_at.to_string(),
                )?;
            }
            if let Some(start) = holder.child("/nbf").model::<Option<f64>>()? {
                let expected = format!("at most 300 before {}", holder.json.at("/nbf").describe());
                let is_in_time = earliest as f64 >= start - CLOCK_ALLOWANCE;
                TOO_EARLY.require(is_in_time, &earliest_path, &expected, &earliest.to_string())?;
            }
        }
        Ok(())
    }
}

impl<'a> Chain<'a> {
    /// Reads it, and checks no signature.
    pub fn read(token: &Token<'a>, tally: &mut Tally) -> Result<Self, Stop> {
        if !token.text.ends_with('~') {
            return Err(
                Unreadable::OtherFile("an AP2 chain that is cut short or ends in a key-binding JWT").into()
            );
        }
        let segments = tokens::segments(token.text);
        Stop::unless_at_most(segments.len(), MOST_LINKS, "links in a chain")?;
        let read = |(index, text)| Link::read(text, &format!("{}/{index}", token.path), index == 0, tally);
        segments.into_iter().enumerate().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn check(&mut self, keys: &mut Keys<'_>, tally: &mut Tally) {
        for index in 0..self.0.len() {
            let (earlier, [link, ..]) = self.0.split_at_mut(index) else { continue };
            let Some(previous) = earlier.last() else {
                link.signer = keys.check_root(&link.jws);
                continue;
            };
            link.check_signature_after(previous, keys, tally);
            tally.binding.require(link.require_bound_to(previous));
            tally.binding.require(link.require_in_time(earlier));
        }
        tally.binding.require(self.require_order());
    }

    fn require_order(&self) -> Result<(), Fault> {
        let mut purpose = None;
        for (index, link) in self.0.iter().enumerate() {
            let is_last = index + 1 == self.0.len();
            for mandate in &link.mandates {
                let wrong = |expected| {
                    Err(OUT_OF_ORDER.broken(&mandate.path, expected, &mandate.json.at("/vct").describe()))
                };
                match mandate.role {
                    _ if link.mandates.len() > 1 && (!is_last || index == 0) => {
                        return wrong("one mandate in this link");
                    }
                    Role::Closed(_) if !is_last => return wrong("an open mandate"),
                    Role::Credential if is_last => return wrong("a mandate"),
                    role if purpose.zip(role.purpose()).is_some_and(|(earlier, own)| earlier != own) => {
                        return wrong("a mandate of the same kind as the one before it");
                    }
                    _ => {}
                }
            }
            purpose = purpose.or(link.mandates.first().and_then(|mandate| mandate.role.purpose()));
        }
        Ok(())
    }

    /// Each mandate, with its link.
    pub fn mandates(&self) -> impl Iterator<Item = (&Link<'a>, &Mandate)> {
        self.0.iter().flat_map(|link| link.mandates.iter().map(move |mandate| (link, mandate)))
    }

    pub fn has(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }

    /// Whether it has a mandate of this link, whatever is disclosed inside that.
    pub fn holds(&self, link: &Link<'_>) -> bool {
        self.0.iter().any(|own| {
            own.references[0] == link.references[0] && own.mandate_digests.is_subset(&link.mandate_digests)
        })
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (&Link<'a>, &Mandate)> {
        self.mandates().filter(move |(_, mandate)| mandate.role == role)
    }
}

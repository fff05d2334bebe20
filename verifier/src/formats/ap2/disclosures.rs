//! Rebuilds an SD-JWT's payload from its disclosures (RFC 9901), and remembers what is withheld.

use std::collections::{BTreeMap, BTreeSet};

use super::tokens::hash;
use crate::{
    check::{Fault, Requirement},
    formats::{jws, placed::Placed, progress::Stop},
    json::{Json, Member, child_pointer, first_repeat},
};

const MOST_DISCLOSURES: usize = 10_000;
/// Disclosures nest inside each other, so the limit on one JSON text's depth does not bound this.
const MOST_LEVELS: usize = 48;
/// Each withheld digest keeps its pointer.
const LONGEST_POINTER: usize = 512;
const CONTENTS: &str = "/delegate_payload";

const BAD_DISCLOSURE: Requirement =
    Requirement("ap2.bad_disclosure", "A disclosure is malformed, or it or its digest occurs twice.");
const UNUSED: Requirement = Requirement(
    "ap2.unused_disclosure",
    "A disclosure is not among those that were signed, so it was edited or added afterwards.",
);

pub(super) struct Rebuilt {
    pub payload: Json<'static>,
    /// The pointer of each list or object that something is withheld from.
    pub withheld: BTreeSet<String>,
    /// Those of the mandates that are disclosed. One JWT may sign several.
    pub mandate_digests: BTreeSet<String>,
}

#[derive(Default)]
struct Rebuilder<'a> {
    path: &'a str,
    unused: BTreeMap<String, Vec<Json<'static>>>,
    seen: BTreeSet<String>,
    withheld: BTreeSet<String>,
    mandate_digests: BTreeSet<String>,
}

pub(super) fn rebuild(
    payload: &Json<'static>,
    disclosures: &[&str],
    path: &str,
    values: &mut usize,
) -> Result<Rebuilt, Stop> {
    Stop::unless_at_most(disclosures.len(), MOST_DISCLOSURES, "disclosures")?;
    let mut rebuilder = Rebuilder { path, ..Rebuilder::default() };
    for text in disclosures {
        let json = jws::decode(text, values).unwrap_or_default();
        Placed { path: format!("{path}/disclosures"), json: &json }.require_unique_members()?;
        let Json::Array(parts) = json else {
            return Err(rebuilder.bad("a JSON list in base64url", text).into());
        };
        if rebuilder.unused.insert(hash(text), parts).is_some() {
            return Err(rebuilder.bad("each disclosure once", text).into());
        }
    }
    let payload = rebuilder.value(payload.clone(), "", 0)?;
    if let Some(parts) = rebuilder.unused.into_values().next() {
        let path = format!("{path}/disclosures");
        return Err(UNUSED
            .broken(&path, "only disclosures whose digests are signed", &Json::Array(parts).canonical())
            .into());
    }
    Ok(Rebuilt { payload, withheld: rebuilder.withheld, mandate_digests: rebuilder.mandate_digests })
}

impl Rebuilder<'_> {
    fn bad(&self, expected: &str, found: &str) -> Fault {
        BAD_DISCLOSURE.broken(&format!("{}/disclosures", self.path), expected, found)
    }

    /// The parts after the salt, or `None` if the disclosure is withheld from what is at `pointer`.
    fn take<const N: usize>(
        &mut self,
        digest: &Json<'_>,
        pointer: &str,
    ) -> Result<Option<[Json<'static>; N]>, Fault> {
        let digest = digest.as_str().ok_or_else(|| self.bad("a digest", &digest.describe()))?;
        if !self.seen.insert(digest.into()) {
            return Err(self.bad("each digest once", digest));
        }
        let Some(parts) = self.unused.remove(digest) else {
            self.withheld.insert(pointer.into());
            return Ok(None);
        };
        if pointer == CONTENTS {
            self.mandate_digests.insert(digest.into());
        }
        let parts: Vec<_> = parts.into_iter().skip(1).collect();
        parts.try_into().map(Some).map_err(|_| self.bad(&format!("a list of {}", N + 1), digest))
    }

    fn value(&mut self, json: Json<'static>, pointer: &str, level: usize) -> Result<Json<'static>, Stop> {
        Stop::unless_at_most(level, MOST_LEVELS, "levels in a mandate")?;
        Stop::unless_at_most(pointer.len(), LONGEST_POINTER, "characters in the names that lead to a value")?;
        match json {
            Json::Array(items) => self.list(items, pointer, level).map(Json::Array),
            Json::Object(members) => self.object(members, pointer, level).map(Json::Object),
            scalar => Ok(scalar),
        }
    }

    fn list(
        &mut self,
        items: Vec<Json<'static>>,
        pointer: &str,
        level: usize,
    ) -> Result<Vec<Json<'static>>, Stop> {
        let mut kept = vec![];
        for item in items {
            let digest = match item.members() {
                [(name, digest)] if name == "..." => Some(digest),
                // Some wallets write the bare digest here.
                _ => Some(&item).filter(|item| pointer == CONTENTS && item.as_str().is_some()),
            };
            let shown = match digest {
                Some(digest) => self.take(digest, pointer)?.map(|[value]| value),
                None => Some(item),
            };
            if let Some(value) = shown {
                kept.push(self.value(value, &format!("{pointer}/{}", kept.len()), level + 1)?);
            }
        }
        Ok(kept)
    }

    fn object(
        &mut self,
        mut members: Vec<Member<'static>>,
        pointer: &str,
        level: usize,
    ) -> Result<Vec<Member<'static>>, Stop> {
        let digests = members.extract_if(.., |(name, _)| name == "_sd").next().map(|(_, digests)| digests);
        if let Some(other) = digests.as_ref().filter(|digests| !matches!(digests, Json::Array(_))) {
            return Err(self.bad("a list of digests", &other.describe()).into());
        }
        for digest in digests.iter().flat_map(Json::items) {
            match self.take(digest, pointer)? {
                Some([Json::String(name), value]) if name != "_sd" && name != "..." => {
                    members.push((name, value))
                }
                Some([name, _]) => return Err(self.bad("a member's name", &name.describe()).into()),
                None => {}
            }
        }
        if let Some(name) = first_repeat(members.iter().map(|(name, _)| &**name)) {
            return Err(self.bad("a member that is not there yet", name).into());
        }
        let rebuilt = |(name, value): Member<'static>| {
            let value = self.value(value, &child_pointer(pointer, &name), level + 1)?;
            Ok((name, value))
        };
        members.into_iter().map(rebuilt).collect()
    }
}

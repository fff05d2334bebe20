//! The one proof that the page shows.

use capsule_messages::proof::{Branch, Chain, Checked, EVENTS_A_WINDOW, Edit, Proof, Standing};
use capsule_verifier::{
    Report, Source, Supplied, Verdict, Verifier,
    internals::{ChainEvent, Explanation, Held, Json, Outline, Piece, Role, extracts, link, split},
};

use super::{Received, tree};

const LINKED_NAME: &str = "linked.json";
/// A policy may have thousands of rules and caps.
const MOST_ROWS: usize = 500;
const MOST_KEYS: usize = 8;

#[derive(Default)]
pub struct Shown {
    file: Option<Held>,
    report: Option<Report>,
    explanation: Explanation,
    is_about_a_set: bool,
}

impl Shown {
    pub fn check_file(&mut self, mut file: Received, edits: &[Edit], verifier: &Verifier) -> Checked {
        if let Some(content) = file.content.as_ref().ok().and_then(|bytes| link::read(link_in(bytes)?)) {
            file = Received { name: LINKED_NAME.into(), content };
        } else if file.lend(|found| found.is_ok_and(holds_several)) {
            return Checked::Set;
        }
        let proof = match file.content {
            Ok(bytes) => self.check(
                Held { name: file.name, bytes, origin: Default::default(), place: (0, 0) },
                edits,
                &[],
                verifier,
            ),
            Err(why) => self.describe(verifier.refuse(&file.name, why), Standing::Unsure),
        };
        if self.is_about_a_set {
            return Checked::Set;
        }
        match cfg!(feature = "full") || proof.standing != Standing::Unsure {
            true => Checked::Proof(Box::new(proof)),
            false => Checked::NeedsFullBuild,
        }
    }

    pub fn check(&mut self, file: Held, edits: &[Edit], beside: &[Supplied], verifier: &Verifier) -> Proof {
        let file = edited(&file, edits).unwrap_or(file);
        let (results, role): ((Report, Outline, Explanation), Role) =
            file.with_source(|source| verifier.check(source, beside));
        let standing = match role {
            Role::Proof | Role::ProofOfSet => Standing::Alone,
            Role::NeedsParts => Standing::NeedsParts,
            _ => Standing::Unsure,
        };
        self.file = Some(file);
        self.is_about_a_set = role == Role::ProofOfSet && results.0.verdict.is_sound();
        Proof {
            beside: beside
                .iter()
                .filter(|part| !verifier.is_supplied_with(part.kind_name()))
                .map(|part| part.name().into())
                .collect(),
            ..self.describe(results, standing)
        }
    }

    pub fn describe(
        &mut self,
        (report, outline, mut explanation): (Report, Outline, Explanation),
        standing: Standing,
    ) -> Proof {
        let proof = Proof {
            standing: if outline.verdict == Verdict::Unreadable { Standing::Unsure } else { standing },
            outline,
            rules: explanation.rules.drain(..).take(MOST_ROWS).collect(),
            caps: explanation.caps.drain(..).take(MOST_ROWS).collect(),
            chain: Chain {
                length: explanation.chain.len(),
                decision: explanation.decision,
                broken: explanation.broken,
                holds: explanation.chain_holds,
            },
            record: record(&report),
            beside: vec![],
            findings: vec![],
        };
        self.report = Some(report);
        self.explanation = explanation;
        proof
    }

    pub fn branch(&self, route: &[usize], page: Option<usize>) -> Branch {
        let of_source = |source: &Source<'_>| {
            Some(tree::branch(&Json::parse(source.text()).ok()?, route, page, &self.explanation.at_fault))
        };
        self.file.as_ref().and_then(|file| file.with_source(of_source)).unwrap_or_default()
    }

    pub fn events(&self, first: usize) -> Vec<(usize, &ChainEvent)> {
        self.explanation.chain.iter().enumerate().skip(first).take(EVENTS_A_WINDOW).collect()
    }

    pub fn report_json(&self) -> String {
        self.report.as_ref().map_or_default(|report| report.to_json() + "\n")
    }

    /// Of a file that holds other things too, only the proof.
    pub fn shareable(&self) -> Vec<u8> {
        let found = self.file.as_ref().map_or_default(|file| file.with_source(extracts));
        let found: Vec<String> = found.into_iter().flatten().collect();
        let is_har = |file: &Source<'_>| Json::parse(file.text()).is_ok_and(|json| json.is_har());
        let is_private = self.file.as_ref().is_some_and(|file| file.with_source(is_har));
        if found.is_empty() && !is_private { self.bytes().into() } else { found.concat().into() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.file.as_ref().map_or(&[], |file| &file.bytes)
    }
}

/// The text, if it is a web address.
pub fn link_in(bytes: &[u8]) -> Option<&str> {
    let is_address = ["http://", "https://", "file://"]
        .iter()
        .any(|scheme| bytes.trim_ascii_start().starts_with(scheme.as_bytes()));
    is_address.then(|| str::from_utf8(bytes).ok())?
}

pub fn holds_several(file: &Source<'_>) -> bool {
    match split(file).next() {
        Some(Piece::Proof(first)) => first.name() != file.name(),
        Some(Piece::Broken(name, _)) => name != file.name(),
        _ => true,
    }
}

/// A copy with the edits made. Nothing is signed again.
fn edited(file: &Held, edits: &[Edit]) -> Option<Held> {
    edits.first()?;
    let text = file.with_source(|source| {
        let mut json = Json::parse(source.text()).ok()?;
        for Edit { pointer, typed } in edits {
            let value = json.at_mut(pointer)?;
            let as_json = Json::parse(typed).ok().filter(|_| value.as_str().is_none());
            *value = as_json.unwrap_or_else(|| typed.as_str().into());
        }
        Some(json.to_pretty())
    })?;
    Some(Held {
        name: format!("{} (edited copy)", file.name),
        bytes: text.into(),
        origin: file.origin,
        place: file.place,
    })
}

fn record(report: &Report) -> Vec<(String, String)> {
    let file = [("SHA-256", report.sha256.as_deref()), ("Format", report.format)];
    let file = file.into_iter().filter_map(|(label, value)| Some((label.into(), value?.into())));
    let signers = report.signers.iter().take(MOST_KEYS);
    let signers = signers.map(|it| {
        ("Signer".into(), format!("{} ({})", it.confirmed_as.as_deref().unwrap_or("unconfirmed"), it.role))
    });
    file.chain(signers).chain([("Verifier".into(), report.verifier.into())]).collect()
}

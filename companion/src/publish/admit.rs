//! Which of the user's files may be published, and under which ids.

use std::{collections::BTreeMap, path::PathBuf, sync::mpsc};

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Key, Report, Source, Verdict, Verifier,
    audit::Audit,
    internals::{Json, LedgerEvent, Role, is_later_version, shows_credential},
};
use serde_json::json;

use super::{
    folder::{Folder, ID_DIGITS},
    secrets::Secrets,
};
use crate::{exit::Exit, files, proofs, terminal};

/// A file that the user has named.
pub struct Offered {
    pub text: String,
    pub is_statement: bool,
    pub report: Report,
}

pub fn read(paths: &[PathBuf], verifier: &Verifier) -> Result<Vec<Offered>> {
    if paths.is_empty() {
        return Ok(vec![]);
    }
    let (sender, receiver) = mpsc::channel();
    proofs::visit(&proofs::list_files(paths)?, &|place, found| {
        let (text, (report, role)) = match found {
            Ok(proof) => (proof.text().into(), verifier.check(proof, &[])),
            Err((name, why)) => (String::new(), verifier.refuse::<(Report, Role)>(name, why)),
        };
        drop(sender.send((place, Offered { text, report, is_statement: role == Role::ProofOfSet })));
    });
    let mut offered: Vec<_> = receiver.try_iter().collect();
    offered.sort_by_key(|(place, _)| *place);
    Ok(offered.into_iter().map(|(_, offered)| offered).collect())
}

/// What is to be added, by id, and what becomes of each file.
#[derive(Default)]
pub struct Admitted {
    pub texts: BTreeMap<String, String>,
    /// Each file's name and id, and whether the site has a later version of it.
    pub files: Vec<(String, String, bool)>,
    pub exit: Option<Exit>,
}

impl Admitted {
    pub fn take(&mut self, offered: Offered, verifier: &Verifier, secrets: &Secrets, folder: &Folder) {
        let file = offered.report.file.clone();
        let is_failed = offered.report.verdict == Verdict::Failed;
        match offered.id(verifier, secrets).and_then(|id| self.add(id, offered.text, verifier, folder)) {
            Ok((id, is_superseded)) => self.files.push((file, id, is_superseded)),
            Err(why) => {
                terminal::complain("refused", &format!("{file}: {why}"));
                self.exit = if is_failed { Some(Exit::Failed) } else { self.exit.or(Some(Exit::Error)) };
            }
        }
    }

    /// Keeps the latest version of a capsule. Gives its id, and `true` if that is the one which was there.
    fn add(
        &mut self,
        id: String,
        new: String,
        verifier: &Verifier,
        folder: &Folder,
    ) -> Result<(String, bool)> {
        let present = self.texts.get(&id).cloned().or_else(|| files::read_text(&folder.proof_path(&id)).ok());
        let is_same = |text: &str| {
            Json::parse(text).ok().map(|it| it.canonical()) == Json::parse(&new).ok().map(|it| it.canonical())
        };
        let is_damaged =
            |text: &str| !Verifier::default().verify(&Source::from_text(&id, text)).is_authentic();
        let is_sound = |text: &str| verifier.verify(&Source::from_text(&id, text)).verdict.is_sound();
        match present.filter(|it| !is_same(it) && !is_later_version(&new, it) && !is_damaged(it)) {
            Some(present) if is_later_version(&present, &new) && is_sound(&present) => Ok((id, true)),
            // A statement may list either, so the site keeps both.
            Some(present) if is_later_version(&present, &new) || is_retold(&present, &new) => {
                self.add(id_from(&json!([id, ledger_of(&new)])), new, verifier, folder)
            }
            Some(_) => bail!(
                "it contradicts the published proofs/{id}.json, which is kept. If that one is wrong, give --remove {id} first"
            ),
            None => {
                self.texts.insert(id.clone(), new);
                Ok((id, false))
            }
        }
    }
}

/// Whether two versions of a capsule differ only as a restored ledger's may.
fn is_retold(one: &str, other: &str) -> bool {
    let verifier = Verifier::default();
    let versions = [one, other].map(|text| verifier.examine(&Source::from_text("", text)));
    let audit = Audit::of(versions, vec![]).finish();
    ledger_of(one) != ledger_of(other) && audit.verdict.is_sound()
}

/// The name that a capsule's last event gives its ledger.
fn ledger_of(capsule: &str) -> Option<String> {
    let json = Json::parse(capsule).ok()?;
    let last = json.at("/audit/audit_segment/audit_chain_segment").items().last()?;
    LedgerEvent::parse(&last.canonical()).ok()?.ledger
}

fn id_from(identity: &serde_json::Value) -> String {
    format!("{:x}", alloy_primitives::keccak256(identity.to_string()))[..ID_DIGITS].into()
}

impl Offered {
    pub fn require_no_secret(&self, secrets: &Secrets) -> Result<()> {
        ensure!(!secrets.are_in(&self.text), "it holds a private key");
        ensure!(!shows_credential(&self.text), "it has a credential in a URL, which anyone could then use");
        Ok(())
    }

    /// A name that every version of one capsule shares, so that its links last.
    fn id(&self, verifier: &Verifier, secrets: &Secrets) -> Result<String> {
        // Under a revoked key it is incomplete until the statements that came with it are known.
        let again = (self.report.verdict == Verdict::Incomplete)
            .then(|| verifier.verify(&Source::from_text("", &self.text)));
        let report = again.as_ref().unwrap_or(&self.report);
        ensure!(report.verdict.is_sound(), "it is {}. {}", report.verdict.name(), report.reason);
        self.require_no_secret(secrets)?;
        let keys: Vec<Key> = report.signers.iter().map(|signer| signer.key).collect();
        let identity = if self.is_statement {
            json!(Json::parse(&self.text)?.at("/signature").as_str())
        } else {
            let payment = report.payment().filter(|payment| payment.amount_usd.is_some());
            let payment = payment.context("it is neither a capsule nor a statement")?;
            json!([keys, payment.request_hash, payment.time, payment.decision])
        };
        Ok(id_from(&identity))
    }
}

pub fn warn_of_secrets(id: &str, text: &str) {
    if shows_credential(text) {
        let remedy = format!(
            "proofs/{id}.json shows a credential in a URL. Change that secret, and give --remove {id}"
        );
        terminal::complain("warning", &remedy);
    }
}

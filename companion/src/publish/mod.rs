//! `capsule publish`: turns a built site into the issuer's proof site.

mod pages;
mod secrets;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    Key, KnownSigners, Report, Source, Trust, Verdict, Verifier,
    audit::Audit,
    input::decode,
    internals::{Outline, is_later_version},
    text::count,
};
use serde_json::json;

use self::secrets::Secrets;
use crate::{
    args::Publish,
    exit::Exit,
    files,
    home::{self, Home},
    output, proofs,
    terminal::{self, PLAIN, Screen, cell, verdict_cell},
};

const INDEX_FORMAT: &str = "capsule.index.v1";
const ID_DIGITS: usize = 20;

struct Capsule {
    bytes: Vec<u8>,
    report: Report,
    outline: Outline,
}

pub fn run(args: &Publish, home: &Home) -> Result<Exit> {
    let (site, folder) = (&args.into, args.into.join("proofs"));
    let is_built = site.join("index.html").exists() && site.join("signers.json").exists();
    ensure!(is_built, "{} is not a built site. Run `make build`, and publish into dist", site.display());
    let secrets = Secrets::of(home)?;
    secrets.require_none_in(site, home)?;
    let signers = with_issuer(home::read_signers(&site.join("signers.json"))?, args, home)?;
    ensure!(
        !secrets.are_in(&signers.to_json()),
        "that key is your private one. Give what `capsule key` prints"
    );
    // Only the site's own list counts, so that a summary says what a visitor's live check will.
    let verifier = Verifier::new(Trust { known: signers.clone(), ..Trust::default() }, vec![]);

    let mut capsules = BTreeMap::new();
    for capsule in read(&published_files(&folder)?, &verifier) {
        // One that a later verifier's replay faults stays, under its true verdict, so that its links last.
        let is_kept = capsule.report.is_authentic();
        let id = identify(&capsule, &secrets, is_kept)
            .with_context(|| format!("remove {} from the site", capsule.report.file))?;
        capsules.insert(id, capsule);
    }
    let (mut rows, mut exit) = (vec![], Exit::Success);
    for capsule in read(&proofs::list_files(&args.paths)?, &verifier) {
        let (file, verdict) = (capsule.report.file.clone(), capsule.report.verdict);
        match identify(&capsule, &secrets, verdict.is_sound()).and_then(|id| add(&mut capsules, id, capsule))
        {
            Ok(place) => {
                rows.push(vec![verdict_cell(verdict, verdict.name()), cell(PLAIN, file), cell(PLAIN, place)])
            }
            Err(why) => {
                terminal::complain("refused", &format!("{file}: {why}"));
                exit = if verdict == Verdict::Failed || exit == Exit::Failed {
                    Exit::Failed
                } else {
                    Exit::Error
                };
            }
        }
    }
    if !rows.is_empty() {
        write_site(site, &signers, &capsules, &verifier)?;
        let total = format!("{} now holds {}.", site.display(), count(capsules.len(), "proof"));
        Screen::default().table("", &rows).line(PLAIN, &total).print()?;
    }
    Ok(exit)
}

/// Keeps the latest version of a capsule, and says where it is.
fn add(capsules: &mut BTreeMap<String, Capsule>, id: String, new: Capsule) -> Result<String> {
    let leads_to = |old: &Capsule, new: &Capsule| is_later_version(&decode(&new.bytes), &decode(&old.bytes));
    let place = format!("proofs/{id}.html");
    if let Some(published) = capsules.get(&id).filter(|published| !leads_to(published, &new)) {
        ensure!(leads_to(&new, published), "it contradicts the published proofs/{id}.json, which is kept");
        return Ok(format!("{place} keeps its later version"));
    }
    capsules.insert(id, new);
    Ok(place)
}

/// The site's list with the issuer's keys. A key is never taken from a capsule.
fn with_issuer(mut signers: KnownSigners, args: &Publish, home: &Home) -> Result<KnownSigners> {
    let mut keys: Vec<Key> = files::read_keys(&args.issuer)?.iter().map(|given| given.key).collect();
    if keys.is_empty() && (home.key_path().exists() || signers.iter().len() == 0) {
        keys.push(
            home.issuer()
                .context("give the issuer's public key with --key, or publish where the key is")?
                .key(),
        );
    }
    let listed = signers
        .iter()
        .find(|(_, held)| keys.iter().any(|key| held.contains(key)))
        .map(|(name, _)| name.to_owned());
    let name = args.name.clone().or(listed).unwrap_or("the publisher".into());
    for key in keys {
        if args.name.is_some() {
            signers.remove(&key.to_string());
        }
        signers.add(&name, key)?;
    }
    Ok(signers)
}

fn published_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    let is_capsule = |path: &PathBuf| {
        path.extension() == Some("json".as_ref()) && path.file_stem().is_some_and(|it| it.len() == ID_DIGITS)
    };
    Ok(paths.into_iter().filter(is_capsule).collect())
}

fn read(files: &[PathBuf], verifier: &Verifier) -> Vec<Capsule> {
    let (sender, receiver) = std::sync::mpsc::channel();
    proofs::visit(files, &|place, found| {
        let (bytes, (report, outline)) = match found {
            Ok(proof) => (proof.bytes().into(), verifier.check(proof, &[])),
            Err((name, why)) => (vec![], verifier.refuse(name, why)),
        };
        drop(sender.send((place, Capsule { bytes, report, outline })));
    });
    let mut capsules: Vec<_> = receiver.try_iter().collect();
    capsules.sort_by_key(|(place, _)| *place);
    capsules.into_iter().map(|(_, capsule)| capsule).collect()
}

/// A name that every version of one capsule shares, so that its links last. It fails for what must not be published.
fn identify(Capsule { bytes, report, .. }: &Capsule, secrets: &Secrets, is_fit: bool) -> Result<String> {
    ensure!(is_fit, "it is {}. {}", report.verdict.name(), report.reason);
    let payment =
        report.payment().filter(|payment| payment.amount_usd.is_some()).context("it is not a capsule")?;
    ensure!(!secrets.are_in(&decode(bytes)), "it holds a private key");
    let keys: Vec<Key> = report.signers.iter().map(|signer| signer.key).collect();
    let identity = json!([keys, payment.request_hash, payment.time, payment.decision]).to_string();
    Ok(format!("{:x}", alloy_primitives::keccak256(identity))[..ID_DIGITS].into())
}

fn write_site(
    site: &Path,
    signers: &KnownSigners,
    capsules: &BTreeMap<String, Capsule>,
    verifier: &Verifier,
) -> Result<()> {
    let folder = site.join("proofs");
    fs::create_dir_all(&folder)?;
    let write = |name: &str, content: &[u8]| match fs::read(folder.join(name)) {
        Ok(present) if present == content => Ok(()),
        _ => output::replace(&folder.join(name), content),
    };
    let mut audit = Audit::default();
    for (id, Capsule { bytes, report, outline }) in capsules {
        write(&format!("{id}.json"), bytes)?;
        write(&format!("{id}.html"), pages::summary(id, outline).as_bytes())?;
        write(&format!("{id}.svg"), pages::badge(id, report).as_bytes())?;
        audit.add(verifier.examine(&Source::new(id, bytes, &decode(bytes)).among_several(true)));
    }
    write("summary.css", include_bytes!("summary.css"))?;
    output::replace(&site.join("signers.json"), signers.to_json().as_bytes())?;

    let audit = audit.finish();
    if audit.verdict == Verdict::Failed {
        terminal::complain(
            "warning",
            "a published capsule fails, or contradicts another. Run `capsule audit` on them",
        );
    }
    let mut rows: Vec<_> = audit.proofs.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.time));
    let listed = rows.iter().map(|row| {
        json!({ "id": row.file, "verdict": row.verdict, "decision": row.decision, "time": row.time,
            "agent": row.agent, "amount_usd": row.amount_usd, "payee": row.payee })
    });
    let index = json!({ "format": INDEX_FORMAT, "total": audit.total, "proofs": listed.collect::<Vec<_>>() });
    write("index.json", index.to_string().as_bytes())
}

//! `capsule publish`: makes and keeps the issuer's proof site.

mod admit;
mod folder;
mod index;
mod page;
mod pages;
mod secrets;
mod shelf;
mod signers;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use capsule_verifier::{
    KnownSigners, Source, Supplied, Verdict,
    audit::{AuditReport, Row, Weight},
    text::count,
};
use rayon::prelude::*;

use self::{
    admit::{Admitted, Offered},
    folder::{Folder, PROOFS, SIGNERS, Stamp},
    page::Page,
    secrets::Secrets,
    shelf::{Basis, Checked, Shelf},
};
use crate::{
    args::Publish,
    exit::Exit,
    files,
    home::{self, Home},
    terminal::{self, PLAIN, Screen, cell, verdict_cell},
};

const NO_PAGE: &str = "this `capsule` was built without the page, as `cargo install` does. Give --site with a folder \
                       that `make site` built, or with a release's capsule-site.tar.gz";

pub fn run(args: &Publish, home: &Home) -> Result<Exit> {
    let page = Page::find(args.site.as_deref())?;
    ensure!(page.is_some() || folder::has_page(&args.into), NO_PAGE);
    let secrets = Secrets::of(home)?;
    secrets.require_none_in(&args.into, home)?;
    let folder = Folder::lock(&args.into)?;
    let mut stamps = folder.stamps()?;
    let published = home::read_signers(&folder.path(SIGNERS))?;
    let signers = signers::updated(published.clone(), args, stamps.is_empty(), home)?;
    let withdraws_key = published.iter().flat_map(|(_, keys)| keys).any(|key| signers.is_revoked(*key));
    ensure!(
        !secrets.are_in(&signers.to_json()),
        "that key is your private one. Give what `capsule key` prints"
    );
    for id in &args.remove {
        stamps
            .remove(id)
            .with_context(|| format!("the site has no proof {id}. The id is in the name of its summary"))?;
    }

    let offered = admit::read(&args.paths, &shelf::verifier(&signers, vec![]))?;
    let index::Remembered { address, mut statements, flagged } = index::remembered(&folder);
    statements.retain(|id| stamps.contains_key(id));
    let new_statements =
        offered.iter().filter(|it| it.is_statement && it.require_no_secret(&secrets).is_ok());
    let vouchers = vouchers(&signers, &statements, new_statements, &folder)?;
    let basis = Basis {
        program: Stamp::of(&std::env::current_exe()?.metadata()?)?,
        signers: signers.to_json(),
        address: args.url.as_ref().map(|url| url.as_str().trim_end_matches('/').into()).or(address),
        vouchers: vouchers.iter().map(|statement| statement.name().into()).collect(),
    };
    let verifier = shelf::verifier(&signers, vouchers);
    let mut admitted = Admitted::default();
    offered.into_iter().for_each(|offered| admitted.take(offered, &verifier, &secrets, &folder));
    let changes_nothing = admitted.files.is_empty() && args.remove.is_empty() && !withdraws_key;
    if let Some(exit) = admitted.exit.filter(|_| changes_nothing) {
        return Ok(exit);
    }

    let is_refresh = args.paths.is_empty() && args.remove.is_empty();
    let mut shelf = if is_refresh { Shelf::default() } else { Shelf::remembered(&folder, &basis, &stamps) };
    let unknown = stamps.keys().filter(|id| !shelf.0.contains_key(*id) && !admitted.texts.contains_key(*id));
    let mut stale = shelf.examine(unknown.collect(), &folder, &verifier)?;
    let check = |(id, text): (String, String)| (id.clone(), Checked::of(&id, text, &verifier));
    let new: BTreeMap<String, Checked> =
        std::mem::take(&mut admitted.texts).into_par_iter().map(check).collect();
    shelf.add(&new);
    let audit = shelf.audit();
    if !args.force && contradicts(&audit, &new.keys().collect()) {
        terminal::complain(
            "refused",
            "nothing was published. To publish it with these findings shown, add --force",
        );
        if withdraws_key {
            terminal::complain(
                "warning",
                "the site still lists a revoked key. Publish with no file to withdraw it",
            );
        }
        return Ok(Exit::Failed);
    }

    let errors = audit.proofs.iter().filter(|row| row.weight == Some(Weight::Error));
    let contradicted: BTreeSet<&String> = errors.map(|row| &row.file).collect();
    let is_unwritten =
        |id: &&String| stamps.contains_key(*id) && !new.contains_key(*id) && !stale.contains_key(*id);
    let changed = flagged.iter().chain(contradicted.iter().copied()).filter(is_unwritten).collect();
    stale.extend(shelf.examine(changed, &folder, &verifier)?);

    Shelf::forget(&folder)?;
    folder.write(SIGNERS, basis.signers.as_bytes())?;
    new.par_iter().chain(&stale).try_for_each(|(id, checked)| {
        checked.write(id, &folder, basis.address.as_deref(), contradicted.contains(id))
    })?;
    index::write(&folder, &audit, signers.iter().next().map(|(name, _)| name), basis.address.as_deref())?;
    for id in &args.remove {
        ["svg", "html", "json"]
            .iter()
            .try_for_each(|kind| folder.remove(&format!("{PROOFS}/{id}.{kind}")))?;
    }
    match page {
        Some(page) => page.install(&folder)?,
        None if is_refresh => terminal::complain("note", &format!("the page stays as it is: {NO_PAGE}")),
        None => {}
    }
    shelf.remember(&folder, &basis)?;
    summary(args, &admitted, &new, &audit).print()?;
    Ok(admitted.exit.unwrap_or(Exit::Success))
}

/// The site's statements and the new ones, if there is a revoked key for them to vouch for.
fn vouchers<'a>(
    signers: &KnownSigners,
    published: &[String],
    new: impl Iterator<Item = &'a Offered>,
    folder: &Folder,
) -> Result<Vec<Supplied>> {
    if signers.revoked().next().is_none() {
        return Ok(vec![]);
    }
    let published = published.iter().map(|id| files::read_supplied(&folder.proof_path(id)));
    let as_voucher = |offered: &Offered| {
        let name = offered.report.sha256.clone().unwrap_or_default();
        Ok(Supplied::new(&Source::from_text(&name, &offered.text))?)
    };
    published.chain(new.map(as_voucher)).collect()
}

/// Whether an error involves one of the new proofs. It prints each such error.
fn contradicts(audit: &AuditReport, new: &BTreeSet<&String>) -> bool {
    let errors = audit.findings.iter().filter(|finding| finding.weight == Weight::Error);
    let brought: Vec<_> = errors.filter(|finding| finding.files.iter().any(|id| new.contains(id))).collect();
    brought.iter().for_each(|finding| terminal::complain(finding.code, &finding.detail));
    !brought.is_empty()
}

fn summary(
    args: &Publish,
    admitted: &Admitted,
    new: &BTreeMap<String, Checked>,
    audit: &AuditReport,
) -> Screen {
    let rows = admitted.files.iter().map(|(file, id, is_superseded)| {
        let verdict =
            new.get(id).map(|checked| verdict_cell(checked.report.verdict, checked.report.verdict.name()));
        let remark = if *is_superseded { " keeps its later version" } else { "" };
        vec![
            verdict.unwrap_or(cell(PLAIN, "")),
            cell(PLAIN, file),
            cell(PLAIN, format!("{PROOFS}/{id}.html{remark}")),
        ]
    });
    let mut screen = Screen::default();
    screen.table("", &rows.collect::<Vec<_>>());
    screen.line(PLAIN, &format!("{} now holds {}.", args.into.display(), count(audit.proofs.len(), "proof")));
    if audit.findings.iter().any(|finding| finding.weight == Weight::Error) {
        screen.line(terminal::AMBER, "Its proofs contradict each other, and the site says so.");
    }
    let is_unvouched = |row: &&Row| row.verdict == Verdict::Incomplete && row.decision.is_some();
    if let left_out @ 1.. = audit.proofs.iter().filter(is_unvouched).count() {
        let what = count(left_out, "incomplete capsule");
        let remedy =
            "Under a revoked key, only those count that a newer `capsule statement` on the site lists.";
        screen.line(terminal::AMBER, &format!("Its totals leave out {what}. {remedy}"));
    }
    screen
}

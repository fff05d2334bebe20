//! A set of proofs. Several workers examine its files, and one gathers their results into the audit.

use std::collections::BTreeMap;

use capsule_messages::{
    Export, Share,
    proof::{Checked, Edit, Standing},
    set::{Cause, Excerpt, FindingRow, Overview},
};
use capsule_verifier::{
    Sha256, Supplied, Unreadable, Verifier,
    audit::{self, Audit, AuditReport, Examined, Row, Total, Weight},
    internals::{Found, Gathering, Held, Piece, Place, Series, Sorted, Vouchers, split},
};

use super::{Received, proof::Shown};

const PROOFS_A_REPORT: usize = 64;
const MOST_BARS: usize = 400;

type Results = Vec<(Place, Sorted<Examined>)>;

pub fn examine(
    files: impl Iterator<Item = (usize, Received)>,
    among_several: bool,
    share: Share,
    verifier: &Verifier,
    report: &dyn Fn(usize, usize),
) -> Results {
    let mut results = Results::new();
    let mut take = |place: Place, found: Found<'_>| {
        results.push((place, verifier.sort(found)));
        if results.len().is_multiple_of(PROOFS_A_REPORT) {
            report(PROOFS_A_REPORT, 0);
        }
    };
    for (number, file) in files {
        file.lend(|found| {
            let pieces: Vec<Piece<'_>> = match found {
                Ok(source) => split(&source.clone().among_several(among_several)).collect(),
                Err((name, why)) => vec![Piece::Broken(name.into(), why)],
            };
            if share.nth == 0 && pieces.len() > 1 {
                report(0, pieces.len() - 1);
            }
            visit_share(pieces, share, &mut |piece, found| take((number, piece), found));
        });
    }
    report(results.len() % PROOFS_A_REPORT, 0);
    results
}

/// With too few pieces to go round, such as one list in a ZIP, the proofs inside them are shared out.
fn visit_share(pieces: Vec<Piece<'_>>, share: Share, visit: &mut dyn FnMut(usize, Found<'_>)) {
    let goes_round = pieces.len() >= share.of;
    let mut proofs = 0..;
    for (index, piece) in
        pieces.into_iter().enumerate().filter(|(index, _)| !goes_round || index % share.of == share.nth)
    {
        piece.visit(&mut |found| {
            if goes_round || proofs.next().is_some_and(|proof| proof % share.of == share.nth) {
                visit(index, found);
            }
        });
    }
}

#[derive(Default)]
pub struct Set {
    gathering: Gathering<Examined>,
    audit: Option<AuditReport>,
    /// By each row's `id`: where its proof was found, and what went with it.
    origins: Vec<(Place, Vec<Supplied>)>,
}

impl Set {
    pub fn drop_unfinished(&mut self) {
        self.gathering = Gathering::default();
    }

    pub fn gather(&mut self, results: Results, verifier: &Verifier) {
        results.into_iter().for_each(|(place, sorted)| self.gathering.add(verifier, place, sorted));
    }

    pub fn finish(
        &mut self,
        verifier: &Verifier,
        head: Option<Sha256>,
        stated_total: Option<Total>,
    ) -> Overview {
        let (gathered, passed_over) = std::mem::take(&mut self.gathering).finish(verifier);
        let (proofs, origins): (Vec<_>, _) =
            gathered.into_iter().map(|it| (it.result, (it.place, it.beside))).unzip();
        self.origins = origins;
        let is_held_to_more = head.is_some() || stated_total.is_some();
        let audit = self
            .audit
            .insert(Audit::of(proofs, passed_over).against_head(head).against_total(stated_total).finish());
        let table =
            |(by, totals): (&str, &BTreeMap<_, _>)| (by.into(), Excerpt::of(totals.clone().into_iter()));
        Overview {
            verdict: audit.verdict,
            headline: audit.headline.clone(),
            reason: audit.reason.clone(),
            counts: audit.counts.to_string(),
            total: audit.total.clone(),
            statements: Excerpt::of(audit.statements.iter().cloned()),
            is_one_proof: audit.proofs.len() == 1 && audit.statements.is_empty() && !is_held_to_more,
            findings: Excerpt::of(audit.findings.iter().map(finding)),
            causes: Excerpt::of(causes(&audit.proofs).into_iter()),
            passed_over: Excerpt::of(audit.passed_over.iter().cloned()),
            series: Excerpt::of(audit.series.iter().map(drawable)),
            tables: audit.tables().map(table).into(),
            sources: audit.proofs.iter().map(|row| self.origins[row.id].0.0).collect(),
            rests_on_root: audit.proofs.iter().any(|row| row.rests_on_root),
        }
    }

    pub fn vouchers(&self) -> Vouchers {
        self.audit.as_ref().map_or_default(|audit| audit.vouchers.clone())
    }

    pub fn rows(&self) -> &[Row] {
        self.audit.as_ref().map_or(&[], |audit| &audit.proofs)
    }

    pub fn export(&self, format: Export) -> String {
        self.audit.as_ref().map_or_else(String::new, |audit| match format {
            Export::Json => audit.to_json() + "\n",
            Export::Csv => audit.to_csv(),
        })
    }

    /// Finds a row's proof in its file again, and checks it as the audit did.
    pub fn check_row(
        &self,
        index: usize,
        file: Received,
        edits: &[Edit],
        verifier: &Verifier,
        shown: &mut Shown,
    ) -> Checked {
        let Some(row) = self.rows().get(index) else { return Checked::Set };
        let ((_, piece), beside) = &self.origins[row.id];
        // Rows of one name are numbered.
        let is_wanted = |name: &str| {
            row.file.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
        };
        let is_among_several = self.rows().len() > 1;
        let mut proof = Err(Unreadable::TooMuchToPair);
        let mut keep = |found: Found<'_>| match found {
            Ok(source) if is_wanted(source.name()) => {
                proof = Ok(Held::of(&source.clone().among_several(is_among_several)))
            }
            Err((name, why)) if is_wanted(name) || name == file.name => proof = Err(why),
            _ => {}
        };
        file.lend(|found| match found {
            Ok(source) => split(source).nth(*piece).into_iter().for_each(|piece| piece.visit(&mut keep)),
            refused => keep(refused),
        });
        drop(file);
        let mut proof = match proof {
            Ok(proof) => shown.check(proof, edits, beside, verifier),
            Err(why) => shown.describe(verifier.refuse(&row.file, why), Standing::Unsure),
        };
        let findings = self.audit.iter().flat_map(|audit| &audit.findings);
        proof.findings = findings.filter(|it| it.rows.contains(&index)).take(20).map(finding).collect();
        Checked::Proof(Box::new(proof))
    }
}

fn finding(finding: &audit::Finding) -> FindingRow {
    FindingRow {
        code: finding.code.into(),
        is_error: finding.weight == Weight::Error,
        detail: finding.detail.clone(),
        files: finding.some_files(),
    }
}

fn causes(rows: &[Row]) -> Vec<Cause> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for (verdict, reason) in rows.iter().filter_map(|row| Some((row.verdict, row.problem.as_ref()?))) {
        *counts.entry((verdict, reason)).or_default() += 1;
    }
    let mut causes: Vec<Cause> = counts
        .into_iter()
        .map(|((verdict, reason), proofs)| Cause { verdict, reason: reason.clone(), proofs })
        .collect();
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.proofs));
    causes
}

/// Of too many bars to draw, the overruns and the latest stay.
fn drawable(series: &Series) -> Series {
    let mut series = series.clone();
    series.bars.sort_by_key(|bar| bar.is_over);
    series.bars.drain(..series.bars.len().saturating_sub(MOST_BARS));
    series.bars.sort_by(|a, b| a.label.cmp(&b.label));
    series
}

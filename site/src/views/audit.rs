//! Many proofs: progress, and then the overview.

use std::{collections::BTreeMap, sync::Arc};

use capsule_verifier::{
    Root,
    audit::{AuditReport, Finding, Total, Weight},
    text::count,
};
use leptos::prelude::*;

use super::{
    actions, chart, details,
    parts::{all, button, disclosure, live, node, plain, section, some_of, table, text},
    proof_table, verdict,
};
use crate::{
    batch::{self, Finished},
    host::Incoming,
    proof::Proof,
    reading::Refused,
    spawn,
    state::{App, Subject},
};

/// The row whose full result is open, and its proof.
pub type Opened = RwSignal<Option<(usize, Result<Arc<Proof>, Refused>)>>;

pub fn view(app: App, files: Arc<Vec<Incoming>>) -> AnyView {
    // A change of keys or supplied files draws this again, which stops the old run and starts a new one.
    live(move || {
        let (verifier, files, total) = (app.verifier(app.trust.get()), files.clone(), files.len());
        let (done, finished) = (RwSignal::new(0), RwSignal::new(None::<Arc<Finished>>));
        app.host().announce("Checking the proofs.");
        spawn(async move {
            let is_wanted = move |number| done.try_set(number).is_none();
            if let Some(result) = batch::audit(app.host(), &files, verifier, &is_wanted).await {
                finished.set(Some(Arc::new(result)));
            }
        });
        live(move || {
            finished
                .get()
                .map_or_else(|| progress(app, done, total), |finished| untrack(|| overview(app, finished)))
        })
    })
}

fn progress(app: App, done: RwSignal<usize>, files: usize) -> AnyView {
    // How many proofs an archive holds is not known beforehand.
    let value =
        move || Some(done.get()).filter(|done| files > 1 && *done <= files).map(|done| done.to_string());
    let bar = view! { <progress aria-label="Proofs checked" max=files.to_string() value=value></progress> };
    let cancel = button("", "Cancel", move || {
        app.subject.set(Subject::Nothing);
        app.host().announce("Cancelled.");
    });
    node(
        "div",
        "card working",
        [
            live(move || text("p", "", &format!("{} checked", count(done.get(), "proof")))),
            bar.into_any(),
            cancel,
        ],
    )
}

fn overview(app: App, finished: Arc<Finished>) -> AnyView {
    let report = &finished.report;
    app.wants_root.set(report.proofs.iter().any(|row| Root::confirms(row.format)));
    let (for_json, for_csv) = (finished.clone(), finished.clone());
    let exports = [
        button("", "Download JSON", move || {
            app.host().download("audit.json", &(for_json.report.to_json() + "\n"))
        }),
        button("", "Download CSV", move || app.host().download("audit.csv", &for_csv.report.to_csv())),
    ];
    let opened: Opened = RwSignal::new(None);
    let content = [
        actions::supplied(app),
        tiles(report),
        findings(finished.clone()),
        chart::view(finished.clone()),
        proof_table::view(app, finished.clone(), opened),
        section(
            "card",
            "Totals",
            "Distinct, sound capsules only.",
            (0..4).map(|index| totals(finished.clone(), index)),
        ),
    ];
    let verdict = report.verdict;
    let exports = node("div", "actions", exports);
    let banner = verdict::banner(app, verdict, None, &[&report.reason, &report.counts.to_string()], exports);
    // The overview is hidden and not dropped, so that its sorting and filter are there on the way back.
    let overview = view! { <div data-audit=verdict.name() hidden=move || opened.read().is_some()>{banner} {all(content)}</div> };
    let detail = live(move || {
        let Some((row, proof)) = opened.get() else { return ().into_any() };
        let back = button("back", "Back to all proofs", move || {
            opened.set(None);
            app.host().focus(&format!("row-{row}"));
        });
        node(
            "div",
            "opened",
            [
                back,
                proof.map_or_else(
                    |refused| details::refused(app, &refused),
                    |proof| details::view(app, &proof),
                ),
            ],
        )
    });
    all([detail, overview.into_any()])
}

fn tiles(report: &AuditReport) -> AnyView {
    let Total { allows, denials, allowed_usd, confirmed_usd, intact_usd, .. } = &report.total;
    let tile = |value: String, label: &str| node("p", "card", [text("b", "", &value), plain(label)]);
    let intact =
        (!intact_usd.is_zero()).then(|| tile(format!("{intact_usd} USD"), "allowed by unconfirmed signers"));
    node(
        "div",
        "tiles",
        [
            tile(format!("{allowed_usd} USD"), "allowed by verified capsules"),
            tile(format!("{confirmed_usd} USD"), "of that confirmed as paid"),
            all(intact),
            tile(format!("{allows} / {denials}"), "allowed / denied"),
        ],
    )
}

fn findings(finished: Arc<Finished>) -> AnyView {
    let length = finished.report.findings.len();
    let list = some_of(length, 20, move |most| {
        node("ul", "findings", finished.report.findings[..most].iter().map(finding))
    });
    section(
        "card",
        "Findings",
        if length == 0 {
            "None: no replayed nonce, fork, gap or passed cap among these capsules."
        } else {
            ""
        },
        [list],
    )
}

fn finding(finding: &Finding) -> AnyView {
    let (class, weight) =
        if finding.weight == Weight::Error { ("failed", "Error") } else { ("incomplete", "Note") };
    node(
        "li",
        class,
        [
            text("b", "status", weight),
            text("code", "", finding.code),
            text("p", "", &finding.detail),
            text("p", "hint", &finding.some_files()),
        ],
    )
}

fn totals(finished: Arc<Finished>, index: usize) -> AnyView {
    let (by, length) = (finished.report.tables()[index].0, finished.report.tables()[index].1.len());
    let list = some_of(length, 40, move |most| {
        let head = [by, "Allows", "Denials", "Allowed USD", "Confirmed USD", "Intact USD"]
            .map(|name| text("th", "", name));
        table(by, all(head), total_rows(finished.report.tables()[index].1, most))
    });
    disclosure("totals", index == 0, plain(&format!("By {}", by.to_ascii_lowercase())), list)
}

fn total_rows(totals: &BTreeMap<String, Total>, most: usize) -> AnyView {
    all(totals.iter().take(most).map(|(name, total)| {
        let values: [&dyn ToString; 5] =
            [&total.allows, &total.denials, &total.allowed_usd, &total.confirmed_usd, &total.intact_usd];
        node(
            "tr",
            "",
            [text("td", "wraps", name), all(values.map(|value| text("td", "", &value.to_string())))],
        )
    }))
}

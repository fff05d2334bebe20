//! A result in full. It is among the extras; until they are there, `result::brief` stands in.

use std::sync::Arc;

use capsule_verifier::{Json, Report, Root, Verdict, text::clip};
use leptos::prelude::*;

use super::{
    actions, chain,
    parts::{all, facts, pairs, section, some_of, text},
    policy, result, tree, verdict,
};
use crate::{host, proof::Proof, reading::Refused, state::App};

pub fn refused(app: App, (name, why): &Refused) -> AnyView {
    let report = Report::unreadable(name, why);
    result::article(&report, [verdict::of_report(app, &report, actions::buttons(app, &report, None))])
}

/// Tracks everything that the result depends on.
pub fn view(app: App, proof: &Arc<Proof>) -> AnyView {
    let verifier = app.verifier(proof.trust(app));
    let (report, explanation) = proof.with_current(|file| verifier.explain(&file.source()));
    app.wants_root.set(Root::confirms(report.format));
    let banner = verdict::of_report(app, &report, actions::buttons(app, &report, Some(proof)));
    let head = all([actions::origin(app, proof, &report), banner, actions::supplied(app)]);
    if report.verdict == Verdict::Unreadable {
        return result::article(&report, [head]);
    }
    let json = proof.with_current(|file| file.source().parse().ok().map(|json| Arc::new(json.into_owned())));
    let lead = if report.verdict.is_sound() { "" } else { "As the file tells it. None of this is proved." };
    let story = (!explanation.story.is_empty())
        .then(|| section("card story", "The replay", lead, [facts("", &explanation.story)]));
    result::article(
        &report,
        [
            head,
            result::columns(&report),
            all(story),
            policy::view(&explanation),
            chain::view(explanation),
            unsigned(&report, json.clone()),
            all(json.map(|json| tree::view(app, proof.clone(), json, &report))),
            record(app, &report),
        ],
    )
}

fn unsigned(report: &Report, json: Option<Arc<Json<'static>>>) -> AnyView {
    if report.verdict == Verdict::Failed {
        return ().into_any();
    } else if report.unsigned.is_empty() {
        return section(
            "card unsigned",
            "Unsigned claims",
            "None. No value in this file can be changed without changing the verdict.",
            [],
        );
    }
    let row = |(pattern, first, number): (String, &str, usize)| {
        let value = json
            .as_ref()
            .filter(|_| !first.is_empty())
            .map(|json| clip(&json.at(first).canonical(), 160))
            .unwrap_or_default();
        (pattern, if number > 1 { format!("{value}, and {} more", number - 1) } else { value })
    };
    let rows: Vec<(String, String)> =
        report.unsigned_patterns().into_iter().map(row).filter(|(_, value)| value != "null").collect();
    let list = some_of(rows.len(), 30, move |most| {
        pairs("code", rows[..most].iter().map(|(pattern, value)| (&**pattern, &**value)))
    });
    section(
        "card unsigned",
        "Unsigned claims",
        "No signature covers these, so anyone could have written them. Do not rely on them.",
        [list],
    )
}

/// What an auditor files: it is always open on paper.
fn record(app: App, report: &Report) -> AnyView {
    let (time, build) = (
        host::now().map(|now| now.readable()).unwrap_or_default(),
        format!("{}, build {}", report.verifier, app.host().build()),
    );
    let keys: Vec<String> = report
        .signers
        .iter()
        .take(8)
        .map(|it| {
            format!("{} ({}; {})", it.key, it.role, it.confirmed_as.as_deref().unwrap_or("unconfirmed"))
        })
        .collect();
    let unsigned = report
        .unsigned_patterns()
        .into_iter()
        .take(24)
        .map(|(pattern, ..)| pattern)
        .collect::<Vec<_>>()
        .join(" ");
    let rows = [
        ("File", &*report.file),
        ("SHA-256", report.sha256.as_deref().unwrap_or_default()),
        ("Format", report.format.unwrap_or_default()),
    ];
    let rows = rows
        .into_iter()
        .chain(keys.iter().map(|key| ("Key", &**key)))
        .chain([("Checked at", &*time), ("Verifier", &*build)]);
    let on_paper = (!unsigned.is_empty()).then(|| text("p", "on-paper", &format!("Not signed: {unsigned}")));
    section("card record", "Record of this check", "", [pairs("code", rows), all(on_paper)])
}

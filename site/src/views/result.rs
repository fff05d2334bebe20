//! One proof's full result.

use std::sync::Arc;

use capsule_verifier::{Json, Report, Status, Step, Verdict, text::clip};
use leptos::prelude::*;

use super::{
    chain, checks,
    parts::{self, all, button, facts, live, named_button, node, pairs, plain, section, some_of, text},
    policy, tree, verdict,
};
use crate::{host, proof::Proof, reading::Refused, state::App};

/// Mail and chat programs cut links at about this length.
const LONG_LINK: usize = 8000;

fn article(verdict: Verdict, content: AnyView) -> AnyView {
    view! { <article data-verdict=verdict.name()>{content}</article> }.into_any()
}

pub fn refused(app: App, (name, why): &Refused) -> AnyView {
    let report = Report::unreadable(name, why);
    article(report.verdict, verdict::of_report(app, &report, actions(app, &report, None)))
}

pub fn view(app: App, proof: Arc<Proof>) -> AnyView {
    live(move || {
        let (report, explanation) = proof.check(app);
        app.wants_root.set(report.format.is_some_and(|format| format.starts_with("acl.")));
        let json =
            proof.with_current(|file| file.source().parse().ok().map(|json| Arc::new(json.into_owned())));
        let head = all([
            origin(app, &proof, &report),
            verdict::of_report(app, &report, actions(app, &report, Some(&proof))),
            supplied(app),
        ]);
        if report.verdict == Verdict::Unreadable {
            return article(report.verdict, head);
        }
        let story = (!explanation.story.is_empty())
            .then(|| section("card story", "The replay", "", [facts("", &explanation.story)]));
        let body = [
            node("div", "columns", [checks::view(&report.checks), summary(&report)]),
            all(story),
            policy::view(&explanation),
            chain::view(explanation),
            unsigned(&report, json.clone()),
            all(json.map(|json| tree::view(app, proof.clone(), json, &report))),
            record(app, &report),
        ];
        article(report.verdict, all([head, all(body)]))
    })
}

/// Says so when this is a sample or an edited copy, and no file of the user's.
fn origin(app: App, proof: &Proof, report: &Report) -> AnyView {
    let demo = proof.demo.iter().map(|demo| {
        node(
            "p",
            "origin",
            [text("b", "", demo.label), plain(&format!(" {} Its key counts here alone.", demo.story))],
        )
    });
    let edits = proof.edits.clone();
    let edited = (!edits.read().is_empty()).then(|| {
        let broken: Vec<&str> =
            report.checks.iter().filter(|it| it.status == Status::Failed).map(|it| it.title).collect();
        let effect = match broken.is_empty() {
            true => format!(" It is {}: no check broke.", report.verdict.name()),
            false => format!(" It breaks: {}.", broken.join(", ")),
        };
        let undo = named_button(Some("undo".into()), "", [plain("Undo")], move || {
            edits.write().pop();
            app.host().focus(if edits.read_untracked().is_empty() { "verdict" } else { "undo" });
        });
        node(
            "div",
            "edited",
            [node("p", "", [text("b", "", "Edited copy, not the file."), plain(&effect)]), undo],
        )
    });
    all(demo.chain(edited))
}

fn actions(app: App, report: &Report, proof: Option<&Arc<Proof>>) -> AnyView {
    let (exported, shared) = (report.clone(), RwSignal::new(String::new()));
    let mut buttons = vec![button("", "Download report", move || {
        app.host().download("report.json", &(exported.to_json() + "\n"))
    })];
    if let Some(proof) = proof.filter(|_| report.verdict != Verdict::Unreadable) {
        buttons.push(button("", "Print record", move || app.host().print()));
        let (to_share, to_save) = (proof.clone(), proof.clone());
        if proof.edits.read().is_empty() {
            buttons.push(button("", "Copy share link", move || {
                let proof = to_share.clone();
                crate::spawn(async move {
                    if let Some(extras) = crate::extras::load(app).await {
                        shared.try_set(app.host().share(&(extras.share_fragment)(&proof.file.bytes)));
                    }
                })
            }));
        }
        if proof.demo.is_some() || proof.file.name == crate::sorting::LINKED_NAME {
            buttons.push(button("", "Save file", move || {
                app.host().download(&to_save.file.name, &to_save.file.text)
            }));
        }
    }
    let link = live(move || match shared.read().len() {
        0 => ().into_any(),
        length => {
            let caveat = if length > LONG_LINK {
                " It is long, and some programs will cut it: the file is safer."
            } else {
                ""
            };
            let note = format!(
                "The link holds this one file, and no key. No server sees it, but all who get it can read it.{caveat}"
            );
            all([
                untrack(|| parts::field("Share link", "input", RwSignal::new(shared.get()))),
                text("p", "hint", &note),
            ])
        }
    });
    all([node("div", "actions", [text("span", "file", &report.file), all(buttons)]), link])
}

pub fn supplied(app: App) -> AnyView {
    let files = app.supplied.read();
    let chips = files.iter().enumerate().map(|(index, (name, _))| {
        button("chip", &format!("Remove {}", clip(name, 60)), move || {
            drop(app.supplied.write().remove(index))
        })
    });
    all((!files.is_empty()).then(|| node("p", "supplied", [plain("Supplied with it: "), all(chips)])))
}

fn summary(report: &Report) -> AnyView {
    let Some(summary) = &report.summary else { return ().into_any() };
    let (title, lead) = match report.verdict {
        _ if report.verdict.is_sound() && report.unsigned.iter().any(|pointer| pointer == "/rawVerdict") => {
            ("What it claims", "Only the root can confirm these.")
        }
        Verdict::Verified => ("Signed facts", ""),
        Verdict::Intact => ("Signed facts", "By a key that is not confirmed."),
        _ => ("What it claims", "None of this is proved."),
    };
    let steps = report
        .payment()
        .map(|payment| node("ol", "steps", payment.steps.iter().map(|it| step(it, report.verdict))));
    let notes = (!report.notes.is_empty())
        .then(|| node("ul", "notes", report.notes.iter().map(|note| text("li", "", note))));
    section("card", title, lead, [facts("", &summary.facts), all(steps), all(notes)])
}

fn step(step: &Step, verdict: Verdict) -> AnyView {
    let time = step.time.map(|time| text("span", "hint", &time.readable()));
    let unsigned = (!step.signed).then(|| text("span", "flag", "not signed"));
    let explorer = step
        .link
        .clone()
        .filter(|_| verdict.is_sound())
        .map(|it| parts::link("", it, plain("See it on the block explorer")));
    node(
        "li",
        if step.signed { "" } else { "claimed" },
        [text("b", "", step.title), all(time), all(unsigned), text("p", "", &step.detail), all(explorer)],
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

//! Decides what the files that come in are for: a proof, a set, a proof's part, or a key.

use std::sync::Arc;

use capsule_messages::{Identified, Refusal, Request, proof::Standing};
use capsule_verifier::{ExpectedKey, internals::is_clutter};
use futures::future::join_all;
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::{
    address::Address,
    browser::{dom, files::Brought},
    checking::{self, Arrival},
    engine::Build,
    input::{Input, Part, Tinkering},
    state::{App, Shown, Subject},
};

/// More than this is taken as a set, without a first look at each file.
const MOST_TO_IDENTIFY: usize = 32;
const MOST_BYTES_TO_IDENTIFY: f64 = 64e6;

/// What was shown when the files came.
struct Before {
    subject: Option<Subject>,
    tinkering: Tinkering,
    standing: Option<Standing>,
    /// Whether it is a proof that has yet to get the right parts.
    waits_for_parts: bool,
}

/// Typed text takes the place of the text before it, in the browser's history too.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Dropped,
    PastedInBox,
    Typed,
}

pub fn take(app: App, files: impl Future<Output = Vec<Brought>> + 'static, manner: Manner) {
    let before = Before::now(app);
    app.notice.set(String::new());
    checking::begin(app);
    checking::run(app, async move {
        let mut files = files.await;
        files.retain(|file| !is_clutter(&file.name));
        if files.is_empty() {
            files.push(Brought::new("folder", Err(Refusal::EmptyFolder)));
        }
        sort(app, Subject { input: Arc::new(Input::new(files)), row: None }, before, manner).await;
    });
}

async fn sort(app: App, subject: Subject, before: Before, manner: Manner) {
    let files = &subject.input.files;
    let mut checked = None;
    if let [file] = &files[..] {
        // One proof is the usual case, so it is checked before anything else is asked.
        let trusted_before = trust_texts(app);
        checked = checking::check_file(app, &subject, file, None).await;
        let is_proof = checked.as_ref().is_none_or(|it| it.proof.standing != Standing::Unsure);
        let is_current = trust_texts(app) == trusted_before;
        if is_proof || manner == Manner::Typed {
            let is_set = checked.is_none();
            return open(app, subject, checked.filter(|_| is_current).map(Shown::Proof), is_set, manner)
                .await;
        }
        checked = checked.filter(|_| is_current);
    }
    let roles = identify(app, files).await;
    let identified = || files.iter().zip(&roles);
    let keys: Vec<(&Brought, &str)> =
        identified().filter_map(|(file, role)| Some((file, key_text(role)?))).collect();
    let parts: Vec<Part> = identified().filter_map(|(file, role)| part(file, role)).collect();
    let has_bundle = roles.iter().any(|role| matches!(role, Identified::Part { is_proof_too: true, .. }));

    if keys.len() == files.len() && files.iter().all(|file| !file.is_in_folder) {
        take_keys(app, &keys);
    } else if parts.len() == files.len()
        && (!has_bundle || before.standing == Some(Standing::NeedsParts { takes_bundle: true }))
    {
        take_parts(app, parts, &before);
    } else if let ([Identified::Unreadable(why)], true) = (&roles[..], before.waits_for_parts) {
        app.notice.set(format!("{} was not used, and the proof below stays. {why}", files[0].name));
    } else {
        open(app, subject.clone(), checked.map(Shown::Proof), false, manner).await;
        // A bundle is a proof of its own, and may yet be the next capsule's part.
        return app.early_parts.set_value(if files.len() == 1 { parts } else { vec![] });
    }
    app.tinkering.set_value(before.tinkering);
    match before.subject {
        Some(subject) => checking::show(app, subject, Arrival::Quiet).await,
        None => app.shown.set(Shown::Nothing),
    }
}

/// Gives the input an address, and shows it. `checked` is its result, where that is known already.
async fn open(app: App, subject: Subject, checked: Option<Shown>, is_set: bool, manner: Manner) {
    let address = Address::Brought { id: app.keep(subject.input.clone()), row: None };
    match (manner, Address::current()) {
        (Manner::Typed, Address::Brought { .. }) => address.replace(),
        _ => address.push(),
    }
    let arrival = match manner {
        Manner::Dropped => Arrival::Focused,
        Manner::PastedInBox => Arrival::InView,
        Manner::Typed => Arrival::Quiet,
    };
    let early_parts = std::mem::take(&mut *app.early_parts.write_value());
    let needs_parts = !matches!(&checked, Some(Shown::Proof(it)) if !matches!(it.proof.standing, Standing::NeedsParts { .. }));
    let takes_early_parts = needs_parts && !early_parts.is_empty();
    if takes_early_parts {
        subject.input.supplied.set_value(early_parts);
    }
    app.subject.set_value(Some(subject.clone()));
    if is_set {
        checking::audit(app, &subject.input).await;
    }
    match checked.filter(|_| !takes_early_parts) {
        Some(shown) => checking::present(app, shown, arrival),
        None => checking::show(app, subject, arrival).await,
    }
}

impl Before {
    fn now(app: App) -> Self {
        let proof = if let Shown::Proof(checked) = app.shown.get_untracked() { Some(checked) } else { None };
        let standing = proof.as_ref().map(|it| it.proof.standing);
        let is_sound = proof.is_some_and(|it| it.proof.outline.verdict.is_sound());
        let waits_for_parts = matches!(standing, Some(Standing::NeedsParts { .. })) && !is_sound;
        Self {
            subject: app.subject.get_value(),
            tinkering: app.tinkering.get_value(),
            standing,
            waits_for_parts,
        }
    }
}

fn trust_texts(app: App) -> [String; 3] {
    [app.key_text.get_untracked(), app.root_text.get_untracked(), app.signers.export()]
}

pub async fn identify(app: App, files: &[Brought]) -> Vec<Identified> {
    if files.len() > MOST_TO_IDENTIFY || files.iter().map(Brought::size).sum::<f64>() > MOST_BYTES_TO_IDENTIFY
    {
        return vec![];
    }
    let (files, buffers) = join_all(files.iter().map(Brought::read_and_remember)).await.into_iter().unzip();
    app.engines().worker(Build::Full).await.ask(&Request::Identify(files), buffers).await
}

fn key_text(role: &Identified) -> Option<&str> {
    if let Identified::Keys(text) = role { Some(text) } else { None }
}

fn part(file: &Brought, role: &Identified) -> Option<Part> {
    let Identified::Part { kind, .. } = role else { return None };
    Some(Part { kind: kind.clone(), file: file.clone() })
}

fn take_parts(app: App, parts: Vec<Part>, before: &Before) {
    let add_to = |earlier: &mut Vec<Part>, is_for_one_proof: bool| {
        let is_replaced = |old: &Part| {
            parts
                .iter()
                .any(|new| new.file.name == old.file.name || (is_for_one_proof && new.kind == old.kind))
        };
        earlier.retain(|old| !is_replaced(old));
        earlier.extend(parts.iter().cloned());
    };
    let taker = before
        .subject
        .as_ref()
        .filter(|it| it.input.demo.is_none() && before.standing != Some(Standing::Unsure));
    if let Some(subject) = taker {
        add_to(&mut subject.input.supplied.write_value(), before.standing.is_some() && subject.row.is_none());
    }
    if taker.is_none() || !matches!(before.standing, Some(Standing::NeedsParts { .. })) {
        add_to(&mut app.early_parts.write_value(), true);
    }
    if taker.is_none() {
        let kept: Vec<String> = app
            .early_parts
            .read_value()
            .iter()
            .map(|part| format!("{} is {}", part.file.name, part.kind))
            .collect();
        app.notice.set(format!("{}. Now add the proof that refers to it.", kept.join(", and ")));
    }
}

fn take_keys(app: App, files: &[(&Brought, &str)]) {
    let names = files.iter().map(|(file, _)| &*file.name).collect::<Vec<_>>().join(", ");
    // Any file may be the sender's, whatever it is called, and must not push out the user's own key.
    if untrack(|| app.expected_keys()).is_ok_and(|keys| !keys.is_empty()) {
        return app
            .notice
            .set(format!("The expected key stays as it was. A key in {names} does not replace it."));
    }
    let keys = files.iter().flat_map(|(_, text)| ExpectedKey::parse_all(text).unwrap_or_default());
    let text = match files {
        // A JWKS stays as it is, for its key ids and their times.
        [(_, json)] if json.trim_start().starts_with('{') => json.replace(['\r', '\n'], " "),
        _ => keys.map(|expected| expected.key.to_string()).collect::<Vec<_>>().join(" "),
    };
    dom::element::<HtmlInputElement>("key").set_value(&text);
    app.key_text.set(text);
    app.key_files.set(Some(names));
}

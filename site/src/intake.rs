//! Decides what the files that come in are for: a proof, a set, a proof's part, or a key.
//!
//! Deliveries are sorted in order, each against what the one before it left on the page.

use std::sync::Arc;

use capsule_messages::{Identified, Job, Refusal, proof::Standing};
use capsule_verifier::{ExpectedKey, Verdict, internals::is_clutter};
use futures::future::{FutureExt, join_all};
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::{
    address::Address,
    browser::{dom, files::Brought},
    checking::{self, Arrival},
    engine::Build,
    input::{Delivery, Input, Manner, Part, Tinkering},
    state::{App, Held, Shown, Subject},
};

/// More than this is taken as a set, without a first look at each file.
const MOST_TO_IDENTIFY: usize = 32;
const MOST_BYTES_TO_IDENTIFY: f64 = 64e6;

pub fn take(app: App, files: impl Future<Output = Vec<Brought>> + 'static, manner: Manner) {
    let files = async {
        let mut files = files.await;
        files.retain(|file| !is_clutter(&file.name));
        if files.is_empty() {
            files.push(Brought::new("folder", Err(Refusal::EmptyFolder)));
        }
        Arc::new(Input::new(files))
    };
    if app.deliveries.read_value().is_empty() {
        app.held.set_value(held_now(app));
    }
    // Typed text replaces the text before it.
    app.deliveries.write_value().retain(|waiting| waiting.manner == Manner::Dropped);
    app.deliveries.write_value().push_back(Delivery { input: files.boxed_local().shared(), manner });
    app.notice.set(String::new());
    checking::begin(app);
    check_again(app);
}

/// Starts over with what waits, or else with what is shown. So no result is ever from an earlier key.
pub fn check_again(app: App) {
    match app.deliveries.with_value(|waiting| waiting.is_empty()) {
        true => checking::recheck(app),
        false => checking::run(app, sort_waiting(app)),
    }
}

fn held_now(app: App) -> Option<Held> {
    let (standing, is_sound) = match (app.shown.get_untracked(), app.audit.get_untracked()) {
        (Shown::Proof(checked), _) => (checked.proof.standing, checked.proof.outline.verdict.is_sound()),
        (Shown::Audit, Some(audit))
            if audit.overview.causes.items.iter().any(|it| it.verdict == Verdict::Incomplete) =>
        {
            (Standing::NeedsParts { takes_bundle: true }, true)
        }
        _ => (Standing::Alone, true),
    };
    let is_one_proof = matches!(*app.shown.read_untracked(), Shown::Proof(_));
    let subject = app.subject.get_value()?;
    Some(Held {
        is_one_proof: is_one_proof && subject.row.is_none(),
        subject,
        standing,
        is_sound,
        tinkering: app.tinkering.get_value(),
    })
}

async fn sort_waiting(app: App) {
    let next = || app.deliveries.with_value(|waiting| Some((waiting.front()?.clone(), waiting.len() == 1)));
    let mut arrival = Arrival::Quiet;
    while let Some((Delivery { input, manner }, is_last)) = next() {
        let subject = Subject { input: input.await, row: None };
        // One proof is the usual case, so it is checked before anything else is asked.
        if let ([file], true) =
            (&subject.input.files[..], is_last && app.early_parts.with_value(Vec::is_empty))
        {
            let checked = checking::check_file(app, &subject, file, None).await;
            if manner == Manner::Typed
                || checked.as_ref().is_none_or(|it| it.proof.standing != Standing::Unsure)
            {
                app.deliveries.write_value().clear();
                app.subject.set_value(Some(subject.clone()));
                give_address(app, &subject.input, manner);
                let Some(checked) = checked else {
                    checking::audit(app, &subject.input).await;
                    return checking::show(app, subject, arrival_of(manner)).await;
                };
                return checking::present(app, Shown::Proof(checked), arrival_of(manner));
            }
        }
        let roles = identify(app, &subject.input.files).await;
        app.deliveries.write_value().pop_front();
        if manner != Manner::Dropped || !serves_held(app, &subject.input.files, &roles) {
            give_address(app, &subject.input, manner);
            hold(app, subject, &roles);
            arrival = arrival_of(manner);
        }
    }
    let Some(Held { subject, tinkering, .. }) = app.held.get_value() else {
        return app.shown.set(Shown::Nothing);
    };
    app.tinkering.set_value(tinkering);
    checking::show(app, subject, arrival).await;
}

fn arrival_of(manner: Manner) -> Arrival {
    match manner {
        Manner::Dropped => Arrival::Focused,
        Manner::PastedInBox => Arrival::InView,
        Manner::Typed => Arrival::Quiet,
    }
}

fn give_address(app: App, input: &Arc<Input>, manner: Manner) {
    let continues_typing = manner == Manner::Typed && app.typed_at.get_value() == Some(Address::current());
    let address = Address::Brought { id: app.keep(input.clone()), row: None };
    if continues_typing {
        address.replace()
    } else {
        address.push()
    }
    app.typed_at.set_value((manner != Manner::Dropped).then_some(address));
}

/// Takes files that are keys, or parts of a proof. `false` if they are to be shown themselves.
fn serves_held(app: App, files: &[Brought], roles: &[Identified]) -> bool {
    let identified = || files.iter().zip(roles);
    let keys: Vec<(&Brought, &str)> =
        identified().filter_map(|(file, role)| Some((file, key_text(role)?))).collect();
    if keys.len() == files.len() && files.iter().all(|file| !file.is_in_folder) {
        take_keys(app, &keys);
        return true;
    } else if roles.is_empty() || roles.iter().any(|role| matches!(role, Identified::Proof(_))) {
        return false;
    }
    let parts: Vec<Part> = identified().filter_map(|(file, role)| part(file, role)).collect();
    let taker = app
        .held
        .get_value()
        .filter(|held| held.subject.input.demo.is_none() && held.standing != Standing::Unsure);
    let standing = taker.as_ref().map(|held| held.standing);
    let needs_parts = matches!(standing, Some(Standing::NeedsParts { .. }));
    if !needs_parts {
        let kept = identified().filter(|(_, role)| matches!(role, Identified::Part { is_kept: true, .. }));
        let kept: Vec<Part> = kept.filter_map(|(file, role)| part(file, role)).collect();
        replace_parts(&mut app.early_parts.write_value(), &kept, true);
    }
    // A bundle is a proof of its own, unless a capsule waits for one.
    let has_bundle = roles.iter().any(|role| matches!(role, Identified::Part { is_proof_too: true, .. }));
    let is_waiting = needs_parts && taker.as_ref().is_some_and(|held| !held.is_sound);
    if (has_bundle && standing != Some(Standing::NeedsParts { takes_bundle: true }))
        || (parts.is_empty() && !is_waiting)
    {
        return false;
    }

    let unused = identified().filter_map(|(file, role)| match role {
        Identified::Unreadable(why) => Some(format!("{} was not used. {why}", file.name)),
        Identified::Keys(_) => {
            Some(format!("{} was not used. A key that arrives with the proof could be a forger's own, so get it from a source you trust.", file.name))
        }
        _ => None,
    });
    let mut notices: Vec<String> = unused.collect();
    match taker {
        Some(held) => {
            replace_parts(&mut held.subject.input.supplied.write_value(), &parts, held.is_one_proof)
        }
        None => {
            notices.extend(
                app.early_parts
                    .read_value()
                    .iter()
                    .map(|part| format!("{} is {}.", part.file.name, part.kind)),
            );
            notices.push("Now add the proof that refers to it.".into());
        }
    }
    app.notice.set(notices.join(" "));
    true
}

/// One proof has one part of each kind. A set may have many.
fn replace_parts(parts: &mut Vec<Part>, new: &[Part], is_for_one_proof: bool) {
    parts.retain(|old| {
        new.iter().all(|new| new.file.name != old.file.name && !(is_for_one_proof && new.kind == old.kind))
    });
    parts.extend(new.iter().cloned());
}

/// Makes new files the ones to show, with the parts that came before them and that they lack.
fn hold(app: App, subject: Subject, roles: &[Identified]) {
    let proofs: Vec<Standing> = roles
        .iter()
        .filter_map(|role| if let Identified::Proof(it) = role { Some(*it) } else { None })
        .collect();
    let standing = match proofs[..] {
        [] if !roles.is_empty() => Standing::Unsure,
        [only] => only,
        _ => Standing::Alone,
    };
    if standing != Standing::Unsure {
        let mut early = std::mem::take(&mut *app.early_parts.write_value());
        let is_brought = |part: &Part| {
            roles.iter().any(|role| matches!(role, Identified::Part { kind, .. } if *kind == part.kind))
        };
        early.retain(|part| !is_brought(part) && proofs.iter().any(|it| *it != Standing::Alone));
        subject.input.supplied.set_value(early);
    }
    let is_one_proof = proofs.len() == 1;
    app.held.set_value(Some(Held {
        subject,
        standing,
        is_one_proof,
        is_sound: false,
        tinkering: Tinkering::default(),
    }));
}

pub async fn identify(app: App, files: &[Brought]) -> Vec<Identified> {
    if files.len() > MOST_TO_IDENTIFY || files.iter().map(Brought::size).sum::<f64>() > MOST_BYTES_TO_IDENTIFY
    {
        return vec![];
    }
    let (files, buffers) = join_all(files.iter().map(Brought::read_and_remember)).await.into_iter().unzip();
    app.engines().worker(Build::Full).await.ask(&Job::Identify(files), buffers).await
}

fn key_text(role: &Identified) -> Option<&str> {
    if let Identified::Keys(text) = role { Some(text) } else { None }
}

fn part(file: &Brought, role: &Identified) -> Option<Part> {
    let Identified::Part { kind, .. } = role else { return None };
    Some(Part { kind: kind.clone(), file: file.clone() })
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

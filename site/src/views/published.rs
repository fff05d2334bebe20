//! What `capsule publish` put on this site: the issuer's totals above the page, and its proofs below.

use std::{collections::BTreeSet, sync::Arc};

use capsule_verifier::{
    internals::{Index, IndexRow},
    text::count,
};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::{
    audit::{Statements, Tiles},
    widgets::{Field, SomeOf, grouped, shown},
};
use crate::{
    browser::site::{self, Fetched},
    published::{ALL, file_name, since},
    site_files::Listing,
    state::{Shown, use_app},
};

#[component]
pub fn SiteLead() -> impl IntoView {
    let app = use_app();
    let warnings = RwSignal::new(Vec::<String>::new());
    let warn = move |words: String| warnings.write().push(words);
    let files = app.site.get_value();
    if site::host().is_some() {
        spawn_local(async move {
            match &*files.signers.await {
                Fetched::Kept(signers, date) if signers.iter().len() > 0 => warn(format!(
                    "The site does not answer, so its list of signers is an old copy{}. A key may have been revoked since.",
                    since(date)
                )),
                Fetched::Missing | Fetched::Unreachable => warn(
                    "This site's list of signers cannot be loaded, so it confirms no signer. Reload the page, or enter the issuer's key.".into(),
                ),
                Fetched::Fresh(_) | Fetched::Kept(..) => {}
            }
        });
        spawn_local(async move {
            match &*files.index.await {
                Fetched::Fresh(index) => app.listing.set(Some(Listing { index: index.clone(), kept: None })),
                Fetched::Kept(index, _) if index.proofs.is_empty() => {}
                Fetched::Kept(index, date) => {
                    warn(format!("The list of proofs is an old copy{}.", since(date)));
                    app.listing.set(Some(Listing {
                        index: index.clone(),
                        kept: Some(Arc::new(site::kept_names().await)),
                    }));
                }
                Fetched::Missing | Fetched::Unreachable => {
                    warn("This site's list of proofs cannot be loaded. Reload the page.".into());
                }
            }
        });
    }
    let lead = move || {
        let index = app.listing.get()?.index;
        let is_wanted =
            matches!(*app.shown.read(), Shown::Nothing) && index.proofs.len() + index.statements.len() > 0;
        is_wanted.then(|| view! { <Lead index /> })
    };
    view! {
        <div role="status">{move || warnings.get().iter().map(|words| view! { <p class="notice">{shown(words)}</p> }).collect_view()}</div>
        {lead}
    }
}

#[component]
fn Lead(index: Arc<Index>) -> impl IntoView {
    let error =
        |words: &String| view! { <li class="failed"><b class="status">"Error"</b> {shown(words)}</li> };
    view! {
        <section class="site-lead">
            <h1>{shown(&index.title())}</h1>
            <p class="lead">{count(index.proofs.len(), "proof")} ". These figures are the publisher's statement, until you check them."</p>
            <h2 class="unseen">"Totals and proofs"</h2>
            <ul class="findings">{index.errors.iter().map(error).collect_view()}</ul>
            {index.total.clone().map(|total| view! { <Tiles total /> })}
            <Statements statements=index.statements.clone() />
            <div class="actions">
                <a class="button primary" href=format!("#published={ALL}")>"Check all"</a>
                <span class="hint">"Your browser audits the whole set, and you can then download it."</span>
            </div>
            <List />
        </section>
    }
}

#[component]
fn List() -> impl IntoView {
    let Listing { index, kept } = use_app().listing.get_untracked()?;
    let words = RwSignal::new(String::new());
    let searched = index.clone();
    let texts = Memo::new(move |_| {
        let text = |row: &IndexRow| {
            let day = row.time.map_or_default(|time| time.day());
            [row.headline(), row.details(), day, row.id.clone()].join(" ").to_lowercase()
        };
        searched.proofs.iter().map(text).collect::<Vec<_>>()
    });
    let rows = move || {
        let words = words.read().to_lowercase();
        let mut matching: Vec<usize> = (0..index.proofs.len()).collect();
        for word in words.split_whitespace() {
            let texts = texts.read();
            matching.retain(|row| texts[*row].contains(word));
        }
        let index = index.clone();
        let kept = kept.clone();
        let total = matching.len();
        let draw = move |most: usize| {
            let rows = matching[..most].iter().map(|row| proof_row(&index.proofs[*row], kept.as_deref()));
            view! { <ul class="listed">{rows.collect_view()}</ul> }.into_any()
        };
        view! {
            <p class="hint" role="status">{(!words.is_empty()).then(|| format!("{} found", grouped(total)))}</p>
            <SomeOf total step=10 draw />
        }
    };
    Some(view! { <div class="card published"><Field label="Search the proofs" value=words /> {rows}</div> })
}

fn proof_row(row: &IndexRow, kept: Option<&BTreeSet<String>>) -> impl IntoView + use<> {
    let name = file_name(&row.id);
    let id = name.trim_end_matches(".json");
    let is_away = kept.is_some_and(|kept| !kept.contains(&name));
    view! {
        <li>
            <div>
                <b>{shown(&row.headline())}</b>
                {is_away.then(|| view! { " " <span class="flag">"not available offline"</span> })}
                <p class="hint">{shown(&row.details())}</p>
            </div>
            <p><a href=format!("#published={id}")>"Check"</a> " · " <a href=format!("proofs/{id}.html")>"Summary"</a></p>
        </li>
    }
}

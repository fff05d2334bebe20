//! The proofs that `capsule publish` put on this site.

use std::sync::Arc;

use capsule_verifier::{
    Json, Time,
    text::{abbreviate, count},
};
use leptos::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::parts::{all, link, live, node, plain, some_of, table, text};
use crate::{spawn, state::App};

pub fn view(app: App) -> AnyView {
    let index = RwSignal::new(Arc::new(Json::Null));
    spawn(async move {
        let text = JsFuture::from(app.host().site_text("proofs/index.json"))
            .await
            .ok()
            .and_then(|text| text.as_string());
        index.set(Arc::new(Json::parse(&text.unwrap_or_default()).unwrap_or_default().into_owned()));
    });
    live(move || {
        let index = index.get();
        let length = index.at("/proofs").items().len();
        let total = |name: &str| index.at("/total").get(name).and_then(Json::as_str).unwrap_or("0");
        let lead = format!(
            "{}. The verified ones allow {} USD, of which {} is confirmed as paid. This list is the publisher's \
             statement: open a proof to check it yourself.",
            count(length, "proof"),
            total("allowed_usd"),
            total("confirmed_usd")
        );
        let list = some_of(length, 20, move |most| {
            let head =
                ["Proof", "Decision", "USD", "Time", "Agent", "Payee"].map(|name| text("th", "", name));
            table("Published proofs", all(head), all(index.at("/proofs").items()[..most].iter().map(row)))
        });
        all((length > 0).then(|| {
            node(
                "section",
                "card published",
                [text("h2", "", "Published on this site"), text("p", "lead", &lead), list],
            )
        }))
    })
}

fn row(proof: &Json<'_>) -> AnyView {
    let value = |name: &str| proof.get(name).and_then(Json::as_str).unwrap_or_default();
    let id: String = value("id").chars().filter(char::is_ascii_hexdigit).collect();
    let time = Time::parse(value("time")).map(Time::readable).unwrap_or_default();
    let decision = format!(
        "{}{}",
        value("decision"),
        if value("verdict") == "verified" { "" } else { " (signer unconfirmed)" }
    );
    let cells = [&decision, value("amount_usd"), &time, value("agent"), &abbreviate(value("payee"))]
        .map(|cell| text("td", "", cell));
    let links = [
        link("", format!("#published={id}"), plain("Check")),
        plain(" · "),
        link("", format!("proofs/{id}.html"), plain("Summary")),
    ];
    node("tr", "", [node("td", "", links), all(cells)])
}

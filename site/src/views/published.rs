//! The proofs that `capsule publish` put on this site.

use capsule_verifier::{
    Time,
    internals::Json,
    text::{abbreviate, count},
};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::widgets::{SomeOf, Table, shown};
use crate::browser::site;

#[component]
pub fn Published() -> impl IntoView {
    let index = RwSignal::new(Json::Null);
    spawn_local(async move {
        let text = site::text("proofs/index.json").await.unwrap_or_default();
        index.set(Json::parse(&text).unwrap_or_default().into_owned());
    });
    let table = move |most: usize| {
        let rows = index.read().at("/proofs").items()[..most].iter().map(row).collect_view();
        view! {
            <Table label="Published proofs">
                <thead>
                    <tr><th>"Proof"</th><th>"Decision"</th><th class="amount">"USD"</th><th>"Time"</th><th>"Agent"</th><th>"Payee"</th></tr>
                </thead>
                <tbody>{rows}</tbody>
            </Table>
        }
        .into_any()
    };
    move || {
        let total = index.read().at("/proofs").items().len();
        (total > 0).then(|| {
            view! {
                <section class="card published">
                    <h2>"Published on this site"</h2>
                    <p class="lead">{lead(&index.read(), total)}</p>
                    <SomeOf total step=20 draw=table />
                </section>
            }
        })
    }
}

fn lead(index: &Json<'_>, proofs: usize) -> String {
    let usd = |name: &str| index.at("/total").get(name).and_then(Json::as_str);
    let mut words = format!(
        "{}. The verified ones allow {} USD.",
        count(proofs, "proof"),
        usd("allowed_usd").unwrap_or("0")
    );
    // An index that lacks these totals counts any token as paid in full, so its figure is not shown.
    if usd("confirmed_test_usd").is_some() {
        let kinds = [
            ("confirmed_usd", "is confirmed as paid"),
            ("confirmed_test_usd", "was paid in test money"),
            ("confirmed_priced_usd", "was paid at the issuer's own prices"),
        ];
        for (name, remark) in kinds {
            words.extend(
                usd(name)
                    .filter(|usd| *usd != "0" || name == "confirmed_usd")
                    .map(|usd| format!(" {usd} USD {remark}.")),
            );
        }
    }
    shown(&(words + " This list is the publisher's statement: open a proof to check it yourself."))
}

fn row(proof: &Json<'_>) -> impl IntoView + use<> {
    let value = |name: &str| shown(proof.get(name).and_then(Json::as_str).unwrap_or_default());
    let id: String = value("id").chars().filter(char::is_ascii_hexdigit).collect();
    let caveat = match &*value("verdict") {
        "verified" => "",
        "intact" => " (signer unconfirmed)",
        _ => " (fails its check)",
    };
    view! {
        <tr>
            <td><a href=format!("#published={id}")>"Check"</a> " · " <a href=format!("proofs/{id}.html")>"Summary"</a></td>
            <td>{value("decision") + caveat}</td>
            <td class="amount">{value("amount_usd")}</td>
            <td>{Time::parse(&value("time")).map(Time::readable)}</td>
            <td>{value("agent")}</td>
            <td>{abbreviate(&value("payee"))}</td>
        </tr>
    }
}

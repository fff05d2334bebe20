//! The verification page. It gathers input and draws results; workers run the engine, which has every rule.

mod address;
mod browser;
mod checking;
mod engine;
mod input;
mod intake;
mod published;
mod samples;
mod shell;
mod signers;
mod site_files;
mod state;
mod views;
mod warming;

use leptos::{mount::mount_to, prelude::*};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::{
    browser::dom::element,
    state::App,
    views::{Page, SiteLead, UnderKey},
};

/// Takes over the static page. `js/boot.js` calls it once.
#[wasm_bindgen]
pub fn start() {
    let page = || {
        let app = App::new();
        provide_context(app);
        mount_to(element("trust"), UnderKey).forget();
        mount_to(element("site"), SiteLead).forget();
        shell::listen(app);
        spawn_local(warming::warm_up(app));
        view! { <Page /> }
    };
    mount_to(element("app"), page).forget();
}

//! The site's own files. The single file has none.

use gloo_net::http::Request;
use leptos::prelude::window;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Element, RequestCache};

use super::dom::find;

/// A stalled network must not hold up a verdict that needs none.
const TIMEOUT_MILLIS: u32 = 8000;

/// The host that serves the page.
pub fn host() -> Option<String> {
    let location = window().location();
    location.host().ok().filter(|_| find::<Element>("single-file").is_none())
}

pub async fn file(path: &str) -> Option<Vec<u8>> {
    host()?;
    let timeout = AbortSignal::timeout_with_u32(TIMEOUT_MILLIS);
    let response = Request::get(path).cache(RequestCache::NoCache).abort_signal(Some(&timeout)).send().await;
    response.ok().filter(|response| response.ok())?.binary().await.ok()
}

pub async fn text(path: &str) -> Option<String> {
    String::from_utf8(file(path).await?).ok()
}

pub fn build() -> String {
    find::<Element>("build").and_then(|element| element.text_content()).unwrap_or_default()
}

/// Without a service worker the page still runs; it only cannot be reloaded offline.
pub async fn keep_for_offline_use() {
    let workers = window().navigator().service_worker();
    if host().is_some() && !workers.is_undefined() {
        let _ = JsFuture::from(workers.register("service-worker.js")).await;
    }
}

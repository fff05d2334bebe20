//! The site's own files. A copy of each is kept, for when the host cannot be reached. The single file has none.

use std::{collections::BTreeSet, pin::pin, time::Duration};

use futures::{
    channel::oneshot,
    future::{Either, select},
};
use js_sys::{Array, Uint8Array};
use leptos::prelude::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Cache, Element, Request, RequestCache, RequestInit, Response};

use super::dom::{find, sleep};

/// The service worker waits as long for the page itself, and the two together stay under three seconds.
const PATIENCE_WITH_COPY: Duration = Duration::from_millis(1200);
/// A stalled network must not hold up a verdict that needs none.
const PATIENCE: Duration = Duration::from_secs(8);
const NOT_FOUND: [u16; 2] = [404, 410];

#[derive(Clone)]
pub enum Fetched<T> {
    Fresh(T),
    /// The host did not answer, and this is from an earlier visit, with the host's date for it.
    Kept(T, Option<String>),
    Missing,
    Unreachable,
}

impl<T> Fetched<T> {
    pub fn content(&self) -> Option<&T> {
        match self {
            Self::Fresh(content) | Self::Kept(content, _) => Some(content),
            Self::Missing | Self::Unreachable => None,
        }
    }

    /// What cannot be read counts as missing.
    pub fn read<U>(self, read: impl FnOnce(T) -> Option<U>) -> Fetched<U> {
        match self {
            Self::Fresh(content) => read(content).map_or(Fetched::Missing, Fetched::Fresh),
            Self::Kept(content, date) => read(content).map_or(Fetched::Missing, |it| Fetched::Kept(it, date)),
            Self::Missing => Fetched::Missing,
            Self::Unreachable => Fetched::Unreachable,
        }
    }
}

/// The host that serves the page.
pub fn host() -> Option<String> {
    let location = window().location();
    location.host().ok().filter(|_| find::<Element>("single-file").is_none())
}

/// One for all the sites of an origin, since each file's address tells them apart.
async fn copies() -> Option<Cache> {
    let caches = window().caches().ok().filter(|caches| !caches.is_undefined())?;
    Some(JsFuture::from(caches.open("capsule files")).await.ok()?.unchecked_into())
}

async fn body(response: &Response) -> Option<Vec<u8>> {
    Some(Uint8Array::new(&JsFuture::from(response.array_buffer().ok()?).await.ok()?).to_vec())
}

async fn copy_of(path: &str) -> Option<Fetched<Vec<u8>>> {
    let response: Response =
        JsFuture::from(copies().await?.match_with_str(path)).await.ok()?.dyn_into().ok()?;
    Some(Fetched::Kept(body(&response).await?, response.headers().get("date").ok()?))
}

/// `None` if the host gives no proper answer.
async fn download(path: &str, is_kept: bool) -> Option<Fetched<Vec<u8>>> {
    let options = RequestInit::new();
    options.set_cache(RequestCache::NoCache);
    let response: Response =
        JsFuture::from(window().fetch_with_str_and_init(path, &options)).await.ok()?.unchecked_into();
    if NOT_FOUND.contains(&response.status()) {
        // A proof that was taken down must not come back offline.
        drop(copies().await.map(|copies| copies.delete_with_str(path)));
        return Some(Fetched::Missing);
    }
    let copy = response.clone().ok().filter(|_| response.ok())?;
    let bytes = body(&response).await?;
    if is_kept {
        let path = path.to_owned();
        spawn_local(async move {
            if let Some(copies) = copies().await {
                let _ = JsFuture::from(copies.put_with_str(&path, &copy)).await;
            }
        });
    }
    Some(Fetched::Fresh(bytes))
}

async fn fetch(path: &str, is_kept: bool) -> Fetched<Vec<u8>> {
    if host().is_none() {
        return Fetched::Missing;
    }
    let (sender, mut answer) = oneshot::channel();
    let wanted = path.to_owned();
    // A task of its own, so that a slow answer still renews the copy.
    spawn_local(async move { drop(sender.send(download(&wanted, is_kept).await)) });
    let is_late = match select(&mut answer, pin!(sleep(PATIENCE_WITH_COPY))).await {
        Either::Left((Ok(Some(fetched)), _)) => return fetched,
        Either::Left(_) => false,
        Either::Right(_) => true,
    };
    match copy_of(path).await {
        Some(copy) => copy,
        None if is_late => match select(answer, pin!(sleep(PATIENCE))).await {
            Either::Left((Ok(Some(fetched)), _)) => fetched,
            _ => Fetched::Unreachable,
        },
        None => Fetched::Unreachable,
    }
}

pub async fn file(path: &str) -> Fetched<Vec<u8>> {
    fetch(path, true).await
}

/// For one of thousands, which are not worth keeping.
pub async fn file_in_passing(path: &str) -> Fetched<Vec<u8>> {
    fetch(path, false).await
}

pub async fn text(path: &str) -> Fetched<String> {
    file(path).await.read(|bytes| String::from_utf8(bytes).ok())
}

/// The last part of the name of each file that is kept.
pub async fn kept_names() -> BTreeSet<String> {
    let requests = async { JsFuture::from(copies().await?.keys()).await.ok() };
    let requests = requests.await.map_or_default(|list| Array::from(&list).to_vec());
    let name = |request: Request| request.url().rsplit('/').next().unwrap_or_default().to_owned();
    requests.into_iter().map(|request| name(request.unchecked_into())).collect()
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
